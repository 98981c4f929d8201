# %% [markdown]
# # 10 · Why does training stall or blow up?
#
# Every gradient in this lesson is correct, and most of its networks fail. The trouble is one of size.
#
# You need the training loop and momentum (lesson 09), and the loss of a blind guess among ten classes,
# $\ln 10 \approx 2.30$ (lesson 07).

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to derive He's rule, and to tell a slow run from a dead one by its log.
#
# The core takes about 40 minutes: 12 for the variance and the explorer, 8 for the exercise, 10 for the two bad starts,
# and 10 for the rate and the logs. Take a vote on each prediction: many will have read that large weights give NaN and
# that zero weights stay symmetric. In the exercise, students forget that a convolution's n includes its window, and
# return the variance. Batch norm's backward pass deserves 20 minutes at the board if you have a second class.

# %%
import numpy as np

import course
from course import data, explore, layers, losses, optimizers
from course.exercises import check, hint, progress
from course.lessons import stability as lesson

train, held = data.split(data.digits(), 1000)
lesson.fade_and_flood(train.x[0])

# %% [markdown]
# One digit passes through eight untrained convolutions, from left to right. Each title gives the layer and the **size**
# of its output: the root of the mean square. A factor of 2 in the weights decides whether the signal fades or floods.
# How did the library know the right scale?
#
# ## The size of a sum (core)
#
# An output is a sum of $n$ products, $z = \sum_i w_i x_i$. If the weights are independent, with mean 0 and variance
# $\sigma^2$, the cross terms of $z^2$ average to 0, and
#
# $$\overline{z^2} = n \, \sigma^2 \, \overline{x^2}$$
#
# ReLU then zeroes half of the values, which halves the mean square. So each layer multiplies it by $n \sigma^2 / 2$,
# and only $\sigma^2 = 2/n$ keeps it steady. This is **He initialisation**. In a dense layer $n$ is the number of
# inputs; in a convolution it is the number of weights in one filter.


# %%
def size_after(depth, deviation, n=200):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, n))
    for _ in range(depth):
        x = np.maximum(x @ rng.normal(0, deviation, (n, n)), 0)
    return np.sqrt(np.mean(x**2))


rows = [(s, (200 * s**2 / 2) ** (10 / 2), size_after(10, s)) for s in (0.01, np.sqrt(2 / 200), 1)]
explore.table(["deviation of the weights", "size predicted after 10 layers", "measured"], rows)

# %% [markdown]
# The backward pass multiplies by the same matrices, transposed, so gradients vanish or explode too.
#
# 1. With ReLU, find the setting at which both lines are level.
# 2. Try tanh. Why can its activations never explode? Can its gradients?
# 3. Try sigmoid, whose slope is at most 1/4. Do healthy activations prove that the gradients are healthy?

# %%
lesson.depth_explorer()

# %% [markdown]
# ### Exercise: a rule that the library lacks
#
# A *leaky* ReLU multiplies negative values by `slope` instead of 0. Find the standard deviation of the weights that
# keeps the mean square steady through a layer and its leaky ReLU. The kernel may be dense, `[in, out]`, or a
# convolution's, `[k..., in, out]`.


# %%
def leaky_deviation(shape, slope):
    """The standard deviation, a float, for a kernel of this shape."""
    ### BEGIN SOLUTION
    terms = np.prod(shape[:-1])
    return np.sqrt(2 / (terms * (1 + slope**2)))
    ### END SOLUTION


# %%
check(leaky_deviation)

# %% [markdown]
# ## Bad starts (core)
#
# Here is a small network, trained for one epoch. For each run we log the loss and the **gradient norm**
# $\lVert g \rVert$, the length of all the gradients taken as one vector. Afterwards we count the last ReLU's outputs
# that are above zero. A ReLU that is off for every image is **dead**: it passes nothing forward, and no gradient back.

# %%
normalise = data.Normalizer(train.x)
x, y, x_val, y_val = normalise(train.x), train.y, normalise(held.x), held.y
loss = losses.SoftmaxCrossEntropy()


def network(start="he_normal", norm=False):
    model = course.Sequential()
    for filters, k in [(8, 5), (16, 3)]:
        model.add(layers.Conv2D(filters, k, strides=2, kernel_initializer=start))
        if norm:
            model.add(layers.BatchNormalization())
        model.add(layers.ReLU())
    model.add(layers.Flatten())
    model.add(layers.Dense(10, kernel_initializer=start))
    return model


# %%
def trained(model, optimizer=None):
    model.compile(optimizer or optimizers.SGD(0.02, momentum=0.9), loss)
    model.fit(x, y, verbose=False)
    return model


def vitals(model):
    features = x_val
    for layer in model.layers[:-1]:
        features = layer.predict(features)
    return model.history.batch_loss[0], model.evaluate(x_val, y_val).accuracy, (features > 0).mean()


def report(models):
    rows = [(name, *vitals(model)) for name, model in models.items()]
    table = explore.table(["run", "first loss", "validation accuracy", "share of ReLUs on"], rows)
    return explore.column(lesson.logs({name: model.history for name, model in models.items()}), table)


healthy = trained(network())
report({"healthy": healthy})

# %% [markdown]
# That is what health looks like. The first loss is somewhat above $\ln 10$ because He's rule gives scores of size
# about 1, not 0. Now ignore the rule.


# %%
def normal(deviation):
    return lambda shape, rng: rng.normal(0, deviation, shape)


lesson.predict_large(lambda: report({"healthy": healthy, "N(0, 1)": trained(network(normal(1)))}))

# %% [markdown]
# And why should the weights be random at all?


# %%
def constant(value):
    return lambda shape, rng: np.full(shape, value)


def equal_starts():
    models = {f"all {value}": trained(network(constant(value))) for value in (0, 0.02)}
    sheets = [
        explore.images(model.params["0.kernel"].transpose(3, 0, 1, 2), title=f"filters: {name}", signed=True, bar=False)
        for name, model in {**models, "healthy": healthy}.items()
    ]
    return explore.column(report(models), *sheets)


lesson.predict_equal(equal_starts)

# %% [markdown]
# ## The learning rate (core)
#
# On the parabola $L = c w^2 / 2$ the gradient is $c w$, so a plain step turns $w$ into $(1 - \eta c) \, w$. If
# $\eta > 2/c$, each step lands further from the bottom than the last, and the loss grows without limit. Does a network
# do the same?


# %%
def at_rate(rate, **options):
    return trained(network(), optimizers.SGD(rate, momentum=0.9, **options))


lesson.predict_rate(lambda: report({f"rate {rate}": at_rate(rate) for rate in (0.0002, 0.02, 1)}))

# %% [markdown]
# ## Reading a log (core)
#
# Here are three runs of our network, each spoilt in a different way. All of them end near $\ln 10$.

# %%
stuck = lesson.stalled_runs(network, trained)
lines = {name: model.history.batch_loss[-25:] for name, model in stuck.items()}
page = explore.curves(lines, xlabel="the last 25 steps", ylabel="loss")
page.axes[0].set_ylim(0, 4)
page

# %% [markdown]
# To look closer, take one more batch through each, and measure the gradient layer by layer. Then diagnose them.


# %%
def norms(model):
    model.backward(loss(model.forward(x[:32]), y[:32])[1])
    return [np.linalg.norm(model.grads[key]) for key in ("0.kernel", "2.kernel", "5.kernel", "5.bias")]


rows = [(name, *norms(model)) for name, model in stuck.items()]
explore.table(["run", "first conv", "second conv", "dense", "last bias"], rows, title="gradient norms")

# %%
lesson.predict_stalled(lambda: report(stuck))

# %% [markdown]
# Read any log in this order. The **first loss** comes before any step, so it tests the scale of the inputs and the
# weights. The **first few steps** test the rate. Then ask **each layer's gradient** whether a signal still reaches it.
#
# ## Clipping (homework)
#
# One huge gradient can undo a run. **Clipping** shortens any gradient whose norm is above a limit, and keeps its
# direction: $g \leftarrow g \cdot \min(1, \text{limit} / \lVert g \rVert)$. The log shows the norm before clipping.

# %%
clipped = at_rate(1, global_clipnorm=0.1)
report({"run C": stuck["C"], "run C, clipped at 0.1": clipped})

# %% [markdown]
# This limit is so low that it shortens every step, much as a lower rate would. In practice, set it a little above the
# usual norm, to catch only the spikes.
#
# ### Exercise: clip a whole model
#
# The norm is taken over all the arrays together, and may be 0. Leave the arrays that you are given unchanged.


# %%
def clip_gradients(grads, limit):
    """A dict like `grads`, a dict of arrays, whose global norm is at most `limit`."""
    ### BEGIN SOLUTION
    norm = np.sqrt(sum((g**2).sum() for g in grads.values()))
    return {key: g * limit / max(norm, limit) for key, g in grads.items()}
    ### END SOLUTION


# %%
check(clip_gradients)

# %% [markdown]
# ## Batch size and noise (homework)
#
# A batch's gradient is the mean of $B$ independent samples' gradients. Averaging divides their variance by $B$, so its
# distance from the full gradient should fall as $1/\sqrt{B}$.


# %%
def gradient(chosen):
    healthy.backward(loss(healthy.forward(x[chosen]), y[chosen])[1])
    return np.concatenate([g.ravel() for g in healthy.grads.values()])


rng, sizes = np.random.default_rng(0), np.array([4, 16, 64, 256])
full = np.mean([gradient(part) for part in np.split(np.arange(len(x)), 10)], axis=0)
misses = [[gradient(rng.integers(len(x), size=b)) - full for _ in range(40)] for b in sizes]
noise = np.sqrt(np.square(misses).sum(axis=2).mean(axis=1))
errors = {"noise": noise, "1 / √B": noise[-1] * np.sqrt(256 / sizes), "full gradient": [np.linalg.norm(full)] * 4}
lesson.noise_chart(errors, sizes)

# %% [markdown]
# Four times the work only halves the noise. This late in training, a batch of 32 holds more noise than gradient.
# That is why the healthy run's norm never fell to 0, and why it pays to lower the rate near the end.
#
# ## RMSprop (homework)
#
# If gradients differ hugely in size, no one rate suits them all. **RMSprop** divides each by its own recent size:
#
# $$s \leftarrow 0.9 \, s + 0.1 \, g^2, \qquad w \leftarrow w - \eta \, g / \sqrt{s + \epsilon}$$

# %%
g, s = np.array([100, 1, -0.01]), 0
for _ in range(50):
    s = 0.9 * s + 0.1 * g**2
steps = np.stack([g, -0.01 * g, -0.01 * g / np.sqrt(s + 1e-7)], axis=1)
explore.table(["gradient", "SGD's step", "RMSprop's step"], steps)

# %% [markdown]
# Every weight with a steady gradient now moves by about $\eta$, unless that gradient is below $\sqrt{\epsilon}$.
# **Adam** is RMSprop with momentum. The next section ends with RMSprop on a network.
#
# ## Batch normalisation (deeper)
#
# Instead of hoping that the sizes stay right, force them to. **Batch norm** standardises each channel over the $m$
# values that it has in the batch, and then applies a learnt scale and shift:
#
# $$z_i = \frac{x_i - \mu}{\sigma}, \qquad \sigma = \sqrt{\operatorname{var}(x) + \epsilon},
# \qquad y_i = \gamma z_i + \beta$$
#
# An input reaches the outputs by three routes: directly, through $\mu$, and through $\sigma$. Since
# $\partial \mu / \partial x_i = 1/m$ and $\partial \sigma / \partial x_i = (x_i - \mu) / (m \sigma) = z_i / m$,
#
# $$\frac{\partial z_j}{\partial x_i} = \frac{1}{\sigma} \Big( [i = j] - \frac{1}{m} - \frac{z_i z_j}{m} \Big)$$
#
# Multiply by $dz_j$, and add up over $j$. With a bar for the mean,
#
# $$dx_i = \frac{1}{\sigma} \big( dz_i - \overline{dz} - z_i \, \overline{dz \, z} \big)$$


# %%
def standardise(x, epsilon=1e-5):
    sigma = np.sqrt(x.var() + epsilon)
    return (x - x.mean()) / sigma, sigma


def standardise_backward(dz, z, sigma):
    return (dz - dz.mean() - z * (dz * z).mean()) / sigma


values, dz = np.array([1.0, 2, 4, 9]), np.array([3.0, -1, 2, 5])
z, sigma = standardise(values)
nudged = [(standardise(values + h)[0] - standardise(values - h)[0]) @ dz / 2e-6 for h in 1e-6 * np.eye(4)]
slopes = {"by nudging": nudged, "three routes": standardise_backward(dz, z, sigma), "direct route alone": dz / sigma}
explore.row(*[explore.grid(dx, title, limit=2, cell=54) for title, dx in slopes.items()])

# %% [markdown]
# The true `dx` sums to 0, because raising every input alike changes nothing. The direct route alone is not even close.
#
# ### Exercise: batch norm's backward pass
#
# Add $\gamma$, $\beta$ and channels. The last axis is the channels, and each channel's statistics are taken over *all*
# the other axes. The variance is `np.var`'s.


# %%
def batch_norm_backward(x, dy, gamma, epsilon):
    """(dx, dgamma, dbeta), for x and dy of shape [N, C] or [N, H, W, C], and gamma [C]."""
    ### BEGIN SOLUTION
    axes = tuple(range(x.ndim - 1))
    sigma = np.sqrt(x.var(axes) + epsilon)
    z, dz = (x - x.mean(axes)) / sigma, dy * gamma
    dx = (dz - dz.mean(axes) - z * (dz * z).mean(axes)) / sigma
    return dx, (dy * z).sum(axes), dy.sum(axes)
    ### END SOLUTION


# %%
check(batch_norm_backward)

# %% [markdown]
# Tick *batch norm* in the explorer above, and move the slider: the scale of the weights has stopped mattering. Now
# start our network from weights that are too small, and try both cures. The gradients are so faint that RMSprop needs
# a smaller $\epsilon$ than usual.

# %%
cures = {
    "SGD": trained(network(normal(0.003))),
    "RMSprop": trained(network(normal(0.003)), optimizers.RMSprop(0.001, epsilon=1e-14)),
    "SGD, batch norm": trained(network(normal(0.003), norm=True)),
}
report(cures)

# %% [markdown]
# A single image has no batch to be compared with, so the layer also keeps running averages of $\mu$ and the variance.
# `predict` uses those, and `forward` the batch's own.
#
# ## Discussion
#
# **1.** Why does lowering the rate not revive run C?
#
# ### BEGIN SOLUTION
# A ReLU that is off for every image passes back 0, so the layers below it get no gradient, and any rate times 0 is 0.
# Start again, or go back to weights saved before the spike.
# ### END SOLUTION
#
# **2.** A friend's first loss is 600, with ten classes. What do you check before you touch the rate?
#
# ### BEGIN SOLUTION
# The scale of the inputs and of the starting weights. The first loss is measured before any step, so the rate cannot
# be its cause. It says that the scores are in the hundreds.
# ### END SOLUTION
#
# **3.** What gradient does the bias of a convolution get, if batch norm comes straight after it?
#
# ### BEGIN SOLUTION
# None. Its gradient is the sum of the channel's `dx`, which is 0: the bias is subtracted again with the mean. Use
# `use_bias=False`, and let $\beta$ do the job.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# Find a good rate in one run. The rate may be a function of the step, so let it grow from $10^{-5}$ to 10 over an
# epoch, and plot `history.smoothed_loss` against `history.learning_rate`. Where would you read off the rate? Does batch
# norm move that place?
#
# ## What to remember
#
# - Every layer multiplies the size of the signal, and of the gradient. With ReLU, a variance of $2/n$ keeps it steady.
# - Weights start at random so that the filters can differ.
# - A flat loss has several possible causes. Read the first steps, each layer's gradient, and the ReLUs.
# - Clipping limits the step, RMSprop evens out the gradients, and batch norm resets the activations.
#
# | where | `kernel_initializer` | clipping | batch norm |
# |---|---|---|---|
# | this course | `"he_normal"`, the default | `global_clipnorm=1` | `layers.BatchNormalization()` |
# | Keras | `"he_normal"` | `global_clipnorm=1` | `keras.layers.BatchNormalization()` |
# | PyTorch | `nn.init.kaiming_normal_` | `nn.utils.clip_grad_norm_` | `nn.BatchNorm2d(channels)` |

# %%
progress("stability")

# %% tags=["teacher"]
assert 0.5 < size_after(10, 0.1) < 2 and size_after(10, 0.01) < 1e-9 and size_after(10, 1) > 1e9
first, score, alive = vitals(healthy)
assert np.log(10) < first < 6 and score > 0.85 and alive > 0.1
large = trained(network(normal(1)))
first, score, alive = vitals(large)
assert 100 < first < 2000 and score < 0.2 and alive < 0.01 and np.median(large.history.batch_loss[-20:]) < 3
zeros, equal = trained(network(constant(0))), trained(network(constant(0.02)))
assert not any(p.any() for key, p in zeros.params.items() if "kernel" in key)
assert vitals(equal)[1] > 0.7 and np.ptp(equal.params["0.kernel"], axis=-1).max() < 1e-3
fast = at_rate(1)
assert max(fast.history.batch_loss) > 5 and vitals(fast)[1] < 0.15 and vitals(fast)[2] < 0.01
assert all(abs(np.mean(model.history.batch_loss[-20:]) - np.log(10)) < 0.6 for model in stuck.values())
a, b, c = map(norms, stuck.values())
assert 0 < max(a[:3]) < 0.01 and min(b[:3]) > 0.3 and max(c[:3]) < 1e-6 and min(a[3], b[3], c[3]) > 0.03
assert vitals(clipped)[1] > 0.75 and min(clipped.history.gradient_norm) > 0.1
assert 5 < noise[0] / noise[-1] < 12 and noise[2] > np.linalg.norm(full)
assert np.allclose(nudged, slopes["three routes"], atol=1e-6) and abs(sum(nudged)) < 1e-6
assert vitals(cures["SGD"])[1] < 0.3 and min(vitals(cures[name])[1] for name in ("RMSprop", "SGD, batch norm")) > 0.7

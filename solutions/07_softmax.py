# %% [markdown]
# # 07 · How do scores become a loss?
#
# A classifier ends with one score for each class. The scores can be any numbers at all, and the label is not a number
# to subtract from them: a 9 is not "more" than a 4. Yet a backward pass has to start from one loss.
#
# You need the upstream gradient, dense layers and `Layer` (lesson 01). At the end we stack up convolution (lessons 02
# to 04) and max pooling (05 and 06).

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to derive $p - \text{onehot}$, write a loss that survives any scores,
# and say what a new network's loss should be.
#
# The core takes about 40 minutes: 5 for softmax and the loss, 8 for overflow and underflow, 8 for the gradient and the
# explorer, 10 for the exercise, and 9 for the stack and its first loss. Many believe that the shift alone makes the
# loss safe, so stop at the table of three recipes. In the exercise, expect one maximum for the whole batch, a missing
# `keepdims`, `[:, labels]`, and a gradient that is not divided by the batch size.

# %%
import numpy as np

from course import Sequential, data, explore, layers
from course.exercises import check, hint, progress, working
from course.lessons import softmax as lesson

digits = data.digits()
lesson.scores_to_loss(digits, 48)

# %% [markdown]
# These scores say how near the image lies to each class's average image. The right class, in green, comes second. We
# could count such mistakes, but a tiny nudge leaves a count as it was, so its gradient is 0. We need a loss that
# notices when the green bar gains a little. The right-hand panel is the first step towards one.
#
# ## From scores to probabilities (core)
#
# The scores $z$ are also called **logits**. **Softmax** makes them positive with $\exp$, and divides by the total so
# that they sum to 1. The **cross-entropy** loss then looks at the probability of the right class, $c$:
#
# $$p_i = \frac{e^{z_i}}{\sum_j e^{z_j}} \qquad\qquad L = -\ln p_c$$
#
# That is 0 when the model is certain and right, and grows without limit as $p_c$ falls.


# %%
@np.errstate(all="ignore")  # silences NumPy's warnings: we are about to provoke them
def naive_softmax(z):
    return np.exp(z) / np.exp(z).sum()


z = np.array([2.0, 1, -1])
p = naive_softmax(z)
explore.row(
    explore.grid(z, "z"), "→", explore.grid(p, "p", digits=2), "→", explore.grid(-np.log(p), "L, for each label")
)

# %% [markdown]
# ## When the scores are large (core)
#
# Nothing limits a score, and a network with large weights makes huge ones. Add 1000 to each of ours.

# %%
naive_softmax(z + 1000)

# %% [markdown]
# Each power **overflows** to infinity, and infinity divided by infinity is NaN, "not a number". One NaN in a backward
# pass spreads to every weight that it reaches.
#
# That was in NumPy's usual **float64**, which has 64 bits for each number. **float32** has half as many. It is faster,
# but keeps fewer digits and overflows sooner.


# %%
def limits():
    sizes = [10, 100, 500, 1000]
    rows = [[s, *(naive_softmax(np.array([s, 0], dtype))[0] for dtype in (np.float32, np.float64))] for s in sizes]
    return explore.table(["a score, against 0", "its p in float32", "in float64"], rows, digits=5)


lesson.predict_overflow(limits)

# %% [markdown]
# Taking the same $m$ off every score divides the top and bottom of the fraction by $e^m$, so only the *differences*
# between scores matter. Choose $m = \max z$. Then the largest power is 1, and the total is at least 1.


# %%
def softmax(z):
    return naive_softmax(z - z.max())


explore.grid(softmax(z + 1000), "p", digits=2)

# %% [markdown]
# That is half of the cure. A class far behind now has a power that **underflows** to 0, and $\ln 0$ is $-\infty$. A
# popular patch adds a tiny number to $p$. It is better to take the logarithm on paper, where it undoes the $\exp$:
#
# $$L = \ln \sum_j e^{z_j - m} - (z_c - m)$$
#
# Here are all three, as the right class falls behind its one rival.


# %%
@np.errstate(all="ignore")
def recipes(z, label):
    p, shifted = softmax(z)[label], z - z.max()
    return -np.log(p), -np.log(p + 1e-12), np.log(np.exp(shifted).sum()) - shifted[label]


rows = [[gap, *recipes(np.array([gap, 0.0]), 1)] for gap in (1, 10, 100, 1000)]
explore.table(["behind by", "−ln p", "−ln (p + 1e-12)", "logarithm on paper"], rows)

# %% [markdown]
# With the patch, the two worst mistakes cost the same. Only the last column is right in every row.
#
# ## The gradient (core)
#
# Since $m$ changes nothing, differentiate $L = \ln \sum_j e^{z_j} - z_c$. The first term's slope is
# $e^{z_i} / \sum_j e^{z_j}$, which is $p_i$ again. The second's is $-1$ for the right class, and 0 for the others.
# With a **one-hot** row, which has 1 at the label and 0 elsewhere,
#
# $$dz = p - \text{onehot}$$
#
# Softmax and loss are **fused** into one step, whose gradient is what the model believes minus what is true. We test it
# by nudging our three scores, with the middle class as the right one.


# %%
def cross_entropy_one(z, label):
    shifted = z - z.max()
    log_p = shifted - np.log(np.exp(shifted).sum())
    return -log_p[label], np.exp(log_p) - np.eye(len(z))[label]


# %%
loss, dz = cross_entropy_one(z, 1)
nudged = np.array([(cross_entropy_one(z + nudge, 1)[0] - loss) / 1e-6 for nudge in 1e-6 * np.eye(3)])
explore.row(explore.grid(dz, "p − onehot", cell=56), explore.grid(nudged, "by nudging", cell=56))

# %% [markdown]
# 1. Make the model sure and right, and then sure and wrong. How steep can the loss get?
# 2. Raise all three scores by 1. Which rows change?
# 3. Can you make `dz` sum to anything but 0?

# %%
lesson.loss_explorer()

# %% [markdown]
# ### Exercise: the loss for a batch
#
# Each row of `logits` is a sample, and `labels` holds each sample's class as a whole number. Return the *mean* of their
# losses, and the gradient of that mean. Both must be right for logits of any size.


# %%
def softmax_cross_entropy(logits, labels):
    """(mean loss, dlogits [batch, classes]) for logits [batch, classes] and labels [batch]."""
    ### BEGIN SOLUTION
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_p = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    right = np.arange(len(labels)), labels
    dlogits = np.exp(log_p)
    dlogits[right] -= 1
    return -log_p[right].mean(), dlogits / len(labels)
    ### END SOLUTION


# %% points=2
check(softmax_cross_entropy)

# %% [markdown]
# ## Stacking layers (core)
#
# We now have every part of a convolutional network. `Flatten` reshapes each sample's feature maps into one row, and a
# dense layer turns that row into scores. Going forwards is a loop, and going backwards is the same loop in reverse.
# We use your loss if it passes, and ours until then.

# %%
cross_entropy = working(softmax_cross_entropy)
x, labels = digits.x[:100], digits.y[:100]


def network(classes=10, seed=0):
    stack = [layers.Conv2D(8, 3), layers.ReLU(), layers.MaxPooling2D(2), layers.Flatten(), layers.Dense(classes)]
    return Sequential(stack, seed=seed)


# %%
model, y, shapes = network(), x, []
model.build(x.shape)  # draws the random weights
for layer in model.layers:
    y = layer.forward(y)
    shapes.append([layer.name, y.shape])

dy = cross_entropy(y, labels)[1]
for layer in reversed(model.layers):
    dy = layer.backward(dy)
explore.table(["layer", "shape of its y, and of its dy"], shapes)

# %% [markdown]
# A `Sequential` is just those two loops, so it is itself a layer. Its `params` and `grads` gather those of its members,
# numbered by their place.

# %%
dx = model.backward(cross_entropy(model.forward(x), labels)[1])
print("The same as our loops:", np.array_equal(dx, dy))
{name: gradient.shape for name, gradient in model.grads.items()}

# %% [markdown]
# ## The first loss (core)
#
# A new network has small random weights, so its scores are all near 0. Equal scores give each of $K$ classes the
# probability $1/K$, whatever the label. So the first loss should be near $-\ln(1/K) = \ln K$: a test that you can run
# before any training. Here it is on random labels, which nothing could predict.


# %%
def first_loss(classes, scale):
    model = network(classes)
    model.build(x.shape)
    model.params["4.kernel"] *= scale
    return cross_entropy(model.predict(x), np.random.default_rng(0).integers(classes, size=len(x)))[0]


def first_losses(scale):
    return explore.table(["K", "ln K", "first loss"], [[k, np.log(k), first_loss(k, scale)] for k in (2, 10, 100)])


first_losses(scale=1)

# %%
lesson.predict_first_loss(lambda: first_losses(scale=30))

# %% [markdown]
# Now step against the gradient, as in lesson 01, with fresh digits each time.

# %%
learner, history = network(), []
for batch in np.arange(1920).reshape(60, 32):
    value, dlogits = cross_entropy(learner.forward(digits.x[batch]), digits.y[batch])
    learner.backward(dlogits)
    for name, weights in learner.params.items():
        weights -= 0.05 * learner.grads[name]
    history.append(value)
explore.curves({"the network": history, "ln 10": np.full(60, np.log(10))}, xlabel="step", ylabel="loss")

# %% [markdown]
# Staying below the dashed line, on digits that it has not seen, takes real knowledge.
#
# ## Near misses (homework)
#
# Why not use lesson 01's squared error, between $p$ and the one-hot row? We nudge the right class's score under both
# losses.


# %%
def pushes(gaps):
    def slopes(loss):
        return [(loss(np.array([gap, 1e-6])) - loss(np.array([gap, 0]))) / 1e-6 for gap in gaps]

    squared = slopes(lambda z: np.mean((softmax(z) - [0, 1]) ** 2))
    return {"cross-entropy": slopes(lambda z: cross_entropy_one(z, 1)[0]), "squared error": squared}


gaps = np.linspace(-6, 10, 65)
lesson.predict_push(
    lambda: explore.curves(pushes(gaps), gaps, xlabel="right class is behind by", ylabel="its gradient")
)

# %% [markdown]
# Our network ends in `Dense`, with no softmax, because the loss has its own. It is easy to add one anyway.

# %%
lesson.predict_twice(lambda: print(f"The loss is {cross_entropy_one(np.eye(10)[3], 3)[0]:.2f}."))

# %% [markdown]
# ### Exercise: break a softmax
#
# This softmax for a batch passes most tests. Find finite logits for which its result holds a NaN.


# %%
def hasty_softmax(logits):
    powers = np.exp(logits - logits.max())
    return powers / powers.sum(axis=1, keepdims=True)


# %%
def logits_that_break_it():
    """A float64 array [batch, classes]."""
    ### BEGIN SOLUTION
    return np.array([[1000.0, 1001], [0, 1]])
    ### END SOLUTION


# %%
check(logits_that_break_it)

# %% [markdown]
# ### Exercise: a loss that the library lacks
#
# For a question of yes or no, one score $z$ is enough: *yes* (label 1) has the score $z$, and *no* (label 0) always has
# the score 0. Return the mean cross-entropy and its gradient, again for scores of any size. You may call your
# `softmax_cross_entropy`.


# %%
def binary_cross_entropy(logits, labels):
    """(mean loss, dlogits [batch]) for logits [batch] and whole-number labels [batch]."""
    ### BEGIN SOLUTION
    loss, dboth = softmax_cross_entropy(np.column_stack([np.zeros_like(logits), logits]), labels)
    return loss, dboth[:, 1]
    ### END SOLUTION


# %%
check(binary_cross_entropy)

# %% [markdown]
# ## Why the two are fused (deeper)
#
# As a layer of its own, softmax has a route from every score to every probability, through the total. The quotient rule
# gives $\partial p_j / \partial z_i = p_j ([i = j] - p_i)$. Branches add, so
#
# $$dz_i = p_i \Big( dp_i - \sum_j p_j \, dp_j \Big)$$
#
# The loss sends back $dp_c = -1/p_c$, and 0 for the other classes. Put that in, and $p_c$ cancels, leaving
# $p - \text{onehot}$. A computer that takes the two steps in turn never gets to cancel it.


# %%
@np.errstate(all="ignore")
def unfused(z, label):
    p, dp = softmax(z), np.zeros(len(z))
    dp[label] = -1 / p[label]
    return p * (dp - p @ dp)


for scores in (z, 1000 * z):
    print(scores, " unfused:", unfused(scores, 1).round(3), " fused:", cross_entropy_one(scores, 1)[1].round(3))

# %% [markdown]
# ## Discussion
#
# **1.** Each row of `dlogits` sums to 0. Which property of softmax says that it must?
#
# ### BEGIN SOLUTION
# Raising all the scores together leaves the loss alone. The slope in that direction is the sum of the row's gradients.
# ### END SOLUTION
#
# **2.** Can the loss rise while the number of mistakes falls?
#
# ### BEGIN SOLUTION
# Yes. A count asks only which score is largest, but a sure mistake costs about as much as its gap, without limit. One
# such sample can outweigh many that have just become right.
# ### END SOLUTION
#
# **3.** A network's loss is $\ln 10$. Does that mean that its gradient is 0?
#
# ### BEGIN SOLUTION
# No. With equal scores, `dz` is $-0.9$ for the right class and $0.1$ for each of the others, and a healthy network
# starts near there. Only a loss that *stays* at $\ln 10$ is a symptom.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# The loss never quite reaches 0, so training keeps pushing the scores apart. *Label smoothing* replaces the one-hot row
# by $0.9 \cdot \text{onehot} + 0.1 / K$, and the loss by $-\sum_i \text{target}_i \ln p_i$. Derive its gradient. At
# which gap between the scores does the pushing stop? Step ten scores downhill, and see.
#
# ## What to remember
#
# - Only differences between scores matter. Take off each row's maximum, and take the logarithm on paper.
# - The fused gradient is $(p - \text{onehot})$ divided by the batch size. Give the loss scores, never probabilities.
# - A new network's loss should be near $\ln K$.
# - A `Sequential` runs its layers forwards in order, and backwards in reverse.
#
# | where | loss | stack |
# |---|---|---|
# | this course | `losses.SoftmaxCrossEntropy()`, built on `course.ops.softmax_cross_entropy` | `Sequential([...])` |
# | Keras | `keras.losses.SparseCategoricalCrossentropy(from_logits=True)` | `keras.Sequential([...])` |
# | PyTorch | `torch.nn.CrossEntropyLoss()` | `torch.nn.Sequential(...)` |

# %%
progress("softmax")

# %% tags=["teacher"]
assert np.isnan(naive_softmax(z + 1000)).all() and np.allclose(softmax(z + 1000), p)
assert np.allclose(recipes(np.array([1000.0, 0]), 1), [np.inf, -np.log(1e-12), 1000])
assert np.allclose(dz, nudged, atol=1e-5) and abs(dz.sum()) < 1e-12 and np.array_equal(dx, dy)
assert all(abs(cross_entropy(network(seed=seed).predict(x), labels)[0] - np.log(10)) < 0.6 for seed in range(5))
assert all(abs(first_loss(k, 1) - np.log(k)) < 0.5 and first_loss(k, 30) > 4 * np.log(k) for k in (2, 10, 100))
assert np.isnan(naive_softmax(np.float32([100, 0]))[0]) and naive_softmax(np.float32([10, 0]))[0] > 0.99
assert [round(float(np.log(np.finfo(dtype).max))) for dtype in (np.float32, np.float64)] == [89, 710]
assert max(history[-20:]) < 1.5
push = pushes(gaps)
assert push["cross-entropy"][-1] < -0.99 and abs(push["squared error"][-1]) < 0.001 < -min(push["squared error"])
assert abs(cross_entropy_one(np.eye(10)[3], 3)[0] - 1.46) < 0.01
with np.errstate(all="ignore"):
    assert np.isnan(hasty_softmax(logits_that_break_it())).any()
assert np.allclose(unfused(z, 1), dz) and np.isnan(unfused(1000 * z, 1)).any()

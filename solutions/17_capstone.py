# %% [markdown]
# # 17 · Can your own code learn to see?
#
# You have met every part. Now write a convolution, a pooling and a loss from nothing but NumPy, prove them right, and
# train them on pictures.
#
# You need the `Layer` of lesson 01, the backward passes of lessons 04, 06 and 07, training (09 to 11) and the ladder
# (16). This is a project of several hours, in six milestones. The rubric is at the end. Until one of your layers
# passes, the course's stands in for it, so you may take them in any order.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should finish with three layers of their own that are right, quick and shown to learn,
# and with a report that claims no more than they measured.
#
# Allow one class of 40 minutes (10 for the signal layer, 30 for the convolution) and four to six hours at home. Collect
# milestones 1 to 3 a week before the report. Expect loops over pixels, which pass the checks and are too slow to train;
# `dx[:, pad:-pad]`, which is empty when `pad` is 0; first weights of the wrong size;
# and a loss that divides by the batch size twice. The checks are practice, since the package holds every layer: for
# marks, ask each student to explain a line of their `backward`.

# %%
import time

import numpy as np

from course import Sequential, data, explore, layers, optimizers, verify
from course.exercises import check, hint, progress, working
from course.lessons import capstone as lesson

rest, test = data.split(data.fashion(), 0.15)
train, validation = data.split(rest, 0.15)
lesson.gallery(train)

# %% [markdown]
# Could you write down a rule that tells the shirts from the coats? Your layers will have to find one. The test images
# are now put away until the end.
#
# ## Loop over taps, not pixels (core)
#
# A Python loop over every output is right, and far too slow to train. Turn it inside out. For a signal,
#
# $$y_t = \sum_i w_i \, x_{ts + i}$$
#
# where $s$ is the stride. Fix one **tap** $i$ of the kernel. As $t$ runs over all the outputs, that tap reads
# $x_i, x_{s+i}, x_{2s+i}, \dots$, which is one slice of $x$. So the loop needs only as many turns as the kernel has
# taps. Backward scatters along the same slices.


# %%
class SignalConv(layers.Layer):
    def __init__(self, k, stride):
        self.k, self.stride = k, stride

    def build(self, input_shape, dtype, rng):
        self.params["kernel"] = rng.normal(0, np.sqrt(2 / self.k), self.k).astype(dtype)

    def forward(self, x):  # x is [N, length, 1]
        s, outputs = self.stride, (x.shape[1] - self.k) // self.stride + 1
        self.cache.x, self.cache.taps = x, [np.s_[:, i : i + s * outputs : s] for i in range(self.k)]
        return sum(w * x[tap] for w, tap in zip(self.params["kernel"], self.cache.taps, strict=True))

    def backward(self, dy):
        self.grads["kernel"] = np.array([(self.cache.x[tap] * dy).sum() for tap in self.cache.taps])
        dx = np.zeros_like(self.cache.x)
        for w, tap in zip(self.params["kernel"], self.cache.taps, strict=True):
            dx[tap] += w * dy
        return dx


# %% [markdown]
# `np.s_` keeps a slice in a variable. Click the outputs below, and follow one tap from each to the next. Then change
# `+=` to `=` above and run both cells again: which inputs lose gradient, and why only those?

# %%
signal = np.array([3.0, 1, 4, 1, 5, 9, 2, 6, 5]).reshape(1, 9, 1)
explore.routes(SignalConv(3, stride=2), signal)

# %% [markdown]
# ## Milestone 1: convolution (core)
#
# The input is `[N, H, W, C]`, and `kernel_size` is a pair `(kh, kw)`. Put `pad` zeros on all four sides, and do not
# flip the kernel. Rows and columns that no window reaches get a gradient of 0. In `build`, make `params["kernel"]`,
# of shape `[kh, kw, C, filters]`, and `params["bias"]`, of shape `[filters]`. Use He initialisation (lesson 10) and a
# bias of 0. `reference` tells the ladder which plain loops you claim to equal.


# %%
class MyConv(layers.Layer):
    def __init__(self, filters, kernel_size, stride=1, pad=0):
        self.filters, self.kernel_size, self.stride, self.pad = filters, kernel_size, stride, pad

    def build(self, input_shape, dtype, rng):
        ### BEGIN SOLUTION
        shape = (*self.kernel_size, input_shape[-1], self.filters)
        self.params["kernel"] = rng.normal(0, np.sqrt(2 / np.prod(shape[:3])), shape).astype(dtype)
        self.params["bias"] = np.zeros(self.filters, dtype)
        ### END SOLUTION

    def forward(self, x):
        """y [N, OH, OW, filters]."""
        ### BEGIN SOLUTION
        (kh, kw), s, p = self.kernel_size, self.stride, self.pad
        padded = np.pad(x, [(0, 0), (p, p), (p, p), (0, 0)])
        oh, ow = (padded.shape[1] - kh) // s + 1, (padded.shape[2] - kw) // s + 1
        taps = [np.s_[:, i : i + s * oh : s, j : j + s * ow : s] for i, j in np.ndindex(kh, kw)]
        cols = np.concatenate([padded[tap] for tap in taps], axis=3).reshape(len(x) * oh * ow, -1)
        self.cache.padded, self.cache.taps, self.cache.cols = padded, taps, cols
        y = cols @ self.params["kernel"].reshape(-1, self.filters) + self.params["bias"]
        return y.reshape(len(x), oh, ow, self.filters)
        ### END SOLUTION

    def backward(self, dy):
        """Fill grads["kernel"] and grads["bias"], and return dx."""
        ### BEGIN SOLUTION
        kernel, p, rows = self.params["kernel"], self.pad, dy.reshape(-1, self.filters)
        self.grads["kernel"] = (self.cache.cols.T @ rows).reshape(kernel.shape)
        self.grads["bias"] = rows.sum(axis=0)
        dx = np.zeros_like(self.cache.padded)
        for tap, place in zip(self.cache.taps, np.ndindex(self.kernel_size), strict=True):
            dx[tap] += (rows @ kernel[place].T).reshape(dx[tap].shape)
        return dx[:, p : dx.shape[1] - p, p : dx.shape[2] - p]
        ### END SOLUTION

    def reference(self, x):
        return verify.reference.conv(x, self.params["kernel"], self.params["bias"], self.stride, self.pad)


# %% points=20
check(MyConv)

# %% [markdown]
# ## Milestone 2: max pooling (homework)
#
# `pool_size` is a pair, and there is no padding and no NaN. Each channel of each image has its own winners. Windows may
# overlap or leave cells out, and of tied cells the first in row-major order wins.


# %%
class MyMaxPool(layers.Layer):
    def __init__(self, pool_size, stride):
        self.pool_size, self.stride = pool_size, stride

    def forward(self, x):
        """y [N, OH, OW, C], for x [N, H, W, C]."""
        ### BEGIN SOLUTION
        (kh, kw), s = self.pool_size, self.stride
        oh, ow = (x.shape[1] - kh) // s + 1, (x.shape[2] - kw) // s + 1
        taps = [np.s_[:, i : i + s * oh : s, j : j + s * ow : s] for i, j in np.ndindex(kh, kw)]
        candidates = np.stack([x[tap] for tap in taps])
        self.cache.shape, self.cache.taps, self.cache.winners = x.shape, taps, candidates.argmax(axis=0)
        return candidates.max(axis=0)
        ### END SOLUTION

    def backward(self, dy):
        ### BEGIN SOLUTION
        dx = np.zeros(self.cache.shape, dy.dtype)
        for number, tap in enumerate(self.cache.taps):
            dx[tap] += dy * (self.cache.winners == number)
        return dx
        ### END SOLUTION

    def reference(self, x):
        return verify.reference.max_pool(x, self.pool_size, self.stride)


# %% points=15
check(MyMaxPool)

# %% [markdown]
# ## Milestone 3: the loss (homework)
#
# A loss is one more layer, which also knows the labels. This one turns scores `[N, classes]` into the softmax
# cross-entropy of **each sample**, `[N]`, and must be exact for scores of any size. It takes no mean, and like any
# layer it is handed a `dy` in the shape of its output.


# %%
class MyCrossEntropy(layers.Layer):
    def __init__(self, labels):
        self.labels = labels  # N whole numbers

    def forward(self, x):
        ### BEGIN SOLUTION
        shifted = x - x.max(axis=1, keepdims=True)
        self.cache.log_p = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        return -self.cache.log_p[np.arange(len(x)), self.labels]
        ### END SOLUTION

    def backward(self, dy):
        ### BEGIN SOLUTION
        slopes = np.exp(self.cache.log_p)
        slopes[np.arange(len(dy)), self.labels] -= 1
        return dy[:, None] * slopes
        ### END SOLUTION


# %% points=10
check(MyCrossEntropy)

# %% [markdown]
# ## Milestone 4: climb the ladder (homework)
#
# Now assemble the network. The library lends ReLU, the last dense layer and the optimiser. The mean of $N$ losses has a
# slope of $1/N$ for each, and that is the `dy` with which every backward pass begins. Whenever you change a layer, run
# its cell, and then everything from here on.

# %%
Conv, Pool, Loss = working(MyConv), working(MyMaxPool), working(MyCrossEntropy)


def mean_loss(scores, labels):
    layer = Loss(labels)
    each = layer.forward(scores)
    return each.mean(), layer.backward(np.full_like(each, 1 / len(each)))


def network(classes=10, widths=(8, 16), seed=0):
    stack = []
    for filters in widths:
        stack += [Conv(filters, (3, 3), 1, 1), Pool((2, 2), 2), layers.ReLU()]
    model = Sequential([*stack, layers.Flatten(), layers.Dense(classes)], seed=seed)
    model.compile(optimizers.Adam(0.003), mean_loss)
    return model


# %% [markdown]
# Take one step before you take hundreds. Scores near 0 cost $\ln 10 \approx 2.3$. Here the last layer starts with
# weights large enough to be confidently wrong, so expect more, but above 10, look at your `build`. If the estimate is
# over a minute, look for a loop over pixels or images before you go on. The ■ button stops a slow cell.


# %%
def timed(job):
    """The job's result and its seconds, leaving out any time that the processor gave to other programs."""
    clock, processor = time.perf_counter(), time.process_time()
    return job(), min(time.perf_counter() - clock, time.process_time() - processor)


normalize, epochs = data.Normalizer(train.x), 5
x, held = normalize(train.x), (normalize(validation.x), validation.y)
trial = network()
first_loss = trial.train_step(x[:32], train.y[:32])
_, three_steps = timed(lambda: [trial.train_step(x[:32], train.y[:32]) for _ in range(3)])
estimate = three_steps / 3 * epochs * len(x) / 32
print(f"The first loss is {first_loss:.2f}. Training will take about {estimate:.0f} s.")

# %%
ladder = verify.ladder(network(), x, train.y, samples=300)
ladder

# %% [markdown]
# ## Milestone 5: learn to see (homework)
#
# The target is 80% on the validation images, in under a minute.

# %%
model, live = network(), explore.LiveCurves()
history, seconds = timed(lambda: model.fit(x, train.y, epochs, validation_data=held, callbacks=[live], verbose=False))
print(f"{model.evaluate(*held).accuracy:.1%} on the validation images, after {seconds:.0f} s.")

# %% [markdown]
# Every filter here was shaped by the backward passes above. Find one in layer 0 that responds to vertical edges. In its
# gradient map, look for the holes that the pooling leaves.

# %%
explore.inspector(model, *held, train.classes)

# %% [markdown]
# Which of these mistakes would you have made too?

# %%
lesson.worst_mistakes(validation, model.predict(held[0]))

# %% [markdown]
# How much of that success do your gradients deserve? Break it on purpose: `lr_scale = 0` freezes a layer. Here
# both convolutions keep their random weights, and the dense layer alone learns.


# %%
def frozen():
    model = network()
    model.layers[0].lr_scale = model.layers[3].lr_scale = 0
    return model


lesson.predict_frozen_ladder(lambda: verify.ladder(frozen(), x, train.y, samples=300))


# %%
def compare():
    runs = {"learning": history, "frozen": frozen().fit(x, train.y, epochs, validation_data=held, verbose=False)}
    print(", ".join(f"{name}: {run.val_accuracy[-1]:.1%}" for name, run in runs.items()))
    return explore.histories(runs)


lesson.predict_frozen_score(compare)

# %% [markdown]
# ## Milestone 6: make it yours (homework)
#
# ### A layer that the library lacks
#
# A *depthwise* convolution filters each channel by itself, and never mixes them:
#
# $$y_{n,h,w,c} = \sum_{i,j} K_{i,j,c} \; x_{n,\,h+i,\,w+j,\,c}$$
#
# It has stride 1, no padding and no bias. Nobody has derived its backward pass for you.


# %%
class MyDepthwise(layers.Layer):
    def __init__(self, kernel_size):
        self.kernel_size = kernel_size

    def build(self, input_shape, dtype, rng):
        shape = (*self.kernel_size, input_shape[-1])
        self.params["kernel"] = rng.normal(0, np.sqrt(2 / np.prod(self.kernel_size)), shape).astype(dtype)

    def forward(self, x):
        """y [N, H - kh + 1, W - kw + 1, C]."""
        ### BEGIN SOLUTION
        oh, ow = np.subtract(x.shape[1:3], self.kernel_size) + 1
        slices = {(i, j): np.s_[:, i : i + oh, j : j + ow] for i, j in np.ndindex(self.kernel_size)}
        self.cache.x, self.cache.slices = x, slices
        return sum(x[tap] * self.params["kernel"][place] for place, tap in slices.items())
        ### END SOLUTION

    def backward(self, dy):
        """Fill grads["kernel"], and return dx."""
        ### BEGIN SOLUTION
        dx = np.zeros_like(self.cache.x)
        for place, tap in self.cache.slices.items():
            self.grads["kernel"][place] = (self.cache.x[tap] * dy).sum(axis=(0, 1, 2))
            dx[tap] += dy * self.params["kernel"][place]
        return dx
        ### END SOLUTION

    def reference(self, x):
        return verify.reference.conv(x, self.params["kernel"][..., None] * np.eye(x.shape[-1]))


# %% points=10
check(MyDepthwise)

# %% [markdown]
# Follow it with a 1 by 1 convolution to mix the channels, and you have a cheap substitute for an ordinary one, as
# networks for phones do. Compare its parameters with those of our second convolution.

# %%
Depthwise = working(MyDepthwise)
separable = Sequential([Depthwise((3, 3)), Conv(16, (1, 1))])
print(separable.summary((None, 14, 14, 8)).trainable, "parameters, against", model.summary().rows[3].trainable)

# %% [markdown]
# ### Other pictures
#
# This part is optional. Fill in one path, such as `"C:/Users/me/pictures"`, and the same network trains on that.
#
# - **CIFAR-10:** `cifar-10-binary.tar.gz` from <https://www.cs.toronto.edu/~kriz/cifar.html>, or the folder it unpacks
#   to. Reading it takes about 1 GB of memory.
# - **Your own:** a folder with one subfolder of pictures for each class. Aim for 50 or more of each. Keep only one of
#   several shots of the same scene, or they will leak into the validation set.

# %%
CIFAR_10 = ""
MY_PICTURES = ""


# %%
def study(pictures, epochs=5, most=10_000):
    if len(pictures.y) > most:
        _, pictures = data.split(pictures, most)
    train, validation = data.split(pictures, 0.2)
    normalize, model = data.Normalizer(train.x), network(len(pictures.classes))
    held = normalize(validation.x), validation.y
    model.fit(
        normalize(train.x), train.y, epochs, validation_data=held, callbacks=[explore.LiveCurves()], verbose=False
    )
    commonest = np.bincount(validation.y).max() / len(validation.y)
    print(f"{model.evaluate(*held).accuracy:.0%} right on {len(validation.y)} validation images.")
    print(f"Always naming the commonest class would score {commonest:.0%}.")
    return lesson.worst_mistakes(validation, model.predict(held[0]))


# %%
pictures = data.picture_folder(MY_PICTURES, size=32) if MY_PICTURES else data.cifar10(CIFAR_10)[0] if CIFAR_10 else None
study(pictures) if pictures else print("No path is given, so this part is skipped.")

# %% [markdown]
# ### Your experiment
#
# Ask one question, change one thing, and judge by the validation images. Does `network(widths=(16, 32))` do better?
# Does `augment=data.Augmenter(flip=True, shift=1)` in `fit`? What does the depthwise substitute cost?
# Try three seeds before you believe a difference. Add your cells here, and leave your choice in `model`.
#
# When you have finished choosing, set `FINISHED` to `True`, and look at the test images once.

# %%
FINISHED = False
if FINISHED:
    print(f"Test accuracy: {model.evaluate(normalize(test.x), test.y).accuracy:.1%} on {len(test.y)} images.")

# %% [markdown] points=20
# **Your report**, in about 300 words: your question, your prediction, what you measured over how many seeds, the test
# accuracy, and one bug that you met, with the evidence that found it.
#
# ### BEGIN SOLUTION
# Give 5 marks for each of the four qualities in the rubric's last row. A careful "no difference beyond the seeds"
# deserves full marks, and a gain of one point from one seed does not.
# ### END SOLUTION

# %% [markdown]
# ## Rubric
#
# | part | full marks for | marks |
# |---|---|---|
# | 1, 2, 3 | `MyConv`, `MyMaxPool` and `MyCrossEntropy` pass, in plain NumPy | 20, 15, 10 |
# | 4 | all five rungs pass, with no stand-in | 10 |
# | 5 | 80% on the validation images, in under a minute, with no stand-in | 5, 4 |
# | 6 | `MyDepthwise` passes | 10 |
# | discussion | a reason for each answer | 6 |
# | report | a fair comparison; its spread over seeds; the test images used once; a bug traced by evidence | 20 |
#
# This is how far you are.

# %%
own, accuracy = not (Conv.stand_in or Pool.stand_in or Loss.stand_in), max(history.val_accuracy[-1:], default=0)
milestones = {
    "1 convolution": not Conv.stand_in,
    "2 max pooling": not Pool.stand_in,
    "3 the loss": not Loss.stand_in,
    "4 your layers pass the ladder": own and ladder.passed,
    f"5 your layers reach 80% (this run: {accuracy:.1%})": own and accuracy >= 0.8,
    f"5 in under a minute (this run: {seconds:.0f} s)": own and seconds < 60 and not history.stopped,
    "6 depthwise convolution": not Depthwise.stand_in,
}
explore.table(["milestone", "reached"], [[name, "yes" if done else "not yet"] for name, done in milestones.items()])

# %% [markdown] points=2
# ## Discussion
#
# **1.** The network pools before its ReLU, where most pool after. Does that change the output? Does it change the work?
#
# ### BEGIN SOLUTION
# The output is the same, because ReLU never reverses the order of two numbers, so the ReLU of the maximum is the
# maximum of the ReLUs. After pooling, it has a quarter as many numbers to handle.
# ### END SOLUTION
#
# **2.** Suppose that the first convolution returned zeros for `dx`. Would training change? Would the ladder notice?
#
# ### BEGIN SOLUTION
# Training would be identical, since nothing before the first layer learns. Rung 2 would fail all the same, because it
# checks the gradient of `x` too. The same fault in the second convolution would freeze the first.
# ### END SOLUTION
#
# **3.** A change raises the validation accuracy by one point. How far can you trust that?
#
# ### BEGIN SOLUTION
# Hardly at all. An accuracy $p$ from $n$ images has a standard error of $\sqrt{p(1-p)/n}$, which here is about 1.5
# points, and the seed adds its own spread. The best of many tries is flattered too, which is why the test images wait.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# Send the library home. Write your own dense layer and optimiser, and a training loop, so that NumPy is the only import
# between the pixels and the prediction. Then race `MyConv` against `layers.Conv2D`, and halve the gap.
#
# ## What to remember
#
# - A forward pass gathers, and its backward pass scatters along the same routes, adding where they meet.
# - Loop over the few taps, and leave the many pixels to NumPy.
# - First right, then quick, then trained. A network that learns can still have layers that do not.
# - Choose by the validation images, and report the test images once.
#
# | where | a layer of your own |
# |---|---|
# | this course | subclass `layers.Layer`, with `build`, `forward` and `backward` |
# | Keras | subclass `keras.layers.Layer`, with `build` and `call`; `keras.ops.custom_gradient` for your own backward |
# | PyTorch | subclass `torch.nn.Module`; `torch.autograd.Function` for your own backward |

# %%
progress("capstone")

# %% tags=["teacher"]
assert own and ladder.passed and accuracy > 0.8 and first_loss < 10 and not Depthwise.stand_in
assert verify.gradient_check(SignalConv(3, 2), signal).passed
assert verify.gradient_check(separable, np.random.default_rng(0).normal(size=(1, 4, 5, 8))).passed
assert verify.ladder(frozen(), x, train.y, samples=300).passed
frozen_model = frozen()
frozen_model.fit(x, train.y, epochs, verbose=False)
assert 0 < accuracy - frozen_model.evaluate(*held).accuracy < 0.1
assert 0.012 < np.sqrt(accuracy * (1 - accuracy) / len(validation.y)) < 0.017

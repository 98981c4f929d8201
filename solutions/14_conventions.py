# %% [markdown]
# # 14 · Why do three frameworks give three answers?
#
# Average the numbers 1 to 6 with a window of 3 and a stride of 2, and ask for the edges to be kept: pad them, and keep
# a last window that only partly fits. That sounds like a complete instruction.
#
# This lesson is an elective. You need the size formula (lesson 02), pooling (lesson 05) and its backward pass (lesson
# 06). You need none of the frameworks: the course's layers follow each one's rules. "MXNet" here always means its
# legacy operator, `Pooling_v1`. MXNet is retired, but old code and old weights outlive their frameworks, and someone
# has to **port** them: rebuild the network in another one.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to name the decisions that hide in a pooling layer, to implement
# another framework's rule from its description, and to choose inputs that test a port.
#
# The core takes about 40 minutes: 8 for rounding, 7 for the padding's place, 12 for the exercise, and 13 for the
# maximum and the explorer. Have the class guess how each number of the first picture arose before going on. Expect
# padding to be confused with overhang, and a window's start in the padded signal to be compared with `len(x)`. In the
# homework, `pad:-pad` returns nothing when `pad` is 0. The rules are those of Keras 3.16, PyTorch 2.13 and MXNet 1.9.1.

# %%
import math

import numpy as np

from course import data, explore, layers, ops
from course.exercises import check, hint, progress, working
from course.lessons import conventions as lesson

x = np.arange(1.0, 7)
lesson.three_answers(x)

# %% [markdown]
# They do not even agree on how many answers there are, and none has a bug. The instruction left things open: how to
# round, where the padding goes, what it holds, what to divide by, and who wins a tie. We take them in turn.
#
# ## Rounding (core)
#
# Pad $n$ cells with $p$ on each side. After its first position, a window of $k$ has $n + 2p - k$ cells left to move
# through, in steps of $s$. So the number of outputs is
#
# $$\frac{n + 2p - k}{s} + 1$$
#
# For our signal with $p = 1$ that is 3.5. Rounding down leaves the end unread: here only padding, but often real cells.
# Rounding up adds a window that sticks out past the padding, and we call that part the **overhang**.


# %%
def starts(n, k, stride, pad, up):
    """Where each window starts, counted along the padded signal."""
    steps = (n + 2 * pad - k) / stride
    return [i * stride for i in range((math.ceil(steps) if up else math.floor(steps)) + 1)]


print("down:", starts(6, 3, 2, 1, up=False), "  up:", starts(6, 3, 2, 1, up=True))

# %% [markdown]
# Both PyTorch and MXNet round down by default. PyTorch's alternative is `ceil_mode=True`. MXNet's is
# `pooling_convention="full"`, a word that you met in lesson 02. The first picture used these, with $p = 1$.


# %%
def two_fulls():
    pooled = layers.MXNetPooling((1, 3), "sum", pooling_convention="full").predict(x.reshape(1, 1, 1, 6))
    convolved = np.convolve(x, np.ones(3), "full")
    return explore.row(explore.grid(convolved, '"full" convolution'), explore.grid(pooled.ravel(), '"full" pooling'))


lesson.predict_full(two_fulls)

# %% [markdown]
# Rounding up can make a window with no real cell in it. MXNet keeps it, and PyTorch drops it. Here are five cells with
# window 2, stride 2 and `pad=1`. `lesson.pool` applies a framework's rules, and returns `y` and `dx`.

# %%
for name in ["PyTorch", "MXNet"]:
    print(f"{name:8}", lesson.pool(name, "average", x[:5], k=2, stride=2, pad=1, up=True).y)

# %% [markdown]
# ## Where the padding goes (core)
#
# Keras's pooling takes no number for its padding, and has no switch for rounding. With `padding="same"` it fixes the
# size first, at $\lceil n / s \rceil$, and pads just enough for the last window to fit. It splits that padding between
# the two sides, and a cell left over goes at the end.


# %%
def keras_padding(n, k, stride):
    outputs = math.ceil(n / stride)
    missing = max((outputs - 1) * stride + k - n, 0)
    return missing // 2, missing - missing // 2


explore.table(["n", "before", "after"], [(n, *keras_padding(n, 3, 2)) for n in (5, 6, 7)], title="window 3, stride 2")

# %% [markdown]
# So Keras's first window on our six cells is 1, 2, 3, while the others begin with a cell of padding. Convolutions
# follow the same rule. PyTorch refuses `padding="same"` with a stride above 1, so a port has to pick a number.

# %%
digit = data.digits().x[:1]
edges = np.array([[1.0, 0, -1], [2, 0, -2], [1, 0, -1]]).reshape(3, 3, 1, 1)
original = ops.conv(digit, edges, strides=2, padding="same")[0]
ported = ops.conv(digit, edges, strides=2, padding=1)[0]
outputs = {'"same"': original, "padding=1": ported, "difference": original - ported}
lesson.predict_port(lambda: explore.images(outputs, signed=True, size=180))

# %% [markdown]
# The safe way to port any padding is to do it yourself, and let the layer add none.

# %%
sides = keras_padding(28, 3, 2)
by_hand = ops.conv(np.pad(digit, [(0, 0), sides, sides, (0, 0)]), edges, strides=2)[0]
print("Largest difference from the original:", np.abs(by_hand - original).max())

# %% [markdown]
# ## The divisor (core)
#
# In the first picture, the last window of PyTorch and of MXNet holds the 6, one cell of padding, and one of overhang.
# Its sum is 6. What is its average?
#
# | who | counts | gets |
# |---|---|---|
# | Keras, and this course | real cells | 6 / 1 |
# | PyTorch, by default | real cells and padding | 6 / 2 |
# | MXNet | the whole window | 6 / 3 |
#
# Keras has no such window, but its 5.5 is (5 + 6) / 2 by the same rule. MXNet's rule is the shortest to write.


# %%
def mxnet_average(x, k, stride, pad):
    padded = np.pad(x, pad)
    return np.array([padded[start : start + k].sum() / k for start in starts(len(x), k, stride, pad, up=True)])


mxnet_average(x, 3, 2, 1)

# %% [markdown]
# ### Exercise: PyTorch's average
#
# Write PyTorch's version, with `ceil_mode=True`. Pad with `pad` zeros on each side and round the size up, but drop the
# last window if it starts after the last real cell. Divide each sum by the window's real cells plus its padding, and
# leave out its overhang. You may call `starts`.


# %%
def torch_average(x, k, stride, pad):
    """The 1D output for a 1D x, where len(x) >= k and pad <= k // 2."""
    ### BEGIN SOLUTION
    padded = np.pad(x, pad)
    kept = [start for start in starts(len(x), k, stride, pad, up=True) if start < pad + len(x)]
    return np.array([padded[start : start + k].mean() for start in kept])
    ### END SOLUTION


# %%
check(torch_average)

# %% [markdown]
# A flat signal shows what a divisor does to an image. Wherever the average of ones is below 1, the border has been
# darkened.

# %%
average = working(torch_average)
flat = {
    "Keras": lesson.pool("Keras", "average", np.ones(6), 3, 2, pad=1).y,
    "PyTorch": average(np.ones(6), 3, 2, 1),
    "MXNet": mxnet_average(np.ones(6), 3, 2, 1),
}
explore.row(*(explore.grid(y, name, digits=2, cell=48) for name, y in flat.items()))

# %% [markdown]
# ## What the padding holds (core)
#
# A maximum has no divisor. Does that make it safe? MXNet pads for a maximum just as it does in `mxnet_average`. Here
# and below, `dx` is the gradient when `dy` is all ones.

# %%
negative = np.array([-3.0, -1, -4, -2, -6, -5])


def compare_maxima(signal):
    results = {name: lesson.pool(name, "max", signal, k=3, stride=2, pad=1) for name in ["PyTorch", "MXNet"]}
    rows = [explore.row(explore.grid(y, f"{name} y"), explore.grid(dx, "dx")) for name, (y, dx) in results.items()]
    return explore.column(*rows)


lesson.predict_negative(lambda: compare_maxima(negative))

# %% [markdown]
# Now see all the rules at once. A grey 0 is padding that takes part, a dot is padding that does not, and × is overhang.
# Keras reads *pad* as `"same"`, and ignores *round up*.
#
# 1. Click each output of MXNet, and account for every number of the first picture.
# 2. Turn off *pad* and *round up*. Can you find a window and a stride at which the averages still disagree?
# 3. With both off, choose max pooling and the signal with ties. Do the outputs agree? Do the gradients?

# %%
lesson.rules_explorer()

# %% [markdown]
# ## Ties: pad, unpool, crop (homework)
#
# Keras and PyTorch give a window's gradient to its first maximum, as we do. MXNet keeps no record of the winners. Its
# forward pass is *pad, then pool*, and its backward pass takes those steps in reverse:
#
# 1. **Pad** `x` again, to see what the forward pass saw.
# 2. **Unpool**: give a window's whole gradient to every cell that equals its maximum.
# 3. **Crop**. Padding copied `x` into the middle of a larger array, so its backward pass cuts that middle out.

# %%
tied = np.array([-2.0, -1, 5, 5, 3, 5])
padded = np.pad(tied, 1)
unpooled = np.zeros(len(padded))
for start in starts(6, 3, 2, 1, up=False):
    window = padded[start : start + 3]
    unpooled[start : start + 3] += window == window.max()
cropped = unpooled[1:7]
explore.column(*map(explore.grid, [padded, unpooled, cropped], ["padded x", "unpooled", "cropped: dx"]))

# %% [markdown]
# The first window's gradient lands on the padding, and is cropped away. The other two windows have ties, and each
# hands its gradient out twice.
#
# ### Exercise: the legacy backward pass
#
# Write it for an image, with any `dy`. The padding is `pad` zeros on all four sides, and may be 0 wide. The size is
# rounded down, so there is no overhang.


# %%
def legacy_max_backward(x, dy, k, stride, pad):
    """dx [H, W] for x [H, W] and dy [OH, OW], with k by k windows and no NaN."""
    ### BEGIN SOLUTION
    padded = np.pad(x, pad)
    dx = np.zeros(padded.shape)
    for i, j in np.ndindex(dy.shape):
        window = np.s_[i * stride : i * stride + k, j * stride : j * stride + k]
        dx[window] += (padded[window] == padded[window].max()) * dy[i, j]
    return dx[pad : pad + x.shape[0], pad : pad + x.shape[1]]
    ### END SOLUTION


# %%
check(legacy_max_backward)

# %% [markdown]
# On a digit, the two frameworks' outputs are equal, since no pixel is negative. Here are their gradients, for window 3,
# stride 2 and `pad=1`. Look at the background, where every cell ties.
# A port that is tested only forwards will predict correctly, and may still train differently.

# %%
image, ones = digit[0, :, :, 0].astype(float), np.ones((14, 14))
modern = layers.MaxPooling2D(3, 2, 1)
modern_y = modern.forward(digit)
gradients = {
    "PyTorch": modern.backward(np.ones_like(modern_y))[0, :, :, 0],
    "MXNet": np.asarray(working(legacy_max_backward)(image, ones, 3, 2, 1)),
}
explore.images(gradients.values(), [f"{name}: sum {dx.sum():.0f}" for name, dx in gradients.items()], signed=True)

# %% [markdown]
# ### Exercise: fool a test
#
# So a colleague tests their port backwards too, by comparing `dx.sum()`. Find a signal on which that test passes
# although the gradients differ. Try your ideas with `compare_maxima`.


# %%
def fools_the_total():
    """Six finite numbers for which PyTorch's and MXNet's dx differ but have equal sums (max, k=3, stride=2, pad=1)."""
    ### BEGIN SOLUTION
    return np.array([-1.0, -2, 3, 1, 5, 5])
    ### END SOLUTION


# %%
check(fools_the_total)

# %% [markdown]
# ## Write or add? (homework)
#
# The last convention is about where a result goes. Our `backward` returns a new array. MXNet's fills a buffer, and is
# told how by a *request*: `"write"` overwrites, `"add"` adds, and `"null"` leaves the buffer alone.
#
# Let one input feed both a max pooling and an average pooling, with the sum of all outputs as the loss. Branches add
# (lesson 01), so we try three pairs of requests, each for two steps with the same buffer.


# %%
def two_steps(first, second):
    branches = [layers.MXNetPooling((1, 2), kind, stride=2) for kind in ("max", "avg")]
    buffer, after = np.zeros((1, 1, 1, 2)), []
    for _ in range(2):
        for layer, request in zip(branches, [first, second], strict=True):
            y = layer.forward(np.array([[[[3.0, 7.0]]]]))
            layer.backward(np.ones_like(y), out=buffer, req=request)
        after.append(buffer.ravel().tolist())
    return after


requests = [("write", "write"), ("add", "add"), ("write", "add")]
explore.table(["max", "average", "dx, step 1", "dx, step 2"], [(*pair, *two_steps(*pair)) for pair in requests])

# %% [markdown]
# The input is 3, 7, so the right gradient is 0, 1 from the maximum plus 0.5 each from the average. Writing twice loses
# a branch. Adding twice is right once, and then piles up. The first must write, and the rest must add. PyTorch always
# adds to a parameter's `.grad`, which is why its training loops call `zero_grad()` at every step.
#
# ## Does a NaN survive? (deeper)
#
# It is often said that max pooling passes a NaN on. That depends on one comparison, deep in a loop.


# %%
def winner(window, replaces):
    best, place = -np.inf, 0
    for i, value in enumerate(window):
        if replaces(value, best):
            best, place = value, i
    return best, place


broken = [1, np.nan, 9, np.nan]
searches = [
    ("value > best", *winner(broken, lambda value, best: value > best)),
    ("value > best or isnan(value)", *winner(broken, lambda value, best: value > best or np.isnan(value))),
]
lesson.predict_nan(lambda: explore.table(["replace the best if", "maximum", "its place"], searches))

# %% [markdown]
# The two searches differ by one comparison, and no ordinary input tells them apart. So when you port a model, do not
# guess a framework's rule for NaN or for ties: give it an input like this one, and look.
#
# ## Discussion
#
# **1.** In many networks, MXNet's zero padding never changes a maximum. What usually comes just before a max pooling,
# and why does that hide the difference?
#
# ### BEGIN SOLUTION
# A ReLU. Its outputs are never negative, so a zero of padding can at most tie, and the maximum is the same. It shows
# after tanh, or on normalised inputs.
# ### END SOLUTION
#
# **2.** You have ported a network with its weights. Which inputs would you test each pooling layer on, and what would
# you compare?
#
# ### BEGIN SOLUTION
# Odd and even sizes, for rounding and the padding's place. Negative values at the border, for what the padding holds.
# A constant image, for the divisor. Ties. Compare shapes, every element of `y`, and every element of `dx` under an
# uneven `dy`, never just a sum.
# ### END SOLUTION
#
# **3.** Could a gradient check (lesson 08) tell you that you had ported the wrong divisor?
#
# ### BEGIN SOLUTION
# No. It compares a backward pass with its own forward pass, and each divisor is consistent with itself. Only outputs
# of the original can say which function was meant.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# Write a detective. It is given an unknown function `pool(x)` on signals, and may call it on any inputs. It reports the
# kind, window, stride, padding, rounding and divisor. Try it on `lesson.pool`. Which settings can it never tell apart?
#
# ## What to remember
#
# - A layer's name does not define it. The differences start at borders and at ties, where simple tests do not look.
# - Equal shapes do not mean equal outputs, and equal outputs do not mean equal gradients.
# - When you port, pad by hand, and compare with the original element by element.
#
# | | rounding up | padding in a max | divisor | ties |
# |---|---|---|---|---|
# | this course | `ceil_mode=True` | never wins | real cells; see `count_include_pad` | first; see `ties` |
# | Keras | only by `"same"` | never wins | real cells | first |
# | PyTorch | `ceil_mode=True` | never wins | with padding; see `count_include_pad` | first |
# | legacy MXNet | `"full"` | real zeros | the whole window | all |
#
# | where | the first picture's call |
# |---|---|
# | this course, as PyTorch | `layers.AveragePooling1D(3, 2, 1, ceil_mode=True, count_include_pad=True)` |
# | this course, as MXNet | `layers.MXNetPooling((1, 3), "avg", (1, 2), (0, 1), "full")` |
# | Keras | `keras.layers.AveragePooling1D(3, 2, "same")` |
# | PyTorch | `torch.nn.AvgPool1d(3, 2, 1, ceil_mode=True)` |

# %%
progress("conventions")

# %% tags=["teacher"]
answers = {name: lesson.pool(name, "average", x, 3, 2, 1, up=True).y for name in flat}
assert np.allclose(answers["Keras"], [2, 4, 5.5]) and np.allclose(answers["PyTorch"], [1, 3, 5, 3])
assert np.allclose(answers["MXNet"], [1, 3, 5, 2]) and np.allclose(mxnet_average(x, 3, 2, 1), answers["MXNet"])
assert np.allclose(torch_average(x, 3, 2, 1), answers["PyTorch"])
assert len(lesson.pool("MXNet", "max", x, 3, 1, up=True).y) == 4
assert [len(lesson.pool(name, "average", x[:5], 2, 2, 1, up=True).y) for name in ["PyTorch", "MXNet"]] == [3, 4]
assert sides == (0, 1) and np.allclose(by_hand, original, atol=1e-5)
assert original.shape == ported.shape == (14, 14, 1) and (np.abs(original - ported)[1:-1, 1:-1] > 0.5).sum() > 20
assert np.allclose(flat["Keras"], 1) and flat["PyTorch"].min() < 0.7 and flat["MXNet"].min() < 0.4
legacy = lesson.pool("MXNet", "max", negative, 3, 2, 1)
assert legacy.y[0] == 0 and legacy.dx.sum() == 2
assert unpooled[0] == 1 and np.array_equal(cropped, lesson.pool("MXNet", "max", tied, 3, 2, 1).dx)
assert np.array_equal(layers.MXNetPooling(3, "max", 2, 1).predict(ops.to_nchw(digit)), ops.to_nchw(modern_y))
assert gradients["PyTorch"].sum() == 196 and gradients["MXNet"].sum() > 800
assert [two_steps(*pair) for pair in requests] == [[[0.5, 0.5]] * 2, [[0.5, 1.5], [1, 3]], [[0.5, 1.5]] * 2]
assert searches[0][1:] == (9, 2) and np.isnan(searches[1][1]) and searches[1][2] == 3

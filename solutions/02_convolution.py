# %% [markdown]
# # 02 · What does a filter compute?
#
# Each picture on the right was made from the photograph by the nine numbers beneath it.
#
# You need images as arrays `[H, W, C]` (lesson 00), and the dense layer (lesson 01). This lesson is all forward pass.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to compute a convolution by hand, read a small kernel, and give a
# layer's output shape and parameter count without running it.
#
# The core takes 40 minutes: 7 for the signal and the window, 6 for the photograph, 6 for channels, 7 for stride and
# padding, and 14 for the exercise. Take kernels from the class, and ask for the picture before you type them. Many
# students believe that each channel is filtered into an output of its own: stop at the sum. In the exercise, expect
# `np.pad(x, pad)`, which pads the channels too, a corner without its stride, and a bias added once for each channel.

# %%
import numpy as np

from course import data, explore, layers, ops
from course.exercises import check, hint, progress, working
from course.lessons import convolution as lesson

photo = data.photo("camera")[52:472:3, 70:490:3, 0].astype(float)
lesson.three_filters(photo)

# %% [markdown]
# In A and B, orange is positive, blue is negative, and white is zero. Both have lost the sky and the inside of the
# coat, and they disagree about the tripod. How can nine numbers know what an edge is?
#
# ## A sliding weighted sum (core)
#
# Start with a signal $x$ and $k$ weights $w$, called the **kernel**. Lay the kernel over a **window** of the signal,
# multiply the pairs, and add up. Then move along by one:
#
# $$y_i = x_i\,w_0 + x_{i+1}\,w_1 + \dots + x_{i+k-1}\,w_{k-1}$$


# %%
def filter_1d(x, w):
    return np.array([(x[i : i + len(w)] * w).sum() for i in range(len(x) - len(w) + 1)])


signal, w = np.array([1.0, 1, 1, 5, 5, 5, 5, 2, 2, 2]), np.array([-1.0, 0, 1])
explore.column(explore.grid(signal, "x"), explore.grid(w, "w"), explore.grid(filter_1d(signal, w), "y"))

# %% [markdown]
# This kernel computes "right neighbour minus left neighbour". It gives 0 wherever the signal is flat, whether at 1
# or at 5. It gives 4 at the step up, and −3 at the step down.
#
# Each output is like one unit of a dense layer, with two restrictions. It is **local**: it reads only its window. And
# the weights are **shared**: every output uses the same ones. That is a **convolution**. On an image, the window slides
# both down and across.


# %%
def filter_2d(x, kernel):
    kh, kw = kernel.shape
    y = np.zeros((x.shape[0] - kh + 1, x.shape[1] - kw + 1))
    for i, j in np.ndindex(y.shape):  # every row i, and in it every column j
        y[i, j] = (x[i : i + kh, j : j + kw] * kernel).sum()
    return y


# %% [markdown]
# Below is a bright block on a dark ground. Click along a row of `y`, and work out each sum before you read it. Why is
# one side of the block positive and the other negative? Which kernel sees its top?

# %%
lesson.window_explorer()

# %% [markdown]
# An output is large where the window is bright under the positive weights and dark under the negative ones. So **a
# kernel is a picture of what it looks for**, and `y` is a map of where that was found: a **feature map**.
#
# ## Your own kernel (core)
#
# This kernel starts as a single 1, which copies the photograph. Type over it.
#
# 1. Fill it with ones. What must you divide by to get the brightness back, and what has become of the detail?
# 2. Divide by 1 again. Put 5 in the middle, −1 on its four sides and 0 in the corners. Then change the 5 to a 4.
# 3. Make a kernel that sees one slanting leg of the tripod better than the other.

# %%
lesson.kernel_explorer(photo)

# %% [markdown]
# ## Channels and filter banks (core)
#
# A colour image has three channels, so one **filter** has a slice of weights for each: `[KH, KW, C]`. It does not slide
# along the channels. It covers them all, and **adds their results into one map**, along with one bias. This filter
# averages each channel, and takes red minus green minus blue.

# %%
coffee = data.photo("coffee")[::4, ::4].astype(float)
redness = np.ones((3, 3, 1)) / 9 * [1, -1, -1]
parts = [filter_2d(coffee[:, :, c], redness[:, :, c]) for c in range(3)]
maps = {"from red": parts[0], "from green": parts[1], "from blue": parts[2], "their sum": sum(parts)}
explore.column(explore.picture(coffee, "x"), explore.images(maps, signed=True, limit=1))

# %% [markdown]
# The red channel alone cannot find red things: the white rim outshines the saucer there. The sum can.
#
# A layer holds a **bank** of $F$ filters, as a kernel `[KH, KW, C, F]` and a bias `[F]`. Each filter makes one channel
# of the output. Nobody types these weights: they start at random, as here, and are learnt. Under each map are its
# filter's three slices. Does any of them pick out the saucer by chance?

# %%
layer = layers.Conv2D(4, 3)  # four filters, each 3 by 3
y = layer.forward(coffee[None])[0]
print("x", coffee.shape, "gives y", y.shape)
lesson.bank(layer.params["kernel"], y)


# %%
def count_parameters():
    for name, values in layer.params.items():
        print(name, values.shape, "has", values.size)
    print(f"A dense layer between the same x and y would have {(coffee.size + 1) * y.size:,}.")


lesson.predict_parameters(count_parameters)

# %% [markdown]
# ## Stride and padding (core)
#
# The output came out smaller, because a window has to fit. **Padding** puts $p$ zeros on each side first. A **stride**
# $s$ moves the window $s$ cells at a time, which keeps every $s$-th output.
#
# How many outputs has an axis of $n$ cells? Padded, it has $n + 2p$. The first window takes up $k$, which leaves
# $n + 2p - k$ to move through. Count the whole moves, and add one for the starting place:
#
# $$\text{outputs} = \left\lfloor \frac{n + 2p - k}{s} \right\rfloor + 1$$


# %%
def strided(x, kernel, stride):
    return filter_2d(x, kernel)[::stride, ::stride]


def spoil_last_row():
    clean, spoilt = np.ones((6, 6)), np.ones((6, 6))
    spoilt[-1] += 99
    before, after = strided(clean, np.ones((3, 3)), 2), strided(spoilt, np.ones((3, 3)), 2)
    panels = {"x": clean, "y": before, "x, spoilt": spoilt, "its y": after}
    return explore.row(*(explore.grid(values, title, limit=20) for title, values in panels.items()))


lesson.predict_last_row(spoil_last_row)

# %% [markdown]
# In the next explorer the image and the kernel are all ones, so each output counts the real pixels in its window.
#
# 1. For `k` = 3 and then 5, find the padding that keeps the size. Is there one for `k` = 4? Look at the output's
#   border.
# 2. Go back to `k` = 3 with no padding, set the stride to 2, and raise `n` from 7 to 9. When does `y` grow?

# %%
lesson.size_explorer()

# %% [markdown]
# NumPy pads with `np.pad`. Give it a pair (before, after) for each axis. A single number pads *every* axis, which for
# a colour image includes the channels.

# %%
print("by pairs:     ", np.pad(coffee, [(1, 1), (1, 1), (0, 0)]).shape)
print("by one number:", np.pad(coffee, 1).shape)

# %% [markdown]
# ### Exercise: the whole layer
#
# `x` is `[H, W, C]`, `kernel` is `[KH, KW, C, F]` and `bias` is `[F]`. Put `pad` zeros on all four sides of the image,
# move the window by `stride` along both axes, and return `[OH, OW, F]`, with the sizes that the formula gives. Neither
# the image nor the kernel need be square. Use NumPy alone. Loops are fine, and so is calling `filter_2d`.


# %%
def conv_forward(x, kernel, bias, stride, pad):
    """y [OH, OW, F] from x [H, W, C], kernel [KH, KW, C, F] and bias [F]."""
    ### BEGIN SOLUTION
    kh, kw, _, filters = kernel.shape
    padded = np.pad(x, [(pad, pad), (pad, pad), (0, 0)])
    y = np.zeros(((padded.shape[0] - kh) // stride + 1, (padded.shape[1] - kw) // stride + 1, filters))
    for i, j, f in np.ndindex(y.shape):
        window = padded[i * stride : i * stride + kh, j * stride : j * stride + kw]
        y[i, j, f] = (window * kernel[:, :, :, f]).sum() + bias[f]
    return y
    ### END SOLUTION


# %% points=3
check(conv_forward)

# %% [markdown]
# Here is the random bank again, at stride 3. We use your function if it passes, and the course's until then.

# %%
small = np.asarray(working(conv_forward)(coffee, layer.params["kernel"], layer.params["bias"], 3, 1))
print("x", coffee.shape, "gives y", small.shape)
lesson.bank(layer.params["kernel"], small)

# %% [markdown]
# ## A filter as a detector (homework)
#
# Follow a filter with a ReLU, and the bias becomes a threshold: only a good enough match gets through.
#
# ### Exercise: find the corners
#
# An image holds only zeros and ones. Choose a 3×3 kernel and a bias, so that `(window * kernel).sum() + bias` is
# above 0 for this window, and for no other:
#
# $$\begin{matrix} 0 & 0 & 0 \\ 0 & 1 & 1 \\ 0 & 1 & 1 \end{matrix}$$


# %%
def corner_detector():
    """(kernel, bias): a 3 by 3 array and a number."""
    ### BEGIN SOLUTION
    return np.array([[-1, -1, -1], [-1, 1, 1], [-1, 1, 1]]), -3.5
    ### END SOLUTION


# %%
check(corner_detector)

# %% [markdown]
# Look at the lightest blue in `y`. Those windows are the near misses, which the bias has to keep below zero.

# %%
blocks = np.pad(np.kron([[1, 1, 0, 0, 1], [1, 0, 0, 1, 1], [0, 0, 1, 0, 0]], np.ones((3, 3))), 1)
corner_kernel, corner_bias = working(corner_detector)()
score = filter_2d(np.pad(blocks, 1), np.asarray(corner_kernel)) + corner_bias
fired = dict.fromkeys(map(tuple, np.argwhere(score > 0)), explore.colours.FORWARD)
explore.row(
    explore.picture(blocks, "x, framed where y > 0", marks=fired, size=340),
    explore.picture(score, "y", signed=True, size=340),
)

# %% [markdown]
# ## Dilation (homework)
#
# A **dilation** $d$ spreads the weights $d$ cells apart: $y_i = \sum_a x_{i + a d}\,w_a$. The window sees further, with
# no more parameters. Set the stride to 2 as well. How much of the image is read?

# %%
lesson.size_explorer(dilation=True)

# %% [markdown]
# ### Exercise: the size formula, with dilation
#
# All five arguments are ints, a dilation of 1 is an ordinary kernel, and the window always fits at least once.


# %%
def output_size(n, k, stride, pad, dilation):
    """The number of outputs along an axis of n cells, with pad zeros on each side."""
    ### BEGIN SOLUTION
    span = (k - 1) * dilation + 1
    return (n + 2 * pad - span) // stride + 1
    ### END SOLUTION


# %%
check(output_size)

# %% [markdown]
# ## Correlation or convolution? (homework)
#
# What layers compute, a mathematician calls **cross-correlation**. A true convolution is
# $y_i = \sum_a x_{i-a}\,w_a$, with a minus sign. Try both on a single dot.

# %%
letter = np.array([[1.0, 1, 1], [1, 0, 0], [1, 1, 0], [1, 0, 0], [1, 0, 0]])
dot = np.pad([[1.0]], [(5, 5), (4, 4)])


def filter_the_dot():
    results = {"filter_2d": filter_2d(dot, letter), "true convolution": ops.convolve2d(dot, letter, "valid")}
    return explore.images({"x": dot, "kernel": np.pad(letter, [(1, 1), (2, 2)]), **results}, size=150)


lesson.predict_dot(filter_the_dot)

# %% [markdown]
# So a true convolution is a correlation with the kernel **flipped** along every axis. Layers do not flip, and we
# follow the custom of calling them convolutions all the same.
#
# ## Full, same, valid (homework)
#
# Three amounts of padding have names. **Valid** has none. **Same** keeps the size at stride 1, with $k - 1$ zeros in
# all; for an even $k$, our layers put the spare at the end. **Full** has $k - 1$ on each side, and so includes every
# window that touches the signal at all. `np.convolve` is a true convolution, so we hand it `w` reversed.

# %%
modes = {mode: filter_1d(np.pad(signal, pad), w) for mode, pad in {"full": 2, "same": 1, "valid": 0}.items()}
print("NumPy agrees:", all(np.array_equal(y, np.convolve(signal, w[::-1], mode)) for mode, y in modes.items()))
explore.column(*(explore.grid(y, f"{mode}: {len(y)} outputs", limit=4) for mode, y in modes.items()))

# %% [markdown]
# Look at the ends. The signal is flat there, yet the filter reports edges: the steps to the zeros that we added.
#
# ### Exercise: a padding that the library lacks
#
# On a map of the world, the left edge continues at the right. Write a filter with **circular padding** along both
# axes. The kernel's sides are odd, may differ, and are no longer than the image's. `y[i, j]` comes from the window
# *centred* on `x[i, j]`. As in `filter_2d`, nothing is flipped.


# %%
def wrapped_filter(x, kernel):
    """y [H, W] from x [H, W], whose opposite edges are joined."""
    ### BEGIN SOLUTION
    down, across = kernel.shape[0] // 2, kernel.shape[1] // 2
    return filter_2d(np.pad(x, [(down, down), (across, across)], mode="wrap"), kernel)
    ### END SOLUTION


# %% points=2
check(wrapped_filter)

# %% [markdown]
# ## Discussion
#
# **1.** Move the cameraman five pixels to the right. What happens to a feature map? Does that still hold at stride 2?
#
# ### BEGIN SOLUTION
# Away from the border it moves five pixels too, because every position uses the same weights. At stride 2 only an even
# shift moves the map, by half as much. After an odd one, the layer keeps the very windows that it skipped before.
# ### END SOLUTION
#
# **2.** Two 3×3 layers follow each other at stride 1. How much of the image does one output see? If every layer has
# $C$ channels in and out, how many weights have the two, against one layer with a window that large?
#
# ### BEGIN SOLUTION
# It sees 5×5. The two have $18C^2$ weights against $25C^2$, and there is room for a ReLU between them.
# ### END SOLUTION
#
# **3.** Why does it not matter to a network whether its layers correlate or convolve? When does it matter?
#
# ### BEGIN SOLUTION
# The weights are learnt, so the other rule would just learn them flipped. It matters when weights move between programs
# with different rules, and when you test against `np.convolve`. A symmetric kernel hides the difference.
# ### END SOLUTION
#
# ## Challenge
#
# In Conway's Game of Life, a cell is alive in the next step if it has three live neighbours, or has two and is alive
# now. Write a step with one call of `wrapped_filter` and some comparisons, and send a glider round the world. Can you
# replace the comparisons with biases, ReLUs and a 1×1 convolution?
#
# ## What to remember
#
# - A filter takes the same weighted sum of every window, through all the channels, and makes one feature map.
# - A layer has $(KH \cdot KW \cdot C + 1) \cdot F$ parameters.
# - An axis gives $\lfloor (n + 2p - k) / s \rfloor + 1$ outputs. Mind the rounding.
# - Layers do not flip the kernel. Lesson 03 gets rid of the loops.
#
# | | eight 3×3 filters on a colour image | kernel |
# |---|---|---|
# | `course` | `layers.Conv2D(8, 3, strides=2, padding=1)`, built on `ops.conv` | `[KH, KW, C, F]` |
# | Keras | `ZeroPadding2D(1)`, then `Conv2D(8, 3, strides=2)`, in `keras.layers` | `[KH, KW, C, F]` |
# | PyTorch | `torch.nn.Conv2d(3, 8, 3, stride=2, padding=1)` | `[F, C, KH, KW]` |

# %%
progress("convolution")

# %% tags=["teacher"]
assert filter_1d(signal, w).tolist() == [0, 4, 4, 0, 0, -3, -3, 0]
assert np.allclose(sum(parts), ops.conv(coffee[None], redness[..., None])[0, :, :, 0])
assert sum(parts)[70:80, 60:70].mean() > 0.05 > -0.3 > sum(parts)[5:8, 65:80].mean()  # saucer, rim
assert y.shape == (98, 148, 4) and sum(values.size for values in layer.params.values()) == 112
assert np.allclose(small[1:33, 1:50], y[2::3, 2::3]) and small.shape == (34, 50, 4)
assert strided(np.vstack([np.ones((5, 6)), np.full(6, 100)]), np.ones((3, 3)), 2).tolist() == [[9, 9], [9, 9]]
assert sorted(fired) == [(1, 1), (1, 13), (4, 10), (7, 7)]
assert np.array_equal(filter_2d(dot, letter)[1:-1, 2:-2], letter[::-1, ::-1])
assert np.array_equal(ops.convolve2d(dot, letter, "valid")[1:-1, 2:-2], letter)
assert all(np.array_equal(y, np.convolve(signal, w[::-1], mode)) for mode, y in modes.items())
assert [len(y) for y in modes.values()] == [12, 10, 8] and modes["same"][[0, -1]].tolist() == [1, -2]

# %% [markdown]
# # 05 · What does pooling keep?
#
# Here is a photograph, shrunk in two ways. Each keeps one number from every 8×8 block of pixels.
#
# You need windows, stride and padding (lesson 02). Pooling's backward pass waits for lesson 06.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to write pooling for any window and stride, to say what each kind
# throws away, and to doubt the slogan that it makes a network shift invariant. The core takes 40 minutes: 3 for the
# photograph, 10 for the numbers and the signal, 13 for the exercise, 4 for the photograph explorer, and 10 for the
# shifts. Take a show of hands on the shift prediction before anyone commits. In the exercise, expect `window.max()`
# with no axis, which mixes the channels, and a window that starts at `i` and not at `i * stride`.

# %%
import numpy as np

from course import data, explore, layers, ops
from course.exercises import check, hint, progress, working
from course.lessons import pooling as lesson

photo = data.photo("camera")[None]
explore.images({"input": photo[0], "max": ops.max_pool(photo, 8).y[0], "average": ops.average_pool(photo, 8)[0]})

# %% [markdown]
# Look at the tripod. In one picture its legs have turned white, and its thin dark struts have all but gone. In the
# other, everything is still there, but faint. Networks shrink their feature maps like this, to save work and to let
# later layers see further. What survives?
#
# ## One number for a window (core)
#
# Pooling slides a window as a convolution does, but has no weights to learn. It reduces the $k$ cells of each window to
# their maximum, their average or their sum:
#
# $$y_i = \operatorname{reduce}\,(x_{is},\ \dots,\ x_{is + k - 1}), \qquad s = \text{stride}$$
#
# The last window must fit, so $n$ inputs give $\lfloor (n - k)/s \rfloor + 1$ outputs. Usually the stride equals $k$,
# and the windows tile the input. Check these three lines by hand. What became of the 9?


# %%
def pool_1d(x, k, stride, reduce):
    return np.array([reduce(x[start : start + k]) for start in range(0, len(x) - k + 1, stride)])


for reduce in (np.max, np.mean, np.sum):
    print(f"{reduce.__name__:>4}:", pool_1d(np.array([1, 5, 3, 3, 0, -4, 9]), 2, 2, reduce))

# %% [markdown]
# No whole window reached it, so it was dropped without a warning.
#
# In an image the window is a square. Click an output to see what it read. Find a setting in which windows overlap, one
# that leaves gaps between them, and one that reads every cell.

# %%
lesson.window_explorer()

# %% [markdown]
# A sum is the average times the window's area, so there are really two kinds. To see how they differ, we give them a
# noisy signal with a spike, a dip and a plateau.

# %%
signal = np.random.default_rng(0).normal(0, 0.1, 128)
signal[20] += 2
signal[52] -= 2
signal[72:96] += 1
pooled = {"max": pool_1d(signal, 8, 8, np.max), "average": pool_1d(signal, 8, 8, np.mean)}
page, ax = explore.figure(width=760)
ax.plot(signal, color=explore.colours.MUTED, linewidth=1, label="signal")
explore.curves({name: y.repeat(8) for name, y in pooled.items()}, xlabel="position", ylabel="value", ax=ax)

# %% [markdown]
# Each output is drawn across its window. The maximum keeps the spike at full height, misses the dip, and rides on top
# of the noise. The average calms the noise, and dilutes spike and dip alike. Both keep the plateau, and neither says
# where in its window the spike was.
#
# After a filter and a ReLU, a large value means "my pattern is here". So max asks **is it anywhere in this window?**
# Average asks **how much of it is there?**
#
# ### Exercise: pool an image
#
# `x` is `[H, W, C]`, windows are `k` by `k`, and `mode` is `"max"`, `"average"` or `"sum"`. There is no padding, and
# windows that do not fit are dropped. Unlike a convolution, pooling treats **each channel alone**, so the result is
# `[OH, OW, C]`. Loops are fine.


# %%
def pool_image(x, k, stride, mode):
    """y [OH, OW, C] for x [H, W, C]."""
    ### BEGIN SOLUTION
    reduce = {"max": np.max, "average": np.mean, "sum": np.sum}[mode]
    tops, lefts = (range(0, n - k + 1, stride) for n in x.shape[:2])
    return np.array([[reduce(x[i : i + k, j : j + k], axis=(0, 1)) for j in lefts] for i in tops])
    ### END SOLUTION


# %%
check(pool_image)

# %% [markdown]
# The explorer runs your function once it passes. Follow the tripod, and then the cat's whiskers, as `k` grows. Then
# tick **negative**, which swaps light and dark before pooling. For which pooling is the result simply the negative of
# what it was?

# %%
lesson.photo_explorer(working(pool_image))

# %% [markdown]
# ## Does pooling ignore a shift? (core)
#
# It is often said that max pooling makes a network *shift invariant*: move the input a little, and the output stays the
# same. Let us test that on real feature maps, the left-hand edges of 100 handwritten digits. We measure a change as the
# length of the difference, divided by the length of the original: 0% means identical. (`ops.max_pool(x, k)` pools a
# batch with stride `k`, and `.y` is its output.)

# %%
digits = np.pad(data.digits().x[:100], ((0, 0), (6, 6), (2, 10), (0, 0)))
edges = np.maximum(digits - np.roll(digits, 1, axis=2), 0)  # the filter [-1, 1], then a ReLU
features = edges[0, :, :, 0]
explore.images({"the first digit": digits[0], "its feature map": features}, size=180)


# %%
def change(before, after):
    return np.linalg.norm(after - before) / np.linalg.norm(before)


def shifted(shift, k):
    return ops.max_pool(np.roll(edges, shift, axis=2), k).y


def shift_curves():
    sizes = {"no pooling": 1, "2×2": 2, "4×4": 4, "8×8": 8, "whole map": len(features)}
    lines = {name: [100 * change(shifted(0, k), shifted(s, k)) for s in range(9)] for name, k in sizes.items()}
    page, ax = explore.figure(width=700, height=320)
    explore.curves(lines, xlabel="shift in pixels", ylabel="change, %", marker="o", ax=ax)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return page


lesson.predict_shift(shift_curves)

# %% [markdown]
# Now move the first map yourself. With 4×4 windows, compare the two pooled pictures at shifts of 1, 2, 3 and 4. At
# which shift is one an exact copy of the other, apart from its place?

# %%
lesson.shift_explorer(features, change)

# %% [markdown]
# A shift by a whole stride gives every window its neighbour's contents. The output then moves by one cell, and is
# otherwise the same. That is called **equivariance**, and a convolution with stride 1 has it for every shift.

# %%
for shift in range(1, 5):
    same = [np.array_equal(shifted(shift, 4), np.roll(shifted(0, 4), cells, axis=2)) for cells in (0, 1)]
    print(f"shift {shift}: a copy of the unmoved output, in place or one cell along? {any(same)}")

# %% [markdown]
# ## The worst shift (homework)
#
# ### Exercise: break the slogan
#
# Return `4 * k` numbers, each 0 or 1. Max pooling with window and stride `k` gives four outputs. **All four** must
# change when the signal moves one step to the right, with `np.roll(x, 1)`, which carries the last cell round to the
# front. `k` is at least 2.


# %%
def fragile_signal(k):
    """x [4 * k], of zeros and ones."""
    ### BEGIN SOLUTION
    x = np.zeros(4 * k)
    x[k - 1 :: 2 * k] = 1
    return x
    ### END SOLUTION


# %%
check(fragile_signal)

# %% [markdown]
# ## At the edge (homework)
#
# Padding lets windows reach the cells that would be dropped. A convolution pads with zeros, so let us try that.


# %%
def pool_with_zeros():
    padded = np.pad(np.full((4, 4), -9.0), 1)
    batch = padded[None, :, :, None]
    results = padded, ops.max_pool(batch, 3, 1).y.squeeze(), ops.average_pool(batch, 3, 1).squeeze()
    return explore.row(*map(explore.grid, results, ["padded input", "max", "average"]))


lesson.predict_corner(pool_with_zeros)

# %% [markdown]
# Our layers treat padding as *absent*: it never wins a maximum, and an average divides by the real cells alone. PyTorch
# counts it in an average, so ours has a switch. Here the first window holds padding, 1 and 2. Is its average 3/2 or
# 3/3?

# %%
ramp = np.arange(1.0, 8).reshape(1, 7, 1)
for counted in (False, True):
    print(f"count_include_pad={counted}:", ops.average_pool(ramp, 3, 2, 1, count_include_pad=counted).ravel().round(2))

# %% [markdown]
# The middle outputs agree, so a test that ignores the edges cannot tell the two apart. Lesson 14 has more such traps.
#
# ### Exercise: the right divisor
#
# Average `x [H, W]` over `k` by `k` windows, with `pad` cells of padding on every side (`pad < k`). Divide each window
# by the number of real cells in it. You may call your `pool_image`.


# %%
def padded_average(x, k, stride, pad):
    """y [OH, OW], where OH = (H + 2 * pad - k) // stride + 1."""
    ### BEGIN SOLUTION
    both = np.dstack([np.pad(x, pad), np.pad(np.ones(x.shape), pad)])
    sums = pool_image(both, k, stride, "sum")
    return sums[:, :, 0] / sums[:, :, 1]
    ### END SOLUTION


# %%
check(padded_average)

# %% [markdown]
# ## Volumes, and pooling everything (homework)
#
# Nothing here depends on having two axes. A scan has depth, and a video has time. In this one a dot crosses eight
# frames, and each window spans 4 frames and 2×2 pixels. Look for the path, and then for its direction. (A layer's
# `predict` is its forward pass, for when no backward pass will follow.)

# %%
video = np.zeros((8, 16, 16))
video[range(8), [13, 8, 4, 2, 2, 4, 8, 13], range(0, 16, 2)] = 1
clips = layers.MaxPooling3D((4, 2, 2)).predict(video[None, ..., None])[0]
explore.column(
    explore.images(video, [f"frame {t}" for t in range(8)]),
    explore.images(clips, ["frames 0 to 3", "frames 4 to 7"], size=130),
)

# %% [markdown]
# Each output shows where the dot has been. Within its four frames, the order is lost.
#
# **Global pooling** is the extreme: one window covers the whole map, so `[N, H, W, C]` becomes `[N, C]` whatever the
# image's size. Many networks end with it.


# %%
def pool_globally(image):
    kinds = layers.GlobalMaxPooling2D(), layers.GlobalAveragePooling2D()
    return [kind.predict(image[None, :, :, None]).item() for kind in kinds]


shuffled = np.random.default_rng(0).permutation(features.ravel()).reshape(features.shape)
maps = {"feature map": features, "shuffled": shuffled}
lesson.predict_shuffle(lambda: explore.table(["", "max", "average"], [[n, *pool_globally(m)] for n, m in maps.items()]))

# %% [markdown]
# ## How far does a cell see? (homework)
#
# The inputs that can affect a cell are its **receptive field**. Take a convolution of width 3, a pooling of 2 with
# stride 2, and another such convolution, and walk back from one output. It reads 3 pooled cells. They read 6 cells of
# the first convolution, and those read 8 inputs. To confirm it, we poke each input and see whether output 0 moves.


# %%
def first_output(x):
    for k, stride in [(3, 1), (2, 2), (3, 1)]:
        x = pool_1d(x, k, stride, np.sum)  # a sum is a convolution whose weights are all 1
    return x[0]


reach = np.array([first_output(poke) for poke in np.eye(12)])
explore.grid(reach, "the effect of each input on output 0")

# %% [markdown]
# Count the cells that are not 0. The middle ones matter most, since more routes lead from them.
#
# Below, the signal enters at the bottom. Click one cell in each layer, going up, and note how the field grows. Then
# untick **pooling**, which puts convolutions in its place.

# %%
lesson.field_explorer()

# %% [markdown]
# ### Exercise: any stack
#
# `stack` lists `(k, stride)` for each layer, from the input onwards. Return the width of one output's receptive field,
# from the first input that it reads to the last. The example above is `[(3, 1), (2, 2), (3, 1)]`.


# %%
def receptive_field(stack):
    """A width in input pixels."""
    ### BEGIN SOLUTION
    width = 1
    for k, stride in reversed(stack):
        width = (width - 1) * stride + k
    return width
    ### END SOLUTION


# %%
check(receptive_field)

# %% [markdown]
# ## Discussion
#
# **1.** Max pooling loses thin dark lines. How can a network that uses it still detect them?
#
# ### BEGIN SOLUTION
# It pools feature maps, not pixels. A filter that answers to dark lines turns them into large positive values, and
# those survive. In the simplest case, the filter is −1, and the minimum of `x` is `-max(-x)`.
# ### END SOLUTION
#
# **2.** Which of the three poolings are convolutions with fixed weights? Give the weights, or show that there are none.
#
# ### BEGIN SOLUTION
# Sum and average are, on each channel alone, with weights of 1 and $1/k^2$. A convolution is linear, and max is not:
# `[1, 0]` and `[0, 1]` each have the maximum 1, and so has their sum.
# ### END SOLUTION
#
# **3.** Does it matter whether a ReLU comes before max pooling or after it? And with average pooling?
#
# ### BEGIN SOLUTION
# Not with max: ReLU never changes which value is larger, so the outputs are equal, and pooling first leaves it less to
# do. With average it matters: `[-2, 2]` gives 1 if the ReLU comes first, and 0 if it comes second.
# ### END SOLUTION
#
# ## Challenge
#
# It is the stride that makes pooling sensitive to shifts. Take the maximum with stride 1, blur the result, and only
# then keep every second cell. How far can you lower the change in `edges` for a shift of one pixel? What do you give
# up?
#
# ## What to remember
#
# - Max keeps whether a feature is present, and average keeps how much of it there is. Both forget where in the window.
# - Each channel is pooled alone, and nothing is learnt.
# - Pooling softens small shifts. Only global pooling is sure to ignore them.
# - At an edge, ask what the padding holds and what the divisor counts.
# - A stride multiplies the reach of every later layer.
#
# | where | call |
# |---|---|
# | this course | `layers.MaxPooling2D(2)`, `AveragePooling2D(2)`, `GlobalAveragePooling2D()`; `ops.sum_pool` |
# | Keras | `keras.layers.MaxPooling2D(2)`, `AveragePooling2D(2)`, `GlobalAveragePooling2D()` |
# | PyTorch | `torch.nn.MaxPool2d(2)`, `AvgPool2d(2)` (which counts padding by default), `AdaptiveAvgPool2d(1)` |

# %%
progress("pooling")

# %% tags=["teacher"]
assert pooled["max"][2] > 1.7 and pooled["max"][6] > 0 and 0.15 < pooled["average"][2] < 0.35
changes = [change(shifted(0, k), shifted(1, k)) for k in (1, 2, 4, 8, 40)]
assert changes == sorted(changes, reverse=True) and changes[1] > 0.55 and changes[-2] > changes[-1] == 0
assert [np.array_equal(shifted(s, 4), np.roll(shifted(0, 4), 1, axis=2)) for s in (1, 2, 3, 4)] == [0, 0, 0, 1]
assert np.allclose(pool_globally(features), pool_globally(shuffled))
assert np.count_nonzero(reach) == 8 == receptive_field([(3, 1), (2, 2), (3, 1)]) and reach[3] == reach.max()
assert np.allclose(padded_average(photo[0, :9, :9, 0], 3, 2, 1), ops.average_pool(photo[:, :9, :9], 3, 2, 1).squeeze())

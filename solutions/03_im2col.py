# %% [markdown]
# # 03 · How does a convolution become one matrix product?
#
# A convolution looks like a nest of loops. Yet the four filtered cats below came out of a single `@`, with no window
# sliding anywhere. You need the dense layer (lesson 01), and channels, stride, padding and the size formula (lesson
# 02).

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to say which pixel any entry of the column matrix holds, and to write
# `im2col`, on which lesson 04 builds the backward pass. The core takes 40 minutes: 6 for the signal, 8 for the row by
# hand and the first explorer, 16 for the exercise, 10 for the photograph, the prediction and the product. Project the
# explorer, point at an entry, and have the class name its pixel before you click. In the exercise, expect
# `np.pad(x, pad)`, which pads the channels too, a corner without its stride, and a `range` that stops one window
# early. Plain loops are a full answer; the race in the homework gives a reason to go further.

# %%
import timeit

import numpy as np

from course import data, explore, ops
from course.exercises import check, hint, progress, working
from course.lessons import im2col as lesson

photo = data.photo("chelsea")[::3, :450:3].astype(float)
lesson.overview(photo)

# %% [markdown]
# Orange is positive and blue negative. The grey matrix holds the photograph's own numbers, copied and rearranged.
# What is the arrangement?
#
# ## Every output is a dot product (core)
#
# Start with a signal and a filter of $k = 3$ weights. Output $i$ multiplies a window by the weights and adds up:
#
# $$y_i = x_i\,w_0 + x_{i+1}\,w_1 + x_{i+2}\,w_2$$
#
# That is a dot product, and every output uses the same $w$. A matrix times a vector is just that: many dot products
# with one vector. So write the windows under one another.


# %%
def im2col_1d(x, k):
    return np.array([x[i : i + k] for i in range(len(x) - k + 1)])


signal, w = np.array([3.0, 1, 4, 1, 5, 9]), np.array([-1.0, 0, 1])
rows = im2col_1d(signal, 3)
explore.column(
    explore.grid(signal, "x"),
    explore.row(
        explore.grid(rows, "cols"), "@", explore.grid(w[:, None], "w"), "=", explore.grid(rows @ w[:, None], "y")
    ),
)

# %% [markdown]
# Check the first output: $-3 + 0 + 4 = 1$. Then follow the 4 along its diagonal. Three windows cover it, so it is
# copied three times.
#
# The work has split in two. First we **gather**: copy numbers into place, with no arithmetic and no weights. Then we
# multiply, with no geometry. The gathering is called **im2col**, "image to columns", because its first users stood each
# window in a column. We keep the name `cols`, but lay each window in a **row**, as a dense layer expects its samples.
#
# ## One row by hand (core)
#
# In an image `[H, W, C]`, a window is a block `[k, k, C]`, and we have to agree how to lay it flat. Two rules do it:
#
# - **Rows** follow the output positions in reading order: across, then down. Output $(i, j)$ gets row $i \cdot OW + j$,
#   where $OH$ and $OW$ are the output's height and width.
# - **Within a row** the order is `kh, kw, c`: the window's pixels in reading order, and all the channels of one pixel
#   before the next pixel. Here `kh` and `kw` count down and across inside the window.
#
# ### Exercise: one row
#
# Take this image, with `k = 2`, stride 1 and no padding. Type out **row 2** of its `cols` (counting from 0) as a list.

# %%
tiny = np.dstack([[[1, 2, 3], [4, 5, 6], [7, 8, 9]], [[10, 20, 30], [40, 50, 60], [70, 80, 90]]])
lesson.channels(tiny)


# %%
def row_by_hand():
    """Row 2 of the column matrix of the image above, as a list of numbers."""
    ### BEGIN SOLUTION
    return [4, 40, 5, 50, 7, 70, 8, 80]
    ### END SOLUTION


# %%
check(row_by_hand)

# %% [markdown]
# Stride and padding only change where a window starts. Both rules, in one line:
#
# $$\text{cols}[\,i \cdot OW + j,\;\; (kh \cdot k + kw) \cdot C + c\,]
# = x[\,i \cdot \text{stride} + kh - \text{pad},\;\; j \cdot \text{stride} + kw - \text{pad},\;\; c\,]$$
#
# Whatever falls outside `x` reads as zero. Try it below, where channel 1 is channel 0 negated.
#
# 1. Choose an entry of `cols`, say which pixel it copies, and click it.
# 2. Click the 6 in channel 0, and then the 1. Why do they have different numbers of copies?
# 3. Which controls change the height of `cols`, and which its width? Find a setting that copies nothing twice.

# %%
lesson.numbers_explorer()

# %% [markdown]
# ### Exercise: im2col for an image
#
# `x` is a float array `[H, W, C]`, and `k`, `stride` and `pad` are ints. Surround the image with `pad` zeros on all
# four sides, and return the `[OH*OW, k*k*C]` matrix that the two rules describe. A window that does not fit is dropped,
# so `OH = (H + 2*pad - k) // stride + 1`, and likewise `OW`. Leave `x` unchanged. Loops are welcome.


# %%
def im2col(x, k, stride, pad):
    """[OH*OW, k*k*C] from x [H, W, C]: a row for each output position, each in kh, kw, c order."""
    ### BEGIN SOLUTION
    padded = np.pad(x, [(pad, pad), (pad, pad), (0, 0)])
    tops = range(0, padded.shape[0] - k + 1, stride)
    lefts = range(0, padded.shape[1] - k + 1, stride)
    return np.array([padded[top : top + k, left : left + k].ravel() for top in tops for left in lefts])
    ### END SOLUTION


# %% points=3
check(im2col)

# %% [markdown]
# ## Unfold a photograph (core)
#
# From here on, `unfold` is your function if it passes, and the course's until then. The photograph is `[100, 150, 3]`.
# With `k = 3`, stride 1 and `pad = 1`, every pixel is the middle of one window, so `cols` is `[15000, 27]`.
#
# Click the cat to see the rows of five neighbouring patches, and click an entry to see its pixel. Find that same number
# again in the row below or above: how many columns has it moved, and why?

# %%
unfold = working(im2col)
lesson.photo_explorer(photo, unfold)

# %% [markdown]
# So much for the rows. A column has one number for each output position, so it can be reshaped into an image.

# %%
cols = np.asarray(unfold(photo, 3, 1, 1))


def show_two_columns():
    first, second = cols[:, 9].reshape(100, 150), cols[:, 15].reshape(100, 150)
    return explore.row(
        explore.picture(first, "column 9"),
        explore.picture(second, "column 15"),
        explore.picture(second - first, "column 15 − column 9", signed=True, limit=0.3),
    )


lesson.predict_column(show_two_columns)

# %% tags=["teacher"]
assert rows.shape == (4, 3) and (rows @ w)[0] == 1 and (rows == 4).sum() == 3
assert np.array_equal(cols[:, 9].reshape(100, 150)[:, 1:], photo[:, :-1, 0])
assert np.array_equal(cols[:, 15].reshape(100, 150)[:, :-1], photo[:, 1:, 0])

# %% [markdown]
# ## One product, many filters (core)
#
# A bank of $F$ filters is a kernel `[k, k, C, F]`. Its first three axes are `kh, kw, c`, the very order of our rows, so
# a plain `reshape` turns each filter into a column of a matrix $W$:
#
# $$\underbrace{y}_{[OH \cdot OW,\; F]} = \underbrace{\text{cols}}_{[OH \cdot OW,\; k k C]}\;
# \underbrace{W}_{[k k C,\; F]} + b$$
#
# This is lesson 01's dense layer. **A convolution is a dense layer whose samples are the windows of an image.** The
# rows of $y$ come in reading order, so a second `reshape` makes them an image with $F$ channels. We leave $b$ at zero.

# %%
kernel = lesson.filter_bank()
W = kernel.reshape(27, 4)
y = (cols @ W).reshape(100, 150, 4)
lesson.filtered(y, f"{list(cols.shape)} @ {list(W.shape)}")

# %% [markdown]
# These are the pictures from the top of the page. The image was unfolded once, and a fifth filter
# would only add a column to $W$.
#
# ## The race, and its price (homework)
#
# The product does exactly as many multiplications as the loops. So is it faster? Here is the definition, one
# multiplication at a time, and first a check that both give the same numbers.


# %%
def conv_in_loops(x, kernel):
    k, _, channels, filters = kernel.shape
    y = np.zeros((x.shape[0] - k + 1, x.shape[1] - k + 1, filters))
    for i, j, f in np.ndindex(y.shape):
        for kh, kw, c in np.ndindex(k, k, channels):
            y[i, j, f] += x[i + kh, j + kw, c] * kernel[kh, kw, c, f]
    return y


eye = photo[24:56, 40:72]
eye_cols = np.asarray(unfold(eye, 3, 1, 0))
print("The two agree:", np.allclose(conv_in_loops(eye, kernel), (eye_cols @ W).reshape(30, 30, 4)))

# %%
runners = {
    "loops": lambda: conv_in_loops(eye, kernel),
    f"{unfold.label}, then @": lambda: unfold(eye, 3, 1, 0) @ W,
    "the compiled ops.im2col, then @": lambda: ops.im2col(eye[None], 3) @ W,
    "@ alone": lambda: eye_cols @ W,
}
best = {name: min(timeit.repeat(run, number=1, repeat=4)) for name, run in runners.items()}
explore.table(
    ["on this machine", "milliseconds", "times as fast"], [(n, 1000 * t, best["loops"] / t) for n, t in best.items()]
)

# %% [markdown]
# In the loops, Python interprets every index and every product. `@` hands them all to BLAS, a library tuned for decades
# to keep a processor busy on this one operation. Compare the last line with the second: how much of that time goes on
# gathering, and how much on arithmetic?
#
# The price is memory. `cols` has $OH \cdot OW \cdot k^2 C$ entries where `x` has $H \cdot W \cdot C$, which is about
# $(k / \text{stride})^2$ times as many.

# %%
settings = [(1, 1), (3, 1), (7, 1), (3, 2), (2, 2)]
sizes = {(k, stride): np.asarray(unfold(photo, k, stride, 0)).nbytes for k, stride in settings}
explore.table(
    ["k", "stride", "megabytes", "times the image", "(k / stride)²"],
    [(k, stride, size / 1e6, size / photo.nbytes, (k / stride) ** 2) for (k, stride), size in sizes.items()],
)

# %% tags=["teacher"]
assert np.allclose(conv_in_loops(eye, kernel), (eye_cols @ W).reshape(30, 30, 4))
assert np.allclose(y, ops.conv(photo[None], kernel, padding=1)[0])
assert all(0.85 < size / photo.nbytes / (k / stride) ** 2 <= 1 for (k, stride), size in sizes.items())

# %% [markdown]
# The measured ratio falls a little short, because fewer windows cover the border. A batch multiplies the bill, so the
# course's own convolution never stores the whole matrix: it works through a few of its rows at a time.
#
# ## The other column order (homework)
#
# PyTorch and most C++ code keep channels first (NCHW): an image is `[C, H, W]` and a kernel `[F, C, KH, KW]`.
# Flattening those gives the order `c, kh, kw`. Their windows really are columns, in a matrix `[C*KH*KW, OH*OW]`, and
# the weights `[F, C*KH*KW]` multiply it from the left. We can make their matrix from ours: split the axes, reorder,
# join again.

# %%
their_cols = cols.reshape(15000, 3, 3, 3).transpose(3, 1, 2, 0).reshape(27, 15000)
their_W = ops.to_oihw(kernel).reshape(4, 27)  # to_oihw reorders a kernel's axes to [F, C, KH, KW]
their_y = (their_W @ their_cols).reshape(4, 100, 150)
print("Their y holds the same numbers as ours:", np.allclose(their_y.transpose(1, 2, 0), y))

# %% [markdown]
# Neither order is the right one. A dot product does not care how its terms are ordered, provided that both factors
# agree. Now a colleague sends you trained weights in their form. We transpose them to fit our `cols`, and try them on
# an image with one channel and on one with three.


# %%
def transpose_and_hope(channels):
    x, ours = photo[:, :, :channels], kernel[:, :, :channels]
    theirs = ops.to_oihw(ours).reshape(4, -1)
    rows = np.asarray(unfold(x, 3, 1, 1))
    got, wanted = rows @ theirs.T, rows @ ours.reshape(-1, 4)
    return lesson.filtered(got.reshape(100, 150, 4), f"C = {channels}: largest error {abs(got - wanted).max():.2f}")


lesson.predict_import(lambda: explore.column(transpose_and_hope(1), transpose_and_hope(3)))

# %% tags=["teacher"]
assert np.allclose(their_y.transpose(1, 2, 0), y)
assert np.array_equal(ops.to_oihw(kernel[:, :, :1]).reshape(4, 9).T, kernel[:, :, :1].reshape(9, 4))
scrambled = (cols @ their_W.T).reshape(y.shape)
assert abs(scrambled - y).max() > 1
assert np.corrcoef(scrambled[:, :, 1].ravel(), y[:, :, 0].ravel())[0, 1] > 0.9

# %% [markdown]
# ### Exercise: repair the weights
#
# Write an importer that is right for any number of channels. `theirs` is `[F, C*k*k]`, each row in `c, kh, kw` order.
# Return our $W$, `[k*k*C, F]`, each column in `kh, kw, c` order. Work out `C` from the shape, and use NumPy alone.


# %%
def import_weights(theirs, k):
    """Our [k*k*C, F] from their [F, C*k*k]."""
    ### BEGIN SOLUTION
    filters = len(theirs)
    return theirs.reshape(filters, -1, k, k).transpose(2, 3, 1, 0).reshape(-1, filters)
    ### END SOLUTION


# %% points=2
check(import_weights)

# %%
imported = working(import_weights)(their_W, 3)
lesson.filtered((cols @ imported).reshape(y.shape), f"imported: largest error {abs(cols @ (imported - W)).max():.2f}")

# %% [markdown]
# ## Windows without weights (deeper)
#
# Once the windows are rows, you can do anything to them. A **median filter** replaces each window by its middle value,
# which no choice of weights can do.
#
# ### Exercise: a filter that the library lacks
#
# Write one with `unfold`: `x` is `[H, W, C]`, the stride is 1 and there is no padding.
# Take each channel's median separately, as `np.median` does, and return `[H-k+1, W-k+1, C]`.


# %%
def median_filter(x, k):
    """The median of each k by k window, channel by channel."""
    ### BEGIN SOLUTION
    height, width, channels = x.shape
    windows = np.reshape(unfold(x, k, 1, 0), (height - k + 1, width - k + 1, k * k, channels))
    return np.median(windows, axis=2)
    ### END SOLUTION


# %% points=2
check(median_filter)

# %% [markdown]
# We turn some pixels white, and try both cures. Look at what becomes of a single speck under each.

# %%
specked = np.where(np.random.default_rng(0).random((100, 150, 1)) < 0.05, 1, photo)
blurred = np.reshape(unfold(specked, 3, 1, 0), (98, 148, 3, 3, 3)).mean(axis=(2, 3))
explore.images({"specked": specked, "3×3 mean": blurred, "3×3 median": working(median_filter)(specked, 3)})

# %% [markdown]
# ## Discussion
#
# **1.** What does `cols` look like for `k = 1`, stride 1 and no padding? What, then, is a 1×1 convolution?
#
# ### BEGIN SOLUTION
# It is `x.reshape(H*W, C)`, and nothing need be copied. A 1×1 convolution is one dense layer applied to each pixel's
# channels: it mixes channels and never neighbours.
# ### END SOLUTION
#
# **2.** You go from 4 filters to 400. What happens to the cost of gathering, and to the cost of the product?
#
# ### BEGIN SOLUTION
# `cols` does not depend on the filters, so gathering costs the same. The product does 100 times the arithmetic. The
# more filters share the copies, the better im2col pays.
# ### END SOLUTION
#
# **3.** A tutorial warns that a network never learns if its kernel is flattened in another order than im2col's. Suppose
# that the weights start at random, and that the same wrong order is used everywhere. Is the warning true?
#
# ### BEGIN SOLUTION
# No. The same shuffle everywhere only renames the weights: the layer can compute the same functions, and random weights
# are as random after a shuffle. It hurts when weights cross to code with the other order, as above, or when the forward
# and backward passes disagree. Lesson 04 runs the experiment.
# ### END SOLUTION
#
# ## Challenge
#
# Write an `im2col` whose Python loops run $k^2$ times, however large the image: fill it by columns. Check it with
# `check(faster, name="im2col")` and enter it in the race. Then try for no loop at all, with
# `np.lib.stride_tricks.sliding_window_view`. Which line of that version makes the copy? `np.shares_memory` can tell
# you.
#
# ## What to remember
#
# - im2col gathers each window into a row. After that, a convolution is a dense layer: `cols @ W + b`.
# - It saves no arithmetic. It buys a fast matrix product with about $(k / \text{stride})^2$ times the memory.
# - The rows and the weights must be flattened in the same order. Test with several channels.
# - A pixel is copied once for each window that covers it. Lesson 04 sends gradients back along those same routes.
#
# | | unfolding a batch | order in a window |
# |---|---|---|
# | `course` | `ops.im2col(x, k, stride, pad)`, in `course/ops/columns.py` | `kh, kw, c` |
# | Keras | `keras.ops.image.extract_patches(x, k, strides=stride)` | `kh, kw, c` |
# | PyTorch | `torch.nn.functional.unfold(x, k, padding=pad, stride=stride)` | `c, kh, kw` |

# %%
progress("im2col")

# %% [markdown]
# # 04 · Where does a convolution's gradient go?
#
# A convolution's backward pass has a fearsome reputation, but you already know both of its halves.
#
# You need the dense layer's backward pass and the rule that branches add (lesson 01), and `im2col` (lesson 03).
# As always, $L$ is the loss, and `dy` is $\partial L / \partial y$.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to derive `db`, `dW` and `dx` from the dense layer, write `col2im`,
# and say why it adds.
#
# The core takes 40 minutes: 10 for the signal and the derivation, 7 for the explorer, 14 for the exercise, 4 for
# the coverage and 5 for the planted bug. Work the signal on the board before you run it, and have the class call out
# a pixel's sum before you click it. In the exercise, expect `=` for `+=`, a crop `pad:-pad` that is empty when `pad` is
# 0, and students who divide by the overlap because they take col2im for an inverse. Some will have read that the
# kernel must be flipped: the last section shows where that comes from.

# %%
import numpy as np

from course import data, explore, ops
from course.exercises import check, hint, progress, working
from course.lessons import conv_backward as lesson

lesson.stamps()

# %% [markdown]
# The gradient that arrives is zero but for four numbers. The one that is sent back holds four copies of the kernel, a
# letter F, and where a copy made of 1s meets one made of 3s, there are 4s. Why?
#
# ## A signal by hand (core)
#
# Take five inputs, three weights and a bias, so that $y_i = x_i\,w_0 + x_{i+1}\,w_1 + x_{i+2}\,w_2 + b$. Let the loss
# be $y_0 + 10\,y_1 + 100\,y_2$. Then `dy` is `[1, 10, 100]`, and each digit of a gradient tells you which output it
# came through. We measure first, by nudging each number in turn.


# %%
def im2col_1d(x, k):
    return np.array([x[i : i + k] for i in range(len(x) - k + 1)])


def conv_1d(x, w, b=0):
    return im2col_1d(x, len(w)) @ w + b


def slopes(loss, values):
    return np.array([(loss(values + nudge) - loss(values)) / 0.001 for nudge in 0.001 * np.eye(len(values))]).round(3)


# %%
x, w, dy = np.array([3.0, 1, 4, 1, 5]), np.array([1.0, 2, 3]), np.array([1.0, 10, 100])
print("dx:", slopes(lambda x: conv_1d(x, w) @ dy, x))
print("dw:", slopes(lambda w: conv_1d(x, w) @ dy, w))
print("db:", slopes(lambda b: conv_1d(x, w, b) @ dy, np.zeros(1)))

# %% [markdown]
# Read the 123. The middle input met weight 3 in output 0, weight 2 in output 1 and weight 1 in output 2, so it gets
# $3 + 20 + 100$. The first input is in one window only. The weights and the bias serve every output, and collect
# from all three. Which inputs does the 413 spell?
#
# ## Two steps forward, two steps back (core)
#
# The forward pass is a gather and then a dense layer:
#
# $$\text{cols} = \text{im2col}(x), \qquad y = \text{cols}\; W + b$$
#
# Go back through them in reverse. The dense layer's samples are the windows, and lesson 01 gives its gradients:
#
# $$db = \sum_{\text{rows}} dy, \qquad dW = \text{cols}^\top\, dy, \qquad d\text{cols} = dy\; W^\top$$
#
# That settles the parameters. What is left is `dcols`, a gradient for every *copy* of a pixel. Nudge a pixel and all
# its copies move with it: they are branches, and branches add. So we **scatter**, adding each entry of `dcols` to the
# pixel that it was copied from. This is **col2im**.


# %%
def col2im_1d(dcols):
    windows, k = dcols.shape
    dx = np.zeros(windows + k - 1)
    for i in range(windows):
        dx[i : i + k] += dcols[i]
    return dx


def backward_1d(x, w, dy, col2im=col2im_1d):
    cols, dcols = im2col_1d(x, len(w)), np.outer(dy, w)
    return col2im(dcols), cols.T @ dy, dy.sum()


# %%
dx, dw, db = backward_1d(x, w, dy)
print("dw:", dw, " db:", db)
placed = np.array([np.pad(row, (i, 2 - i)) for i, row in enumerate(np.outer(dy, w))])
explore.column(explore.grid(placed, "the rows of dcols, each at its window", faded=placed == 0), explore.grid(dx, "dx"))

# %% [markdown]
# Add down the columns, and you have what the nudges measured. With one filter, a row of `dcols` is the kernel times
# one number of `dy`. So **each output stamps the kernel on the window that it read**, and the stamps add up. Those were
# the four letters.
#
# ## Stamps on an image (core)
#
# 1. Click some cells of `dy`, and follow each stamp. Then click the middle of `dx`, and check its sum.
# 2. Switch from `+=` to `=`. Which pixels are still right, and why?
# 3. Keep `=`, and find a stride at which nothing is wrong. What does that tell you about testing?
# 4. Go back to `+=`, and add padding. What becomes of the gradient that lands on it?

# %%
lesson.scatter_explorer()

# %% [markdown]
# ### Exercise: col2im for an image
#
# `cols` is `[OH*OW, k*k*C]`, laid out as in lesson 03: a row for each output position, in reading order, and each row
# in `kh, kw, c` order. `shape` is the `(H, W, C)` of the image before `pad` zeros were put on its four sides, so
# `OH = (H + 2*pad - k) // stride + 1`, and likewise `OW`. Add every entry to the pixel that im2col would have copied
# it from, and return `[H, W, C]`. Entries that belong to the padding are dropped, and a pixel that no window covers
# gets 0. Loops are fine.


# %%
def col2im(cols, shape, k, stride, pad):
    """[H, W, C] from cols [OH*OW, k*k*C]: each pixel gets the sum of the entries that stand for it."""
    ### BEGIN SOLUTION
    height, width, channels = shape
    padded = np.zeros((height + 2 * pad, width + 2 * pad, channels))
    tops, lefts = (range(0, size - k + 1, stride) for size in padded.shape[:2])
    for row, (top, left) in enumerate((top, left) for top in tops for left in lefts):
        padded[top : top + k, left : left + k] += cols[row].reshape(k, k, channels)
    return padded[pad : pad + height, pad : pad + width]
    ### END SOLUTION


# %% points=3
check(col2im)

# %% [markdown]
# ## There and back (core)
#
# From here on, `fold` is your `col2im` if it passes, and the course's until then. `unfold` is lesson 03's `im2col`.


# %%
def unfold(x, k, stride, pad):
    return ops.im2col(x[None], k, stride, pad)


fold = working(col2im)

# %%
face = data.photo("camera")[104:200:4, 176:272:4].astype(float)


def round_trip():
    back = fold(unfold(face, 3, 1, 0), face.shape, 3, 1, 0)
    return lesson.there_and_back(face, back)


lesson.predict_round_trip(round_trip)

# %% [markdown]
# By how many routes can a pixel get its gradient? To count them, we fold a matrix of ones.
# Set `k` to 3 and the stride to 2, and remember the pattern: it returns in lesson 13. Which `k` makes
# the middle uniform again? Which settings leave pixels with no gradient at all?

# %%
lesson.coverage_explorer(fold)

# %% [markdown]
# ## One missing character (core)
#
# Writing `=` for `+=` raises no error, and every shape stays right. We plant that bug in the second of two
# convolutions, $x \to h \to y$, and compare each gradient with the nudges.


# %%
def col2im_assigning(dcols):
    windows, k = dcols.shape
    dx = np.zeros(windows + k - 1)
    for i in range(windows):
        dx[i : i + k] = dcols[i]
    return dx


# %%
signal, w1, w2 = np.array([2.0, 7, 1, 8, 2, 8]), np.array([2.0, 1]), w
h = conv_1d(signal, w1)
dh, dw2, _ = backward_1d(h, w2, dy, col2im_assigning)
_, dw1, _ = backward_1d(signal, w1, dh)
claimed_and_measured = {
    "second layer's dw": (dw2, slopes(lambda w2: conv_1d(h, w2) @ dy, w2)),
    "second layer's dx": (dh, slopes(lambda h: conv_1d(h, w2) @ dy, h)),
    "first layer's dw": (dw1, slopes(lambda w1: conv_1d(conv_1d(signal, w1), w2) @ dy, w1)),
}
rows = [(name, *pair, "right" if np.allclose(*pair) else "WRONG") for name, pair in claimed_and_measured.items()]
lesson.predict_blame(lambda: explore.table(["gradient", "backward says", "nudges say", ""], rows))

# %% [markdown]
# Would you notice this bug from a network's progress alone? Lesson 08 lets you try.
#
# ## The whole backward pass (homework)
#
# With $F$ filters nothing changes but the shapes: $W$ is `[k*k*C, F]`, and `dy` has a row for each position and a
# column for each filter. The product $dy\,W^\top$ then adds up the stamps of all the filters.
#
# ### Exercise: three gradients
#
# `x` is `[H, W, C]`, `kernel` is `[k, k, C, F]` and `dy` is `[OH, OW, F]`. Return `(dx, dkernel, dbias)`, with the
# shapes of `x`, of `kernel` and `[F]`. Use `unfold` and `fold`.


# %%
def conv_gradients(x, kernel, dy, stride, pad):
    """(dx, dkernel, dbias) of a convolution of one image."""
    ### BEGIN SOLUTION
    k, filters = len(kernel), kernel.shape[-1]
    W, dy = kernel.reshape(-1, filters), dy.reshape(-1, filters)
    dW = unfold(x, k, stride, pad).T @ dy
    return fold(dy @ W.T, x.shape, k, stride, pad), dW.reshape(kernel.shape), dy.sum(axis=0)
    ### END SOLUTION


# %% points=3
check(conv_gradients)

# %% [markdown]
# To see what each gradient is made of, let `dy` be a single 1, at the output whose window holds the ear.

# %%
spike = np.zeros((16, 16, 1))
spike[5, 0] = 1
letter = np.pad(lesson.LETTER, 2)[:, :, None, None]
dface, dletter, _ = map(np.asarray, working(conv_gradients)(face, letter, spike, 1, 0))
explore.images({"x": face, "kernel": letter[..., 0], "dy": spike, "dx": dface, "dkernel": dletter[..., 0]}, size=135)

# %% [markdown]
# `dx` is the kernel, stamped on the window. `dkernel` is the window itself. With a full `dy`, it is the sum of all the
# windows, each times its own number of `dy`. A batch adds nothing new: its windows are more rows of `cols`, so
# `dkernel` and `dbias` sum over the images too.
#
# ## Learning a filter (homework)
#
# Now put `dW` to work. Someone has filtered colour noise with a hidden 5×5 filter, and we see only the input and the
# output. (A filter has three channels, so we can draw its weights as red, green and blue.)
# Start from zero weights, and take small steps against the gradient of the mean squared error.
#
# Tutorials warn that a layer never learns if its columns are in the `c, kh, kw` order of lesson 03 while its kernel is
# in ours. To test that, each pass gets a column order of its own.

# %%
noise = np.random.default_rng(0).normal(size=(32, 32, 3))
cols = unfold(noise, 5, 1, 0)
target = cols @ lesson.hidden_filter().ravel()


def learn(forward_order, backward_order):
    W, losses = np.zeros(75), []
    for _ in range(40):
        error = cols[:, forward_order] @ W - target
        losses.append(np.mean(error**2))
        dy = 2 * error / len(error)
        W -= 0.05 * cols[:, backward_order].T @ dy
    return losses, W


# %%
ours = np.arange(75)
other = ours.reshape(5, 5, 3).transpose(2, 0, 1).ravel()
runs = {"our order": learn(ours, ours), "other in both": learn(other, other), "other in forward": learn(other, ours)}
lesson.predict_order(lambda: lesson.learning(runs))

# %% [markdown]
# ## Every gather has its scatter (deeper)
#
# im2col only copies, so it is a product with a matrix $G$ of zeros and ones. As for any matrix, the backward pass
# multiplies by $G^\top$. To see a function's matrix, feed it one 1 at a time.

# %%
gather = np.array([im2col_1d(one, 2).ravel() for one in np.eye(4)]).T
scatter = np.array([col2im_1d(one.reshape(3, 2)) for one in np.eye(6)]).T
explore.row(explore.grid(gather, "im2col: 4 pixels to 6 copies"), explore.grid(scatter, "col2im: 6 copies to 4 pixels"))

# %% [markdown]
# A column with two ones on the left, a pixel copied twice, is a row with two ones on the right, a sum. We call col2im
# the **adjoint** of im2col. Since $(Gx) \cdot m = x \cdot (G^\top m)$, for *any* image $x$ and matrix $m$
#
# $$\sum \text{im2col}(x) \odot m = \sum x \odot \text{col2im}(m)$$
#
# where $\odot$ multiplies entry by entry. That is a test which needs no nudges and no right answer to compare with.

# %%
rng = np.random.default_rng(1)
image, m = rng.normal(size=(7, 9, 2)), rng.normal(size=(20, 18))
sides = (unfold(image, 3, 2, 1) * m).sum(), (image * fold(m, image.shape, 3, 2, 1)).sum()
print("col2im:   {:.10f} and {:.10f}".format(*sides))
line, m = rng.normal(size=9), rng.normal(size=(7, 3))
broken_sides = (im2col_1d(line, 3) * m).sum(), line @ col2im_assigning(m)
print("with '=': {:.10f} and {:.10f}".format(*broken_sides))

# %% [markdown]
# ### Exercise: a padding that the library lacks
#
# `np.pad(x, pad, mode="edge")` repeats the nearest pixel where we have used zeros. That is a gather too. Write its
# backward pass, for an `x` of shape `[H, W]` that is at least 2 by 2, and a `pad` of at least 1.


# %%
def edge_pad_backward(dpadded, pad):
    """dx [H, W], from the gradient [H + 2*pad, W + 2*pad] of np.pad(x, pad, mode="edge")."""
    ### BEGIN SOLUTION
    height, width = dpadded.shape[0] - 2 * pad, dpadded.shape[1] - 2 * pad
    dx = np.zeros((height, width))
    for i, j in np.ndindex(dpadded.shape):
        dx[np.clip(i - pad, 0, height - 1), np.clip(j - pad, 0, width - 1)] += dpadded[i, j]
    return dx
    ### END SOLUTION


# %% points=2
check(edge_pad_backward)

# %% [markdown]
# ## The flipped kernel (deeper)
#
# Many books say that `dx` is a convolution with the kernel flipped. That is the same sum, seen from the pixel. As the
# window moves right, a pixel meets the weights from last to first: $dx_m = dy_{m-2}\,w_2 + dy_{m-1}\,w_1 + dy_m\,w_0$.
# So pad `dy` with zeros, and slide the reversed kernel over it. With a stride, `dy` needs zeros between its entries
# too, while col2im needs no special case.

# %%
print("by col2im:            ", dx)
print("by the flipped kernel:", conv_1d(np.pad(dy, 2), w[::-1]))

# %% [markdown]
# ## Discussion
#
# **1.** What must a convolution keep from its forward pass for `dW`, and what for `dx`?
#
# ### BEGIN SOLUTION
# `dW` needs `cols`, or `x`, which is smaller and can be unfolded again. `dx` needs only the kernel and the shape of
# `x`: the routes do not depend on the pixels. The first figure was made without any image.
# ### END SOLUTION
#
# **2.** Why is col2im told the image's shape? Could it not work that out from the size of `dy`?
#
# ### BEGIN SOLUTION
# The size formula rounds down. With `k = 3` and stride 2, both 5 rows and 6 give two rows of output. The sixth row was
# never read, but `dx` must still have it, filled with zeros.
# ### END SOLUTION
#
# **3.** A network has one convolution, at its very start, with `=` in its col2im. What does that do to its learning?
#
# ### BEGIN SOLUTION
# Nothing. The only wrong gradient is that of the input image, which no step uses. The bug sleeps until someone puts a
# layer with parameters in front.
# ### END SOLUTION
#
# ## Challenge
#
# Learn an image instead of a filter. Blur `face` with a 3×3 mean, and keep only the result. Start from a grey image,
# and step against the `dx` of the mean squared error between its blur and that result. How sharp does it get? What
# goes wrong if you first round the blurred image to 16 shades of grey?
#
# ## What to remember
#
# - A convolution's backward pass is the dense layer's, followed by col2im.
# - Forward gathers, and backward scatters along the same routes. Whatever was copied gets a sum.
# - col2im is the transpose of im2col. It drops the padding's gradient.
# - Test with windows that overlap, and test `dx` as well as the weights.
#
# | | the gradients | col2im |
# |---|---|---|
# | `course` | `layer.backward(dy)`, or `ops.conv_backward(dy, x, kernel)` | `ops.col2im` |
# | Keras | from its back end, such as `tf.GradientTape` | inside the back end |
# | PyTorch | `y.backward(dy)`, then `x.grad` and `conv.weight.grad` | `torch.nn.functional.fold` |

# %%
progress("conv_backward")

# %% tags=["teacher"]
assert dx.tolist() == [1, 12, 123, 230, 300] == slopes(lambda x: conv_1d(x, w) @ dy, x).tolist()
assert dw.tolist() == [413, 141, 514] == slopes(lambda w: conv_1d(x, w) @ dy, w).tolist() and db == 111
assert np.array_equal(placed.sum(axis=0), dx) and np.array_equal(conv_1d(np.pad(dy, 2), w[::-1]), dx)
ratio = (fold(unfold(face, 3, 1, 0), face.shape, 3, 1, 0) / face)[:, :, 0]
assert np.allclose(ratio[2:-2, 2:-2], 9) and np.allclose(ratio[0, :3], [1, 2, 3])
assert np.allclose(dletter[..., 0], face[5:14, :9]) and np.allclose(dface[5:14, :9], letter[..., 0])
assert [row[-1] for row in rows] == ["right", "WRONG", "WRONG"]
(good, learnt), (renamed, scrambled), (mixed, _) = runs.values()
assert good[-1] < good[0] / 100 and np.allclose(learnt, lesson.hidden_filter().ravel(), atol=0.1)
assert np.allclose(good, renamed) and np.allclose(scrambled, learnt[other]) and abs(scrambled - learnt).max() > 0.3
assert min(mixed) < 0.8 * mixed[0] and mixed[-1] > 10 * mixed[0]
assert np.array_equal(scatter, gather.T) and np.isclose(*sides) and not np.isclose(*broken_sides)

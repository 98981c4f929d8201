# %% [markdown]
# # 06 · Who gets the gradient?
#
# Max pooling turns four pixels into one. On the way back, one gradient arrives and four pixels wait for it.
#
# You need the upstream gradient and the rule that branches add (lesson 01), and pooling's window and stride
# (lesson 05). As always, $L$ is the loss, `dy` is $\partial L / \partial y$ and `dx` is $\partial L / \partial x$.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to derive max pooling's backward pass, write it for overlapping
# windows, and say why it records its argmax.
#
# The core takes about 40 minutes: 5 for the window by hand, 10 for the prediction and the routing
# explorer, 15 for the exercise, and 10 for the kink and the erased digit. Project the explorer at stride 1, and have
# the class call out an input's gradient before you click it. Expect three faults in the exercise: `=` for `+=`, a
# winner's place that lacks its window's corner, and `window == window.max()`. The last is the homework's subject, so
# let the checker catch it and leave the reason for later.

# %%
import numpy as np

from course import data, explore, layers
from course.exercises import check, hint, progress, working
from course.lessons import argmax_routing as lesson

digit = data.digits().x[0, :, :, 0].astype(float)
lesson.there_and_back(digit)

# %% [markdown]
# Here the loss is half the sum of the squared outputs, so the gradient that arrives, `dy`, is a solid stroke like `y`.
# The one that is sent back, `dx`, is full of holes, and its dots lie on no regular lattice.
# What decides where each dot lands?
#
# ## One window by hand (core)
#
# Take one window, and let the loss be 10 times its maximum, so that `dy` is 10. A gradient says how fast the loss moves
# when an input is nudged. So nudge each input in turn.

# %%
window = np.array([2.0, 7.0, 6.0, 1.0])
nudges = 0.001 * np.eye(4)
np.array([(10 * (window + nudge).max() - 10 * window.max()) / 0.001 for nudge in nudges]).round(6)

# %% [markdown]
# The 7 gets everything. The 6 comes close and gets nothing, because 6.001 still loses. Near this input, the maximum is
# simply a copy of one cell, the **argmax**, and the slope of a copy is 1:
#
# $$y = x_m, \qquad dx_i = \begin{cases} dy & \text{if } i = m \\ 0 & \text{otherwise} \end{cases}
# \qquad \text{where } m = \operatorname*{argmax}_i x_i$$
#
# So the forward pass writes down who won, and the backward pass delivers each gradient to that address. Here are both
# for a signal, with windows that do not overlap. `argmax` counts from the start of a window, so we add that start.


# %%
def pool_1d(x, k):
    winners = x.reshape(-1, k).argmax(axis=1) + np.arange(0, len(x), k)
    return x[winners], winners


def pool_1d_backward(dy, winners, length):
    dx = np.zeros(length)
    dx[winners] = dy
    return dx


# %%
signal, dy = np.array([2.0, 7, 6, 1, 3, 5]), np.array([10.0, 20, 30])
y, winners = pool_1d(signal, 2)
dx = pool_1d_backward(dy, winners, len(signal))
explore.column(
    explore.row(explore.grid(signal, "x"), "→", explore.grid(y, "y")),
    explore.row(explore.grid(dx, "dx"), "←", explore.grid(dy, "dy")),
)

# %% [markdown]
# Look at the two uses of `winners`. Forward **gathers** with `x[winners]`, and backward **scatters** with
# `dx[winners]`. The routes are the same, and only the direction differs.
#
# ## When windows overlap (core)
#
# With a stride smaller than the window, one cell can win more than once.


# %%
def overlap():
    x, dy = np.array([[1.0, 2, 0], [3, 9, 4], [2, 5, 1]]), np.array([[1.0, 2], [3, 4]])
    layer = layers.MaxPooling2D(2, strides=1)
    y = layer.forward(x[None, :, :, None]).squeeze()
    dx = layer.backward(dy[None, :, :, None]).squeeze()
    return explore.row(*map(explore.grid, [x, y, dy, dx], ["x", "y", "dy", "dx"]))


lesson.predict_overlap(overlap)

# %% [markdown]
# Now follow the routes yourself. The green arrow is the forward pass, and the purple one is the gradient going home.
#
# 1. Click each output, and find its winner.
# 2. Set the stride to 1, and click the 9 in the input. Then click the 5 beside it: why does it get nothing?
# 3. Switch to average pooling, and click the same two cells.

# %%
lesson.routing_explorer()

# %% [markdown]
# Average pooling's routes are fixed by the shapes alone: each cell of a $k \times k$ window gets $1/k^2$ of the
# gradient. Max pooling's routes are chosen by the data, anew for every image. That is why its dots lie on no lattice.
#
# ### Exercise: the backward pass in 2D
#
# Write it for an image and any stride. Windows may overlap, and rows or columns that no window reaches get 0. If cells
# tie, the first in row-major order wins, as with `np.argmax`. You have no record of the winners here, so find them
# again in `x`. Loops are fine.


# %%
def max_pool_backward(x, dy, k, stride):
    """dx [H, W] for x [H, W] and dy [OH, OW], with k by k windows, no padding and no NaN."""
    ### BEGIN SOLUTION
    dx = np.zeros(x.shape)
    for i, j in np.ndindex(dy.shape):
        top, left = i * stride, j * stride
        row, column = divmod(x[top : top + k, left : left + k].argmax(), k)
        dx[top + row, left + column] += dy[i, j]
    return dx
    ### END SOLUTION


# %%
check(max_pool_backward)

# %% [markdown]
# ## When the winner changes (core)
#
# A loser's gradient is 0, but that holds only for small nudges. Below, the loss is $(y - 3)^2 / 2$. Raise the
# runner-up past 5, and watch the arrows and the tangent.

# %%
lesson.kink_explorer()

# %% [markdown]
# The loss never jumps, but its slope does. Such a corner is a **kink**. To its left the gradient gives no warning that
# the cell is about to matter. On the kink itself there is no derivative, and a library has to choose a rule.
#
# ## What the losers were worth (core)
#
# A backward pass with `dy` all ones marks the winners. We use yours if it passes, and the course's until then.

# %%
backward = working(max_pool_backward)
won = np.asarray(backward(digit, np.ones((14, 14)), 2, 2)) > 0
print(f"{won.sum()} of {won.size} pixels won a window.")


# %%
def pool(image):
    return image.reshape(14, 2, 14, 2).max(axis=(1, 3))


def erase_losers():
    erased = digit * won
    print("Largest difference between the outputs:", np.abs(pool(digit) - pool(erased)).max())
    titles = ["digit", "pooled", "winners only", "pooled again"]
    return explore.images([digit, pool(digit), erased, pool(erased)], titles)


lesson.predict_erasing(erase_losers)

# %% [markdown]
# ## A shortcut, and ties (homework)
#
# There is a tempting shortcut that needs no record of the winners: send the gradient to wherever the input equals the
# output. On random numbers it agrees with the argmax. Try it on a real image.


# %%
def enlarge(small):
    return small.repeat(2, axis=0).repeat(2, axis=1)


def route_by_equality(x, dy):
    return (x == enlarge(pool(x))) * enlarge(dy)


lesson.predict_ties(lambda: print("dx sums to", route_by_equality(digit, np.ones((14, 14))).sum()))

# %% [markdown]
# What should the total be? A tie is a kink, but not every answer is as good as another there.
# Raise *every* pixel by the same small amount. The winners
# stay as they are, so there is no kink in that direction, and the slope of the summed outputs must equal the sum of
# `dx`. This is what happens when the bias of a convolution just before the pooling is nudged.

# %%
slope = (pool(digit + 0.001).sum() - pool(digit).sum()) / 0.001
print(f"Measured slope: {slope:.1f}")

# %% [markdown]
# Find the rules that give this total (the first is your `max_pool_backward`, once it passes).
# Click the background, and then the edge of the stroke.

# %%
lesson.ties_explorer(backward)

# %% [markdown]
# ### Exercise: make the gradient vanish
#
# Besides ordinary numbers, a float can hold `np.inf`, `-np.inf` and `np.nan`. The last is **NaN**, "not a number", the
# result of such things as 0/0. Try comparing them in a new cell. Then find a window in which routing by equality passes
# on no gradient at all.


# %%
def window_that_loses_gradient():
    """A 2 by 2 array w for which (w == w.max()) is False everywhere."""
    ### BEGIN SOLUTION
    return np.array([[1.0, np.nan], [3.0, 2.0]])
    ### END SOLUTION


# %%
check(window_that_loses_gradient)

# %% [markdown]
# ### Exercise: a pooling that the library lacks
#
# *Range pooling* outputs each window's maximum minus its minimum, a measure of local contrast. Write its backward
# pass. Ties go to the first cell, for the minimum too. You may call your `max_pool_backward`.


# %%
def range_pool_backward(x, dy, k, stride):
    """dx [H, W], where y[i, j] is the maximum minus the minimum of a k by k window of x."""
    ### BEGIN SOLUTION
    return max_pool_backward(x, dy, k, stride) - max_pool_backward(-x, dy, k, stride)
    ### END SOLUTION


# %%
check(range_pool_backward)

# %% [markdown]
# ## Windows with no honest winner (deeper)
#
# A network whose numbers overflow makes NaN, and a cell that must never win is often set to $-\infty$. Here are three
# such windows side by side, through the library's layer.

# %%
odd = np.array([[1, np.nan, -np.inf, -np.inf, -np.inf, -3], [9, np.nan, -np.inf, -np.inf, -5, -np.inf]])
layer = layers.MaxPooling2D(2)
odd_y = layer.forward(odd[None, :, :, None])
odd_dx = layer.backward(np.ones_like(odd_y))
explore.row(*map(explore.grid, [odd, odd_y.squeeze(), odd_dx.squeeze()], ["x", "y", "dx, for dy = 1"]))

# %% [markdown]
# The first NaN beats even the 9. That is deliberate: a pooling that skipped NaN would hide the fault that made it. A
# window of nothing but $-\infty$ gives its gradient to its first cell. Because the layer records its argmax, each
# window passes on exactly what it received, whatever it holds.
#
# ## Checking the routes (deeper)
#
# `explore.routes` finds the routes of any layer twice: by nudging the inputs of `forward`, and by sending single
# gradients into `backward`. This layer has overlapping windows and the assignment from `pool_1d_backward`. Click the
# cells marked in red to see which routes were lost. The matrix shows all the routes, with a row for each output and a
# column for each input.
#
# Then mend `backward`, and run the cell again. Try `+=` first. If red remains, use a loop, or look up `np.add.at`.


# %%
class OverlappingPool(layers.Layer):
    def forward(self, x):
        windows = np.lib.stride_tricks.sliding_window_view(x.ravel(), 3)
        self.cache.winners = windows.argmax(axis=1) + np.arange(len(windows))
        self.cache.shape = x.shape
        return x.ravel()[self.cache.winners].reshape(1, -1, 1)

    def backward(self, dy):
        dx = np.zeros(self.cache.shape)
        dx[0, self.cache.winners, 0] = dy.ravel()
        return dx


explore.routes(OverlappingPool(), np.array([2.0, 1, 7, 3, 0, 4, 6, 5]).reshape(1, 8, 1))

# %% [markdown]
# ## Discussion
#
# **1.** Three pixels in four get no gradient. Why can the convolution before a max pooling still learn all of its
# weights?
#
# ### BEGIN SOLUTION
# The weights are shared by every position. Each winner was computed with the whole kernel, so its gradient can reach
# every weight. Other images have other winners, too.
# ### END SOLUTION
#
# **2.** `pool_1d_backward` assigns with `dx[winners] = dy`. When is that wrong? Work out what NumPy does for
# `dx[winners] += dy`: why is that no better?
#
# ### BEGIN SOLUTION
# It is wrong when windows overlap and a cell wins twice: the later gradient overwrites the earlier. `+=` with an index
# array does not mend it, because NumPy reads once, adds, and writes once for each repeated index. Use a loop, or
# `np.add.at(dx, winners, dy)`.
# ### END SOLUTION
#
# **3.** Two of the three rules for ties give the right total. What does each have in its favour?
#
# ### BEGIN SOLUTION
# Rewarding the first cell needs one index a window and no second look at the input, but it favours the top left, as the
# lattice on the background shows. Equal shares treat equal cells alike, at the cost of finding and counting the ties.
# Both pass on exactly what came in.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# Give the losers a voice. Replace the maximum with $y = T \log \sum_i e^{x_i / T}$, write it as a layer, and look at
# it with `explore.routes`. What happens to the routes, and to the kink, as $T$ falls towards 0? Which pooling do the
# routes resemble when $T$ is large?
#
# ## What to remember
#
# - Forward gathers from the winners, and backward scatters to them. Losers get 0.
# - A cell that wins several windows collects the sum.
# - Record the argmax. Searching by equality multiplies the gradient at ties, and real images are full of ties.
# - Where the winner changes, the loss has a kink. Lesson 08 has to tell those from bugs.
#
# | where | call |
# |---|---|
# | this course | `layers.MaxPooling2D(2)`, built on `course.ops.max_pool` and `max_pool_backward` |
# | Keras | `keras.layers.MaxPooling2D(2)` |
# | PyTorch | `torch.nn.MaxPool2d(2)`; with `return_indices=True` it also returns the winners |

# %%
progress("argmax_routing")

# %% tags=["teacher"]
assert won.sum() == 196 == round(slope) and dx.tolist() == [0, 10, 20, 0, 0, 30]
assert np.array_equal(pool(digit * won), pool(digit))
assert route_by_equality(digit, np.ones((14, 14))).sum() > 500
noise, upstream = np.random.default_rng(0).normal(size=(28, 28)), np.ones((14, 14))
assert np.array_equal(route_by_equality(noise, upstream), max_pool_backward(noise, upstream, 2, 2))
assert np.isnan(odd_y.flat[0]) and np.flatnonzero(odd_dx).tolist() == [1, 2, 5]

# %% [markdown]
# # 01 · What does a backward pass compute?
#
# A small network has learnt to output 0 for a three and 1 for an eight. We show it a three, and insist that the answer
# is 1. Its **loss** is one number that says how far off it is. Which pixels should change to make that loss smaller?
#
# You need the chain rule, the matrix product `@`, and the arrays of lesson 00.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to say what a gradient predicts, test one by nudging, and derive a
# backward pass from two rules: multiply along a path, and add over paths. Every later lesson uses just these.
#
# The core takes about 40 minutes: 10 for the neuron and its explorer, 4 for branches, 7 for the dense explorer, 11 for
# the exercise, and 8 for the network. Ask which outputs a weight feeds before you click it. Students read `dx`
# as "a small change in x", and "upstream" as "nearer the input": settle both early. In the exercise, expect transposes
# found by trial and error, and a mean over the batch where a sum belongs.

# %%
import numpy as np

from course import explore, layers
from course.exercises import check, hint, progress, working
from course.lessons import backprop as lesson

images, targets = lesson.threes_and_eights()
lesson.two_ways(images, targets)

# %% [markdown]
# More ink lowers the loss where a map is blue, and raises it where it is orange. The blue closes the open side of the
# three. The first map took a run of the network for every pixel. The second is the same, and took one run forwards and
# one backwards. This lesson builds that backward pass.
#
# ## Nudge, and watch the loss (core)
#
# Start with one neuron. It multiplies its input by a **weight**, adds a **bias**, and replaces a negative result by 0,
# which is called **ReLU**. The loss is the squared distance from a target $t$.
#
# $$z = wx + b \qquad y = \max(z, 0) \qquad L = (y - t)^2$$


# %%
def neuron_loss(x=2.0, w=3.0, b=-2.0, t=1.0):
    return (max(w * x + b, 0) - t) ** 2


print(f"{neuron_loss():.3f} becomes {neuron_loss(w=3.001):.3f} when w grows by 0.001")

# %% [markdown]
# The loss moved 12 times as far as $w$. That ratio, for a tiny nudge, is the **gradient** $\partial L / \partial w$. In
# code we call it `dw`: **a `d` before a name means the slope of the loss with respect to it.** Here is a function that
# measures a gradient, one entry at a time. It will judge everything that we derive.


# %%
def by_nudging(loss_of, array):
    array = np.array(array, float)
    gradient = np.zeros(array.shape)
    for index in np.ndindex(array.shape):  # every index of the array in turn
        nudged = array.copy()
        nudged[index] += 1e-6
        gradient[index] = (loss_of(nudged) - loss_of(array)) / 1e-6
    return gradient


by_nudging(lambda xwb: neuron_loss(*xwb), [2, 3, -2]).round(3)  # dx, dw, db

# %% [markdown]
# ## The upstream gradient (core)
#
# A nudge to $w$ moves $z$, which moves $y$, which moves $L$. Each step scales the nudge by its own **local slope**, so
#
# $$\frac{\partial L}{\partial w} = \frac{\partial L}{\partial y} \cdot \frac{\partial y}{\partial z} \cdot
# \frac{\partial z}{\partial w} = 2(y - t) \cdot [z > 0] \cdot x$$
#
# where $[z > 0]$ is 1 or 0. The chains for $x$ and $b$ differ only in their last factor. So start at the loss, and
# work out the shared part once.

# %%
x, w, b, t = 2.0, 3.0, -2.0, 1.0
z = w * x + b  # forward
y = max(z, 0)

dy = 2 * (y - t)  # backward
dz = dy * (z > 0)
dx, dw, db = dz * w, dz * x, dz
dx, dw, db

# %% [markdown]
# These are the numbers that the nudges found. Each step receives the gradient of its output, the **upstream gradient**,
# multiplies it by its local slope, and hands it back. It needs to know nothing else about the network.
#
# Move $w$ until the loss is 0, and watch the sign of `dw` on either side. Then go below 1: where does the gradient die?

# %%
lesson.neuron_explorer()

# %% [markdown]
# ## A value that is used twice (core)
#
# Let $L = 3x + x^2$ at $x = 2$. Now two paths, or **branches**, lead from $x$ to the loss.

# %%
lesson.predict_branches(lambda: print("dx =", by_nudging(lambda x: 3 * x + x**2, 2.0).round(3)))

# %% [markdown]
# ## A dense layer (core)
#
# A **dense** layer is many neurons that read the same inputs: $y_j = \sum_i x_i W_{ij} + b_j$, or `y = x @ W + b`.
# To find any gradient, ask which outputs that number feeds. $W_{ij}$ and $b_j$ feed only $y_j$. But $x_i$ feeds every
# output, so it collects from every branch:
#
# $$dx_i = \sum_j W_{ij} \, dy_j \qquad dW_{ij} = x_i \, dy_j \qquad db_j = dy_j$$


# %%
def dense_backward_one(dy, x, W):
    return W @ dy, np.outer(x, dy), dy


x, W, dy = np.array([1.0, 2, -1]), np.array([[2.0, -1], [1, 3], [-2, 4]]), np.array([10.0, 5])
explore.row(*map(explore.grid, dense_backward_one(dy, x, W), ["dx", "dW", "db"]))

# %% [markdown]
# A gradient always has the shape of the array that it belongs to.
#
# Networks take a **batch** of samples at once, one in each row of `x`. Below, the first row is the sample that we just
# used. To have something to nudge, we make up a loss whose slopes are the numbers in `dy`:
# $L = 10\,y_{00} + 5\,y_{01} + 30\,y_{10} - 20\,y_{11}$. Click an input, a weight and a bias. Which of them feed both
# samples?

# %%
lesson.dense_explorer()

# %% [markdown]
# ### Exercise: the backward pass for a batch
#
# Write the backward pass of `y = x @ W + b` for any number of samples. Loops are fine.


# %%
def dense_backward(dy, x, W):
    """(dx, dW, db) for dy [batch, out], x [batch, in] and W [in, out]. The bias is [out]."""
    ### BEGIN SOLUTION
    return dy @ W.T, x.T @ dy, dy.sum(axis=0)
    ### END SOLUTION


# %% points=2
check(dense_backward)

# %% [markdown]
# If you wrote loops, look at them again. `dx` and `dW` are each one matrix product, of `dy` and the other factor,
# transposed. Lesson 04 builds on that.
#
# ## A whole network (core)
#
# ReLU treats each entry alone, so its backward pass is a mask. At exactly 0 it has a corner, where we choose the slope
# 0. The **mean squared error** (MSE) of $n$ outputs is $\frac{1}{n} \sum (y - t)^2$. A loss has nothing upstream, so it
# makes the first gradient itself: $2(y - t)/n$.


# %%
def relu_backward(dy, x):
    return dy * (x > 0)


def mse(y, target):
    return np.mean((y - target) ** 2), 2 * (y - target) / y.size


# %% [markdown]
# Now chain them: dense, ReLU, dense, MSE. Backward takes the steps in reverse, and each step's `dx` is the next one's
# `dy`. It also needs values that forward worked out. We use your `dense_backward` if it passes, and ours until then.

# %%
back = working(dense_backward)


def both_passes(p, x, target, relu_backward=relu_backward):
    z = x @ p["W1"] + p["b1"]
    h = np.maximum(z, 0)
    loss, dy = mse(h @ p["W2"] + p["b2"], target)

    dh, dW2, db2 = map(np.asarray, back(dy, h, p["W2"]))
    dx, dW1, db1 = map(np.asarray, back(relu_backward(dh, z), x, p["W1"]))
    return loss, {"W1": dW1, "b1": db1, "W2": dW2, "b2": db2}


# %% [markdown]
# The weights and biases are the network's **parameters**. Test their gradients against nudges, on random numbers.
# (`small | {name: a}` is the dictionary `small` with one entry replaced.)

# %%
rng = np.random.default_rng(0)
small = {name: rng.normal(size=shape) for name, shape in {"W1": (3, 4), "b1": 4, "W2": (4, 2), "b2": 2}.items()}
batch = rng.normal(size=(5, 3)), rng.normal(size=(5, 2))
measured = {
    name: by_nudging(lambda a, name=name: both_passes(small | {name: a}, *batch)[0], small[name]) for name in small
}


def compare(grads):
    rows = [[name, round(abs(grads[name] - measured[name]).max(), 3)] for name in grads]
    return explore.table(["gradient of", "largest difference from the nudges"], rows)


compare(both_passes(small, *batch)[1])

# %% [markdown]
# They agree to three decimals. Now break one step.

# %%
lesson.predict_no_mask(lambda: compare(both_passes(small, *batch, relu_backward=lambda dy, x: dy)[1]))

# %% [markdown]
# ## What a gradient is for (homework)
#
# To lower the loss, move every parameter against its gradient $g$, by $-\text{rate} \cdot g$. The loss moves about $g$
# times as far, by $-\text{rate} \cdot g^2$. So all the gradients together promise a fall of
# $\text{rate} \cdot \sum g^2$. Try it on the digits, each of which is one row of 784 pixels.

# %%
start = {"W1": rng.normal(0, 0.01, (784, 16)), "b1": np.full(16, 0.1), "W2": np.full((16, 1), 0.1), "b2": np.zeros(1)}


def step(p, grads, rate):
    return {name: p[name] - rate * grads[name] for name in p}


# %%
def one_step(rates):
    loss, grads = both_passes(start, images, targets)
    promised = loss - rates * sum(np.sum(g**2) for g in grads.values())
    real = [both_passes(step(start, grads, rate), images, targets)[0] for rate in rates]
    return {"real": real, "promised": np.where(promised > 0, promised, np.nan)}


rates = np.linspace(0, 0.18, 25)
lesson.predict_step(lambda: explore.curves(one_step(rates), rates, xlabel="rate", ylabel="loss after one step"))

# %% [markdown]
# Learning is that step, repeated with a fresh gradient each time. Lesson 09 refines it.

# %%
p, history = start, []
for _ in range(100):
    loss, grads = both_passes(p, images, targets)
    p, history = step(p, grads, 0.05), [*history, loss]
explore.curves({"loss": history}, xlabel="step", ylabel="loss on 400 threes and eights")

# %% [markdown]
# ### Exercise: a path round the layer
#
# Deep networks often add a layer's input to its output, which is called a *skip connection*. Derive `dx` for
# `y = x + relu(x @ W)`. As above, ReLU's slope at exactly 0 is 0.


# %%
def skip_backward(dy, x, W):
    """dx, for x and dy [batch, n] and W [n, n]."""
    ### BEGIN SOLUTION
    return dy + relu_backward(dy, x @ W) @ W.T
    ### END SOLUTION


# %%
check(skip_backward)

# %% [markdown]
# ## A layer in ten lines (homework)
#
# `both_passes` had to keep track of which value belongs to which step. A `Layer` does that for itself. `build` runs
# once, on first use, and fills `params`. `forward` leaves what backward will need in `cache`. `backward` fills `grads`,
# and returns `dx`. Every layer in the course has this form. As in Keras, $W$ is called the *kernel*.


# %%
class TwoNeurons(layers.Layer):
    def build(self, input_shape, dtype, rng):
        self.params["kernel"] = rng.normal(size=(input_shape[-1], 2)).round(1)
        self.params["bias"] = np.zeros(2)

    def forward(self, x):
        self.cache.x = x
        return x @ self.params["kernel"] + self.params["bias"]

    def backward(self, dy):
        dx, self.grads["kernel"], self.grads["bias"] = back(dy, self.cache.x, self.params["kernel"])
        return dx


# %% [markdown]
# `explore.routes` takes any layer, and finds which outputs each input feeds, both by nudging and by calling `backward`.
# Its matrix holds all the local slopes, with a row for each output. Click an output, and then an input: the gradient
# returns along the routes that the values took. Then make `backward` return `2 * dx`, and run both cells again.

# %%
explore.routes(TwoNeurons(), np.array([[1.0, 2, -1]]))

# %% [markdown]
# ### Exercise: a layer that the library lacks
#
# A ReLU that is off passes no gradient. *PReLU* leaks instead: $y = x$ where $x > 0$, and $y = \alpha x$ elsewhere,
# which includes 0. Each feature (each column of `x`) has its own $\alpha$, which is learnt and may take any value.
# Write both passes, with `grads["alpha"]`.


# %%
class PReLU(layers.Layer):
    """For x [batch, features]."""

    def build(self, input_shape, dtype, rng):
        self.params["alpha"] = np.full(input_shape[-1], 0.25, dtype)

    def forward(self, x):
        ### BEGIN SOLUTION
        self.cache.x = x
        return np.where(x > 0, x, self.params["alpha"] * x)
        ### END SOLUTION

    def backward(self, dy):
        ### BEGIN SOLUTION
        self.grads["alpha"] = (dy * np.minimum(self.cache.x, 0)).sum(axis=0)
        return np.where(self.cache.x > 0, dy, self.params["alpha"] * dy)
        ### END SOLUTION


# %% points=2
check(PReLU)

# %% [markdown]
# ## Discussion
#
# **1.** We cannot change the pixels of the training images. Why does a layer work out `dx` at all?
#
# ### BEGIN SOLUTION
# Its input is the output of the layer before, so its `dx` is that layer's `dy`. Only the first layer can do without.
# ### END SOLUTION
#
# **2.** A network has a million parameters. What does its gradient cost by nudging, and by a backward pass? What does
# the backward pass need that nudging does not?
#
# ### BEGIN SOLUTION
# Nudging takes a million and one forward passes. Backward does two matrix products for each one of forward's, so both
# passes together cost about three forward passes. It pays in memory: each layer's input is kept until backward has
# used it.
# ### END SOLUTION
#
# **3.** The loss is a mean over the batch. Why is `db` a sum over the batch?
#
# ### BEGIN SOLUTION
# The bias is used once by each sample, and branches add. The mean's $1/n$ is in the `dy` that `mse` made, and reaches
# every gradient from there. A mean in the layer would divide twice.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# Make `both_passes` return `dx` too. Keep the trained parameters `p` fixed, give a three the target 1, and step the
# *image* against its gradient. When the network calls it an eight, would you?
#
# ## What to remember
#
# - A gradient says how fast the loss moves when a number is nudged, and a nudge can always test it.
# - A backward step multiplies the upstream gradient by its local slope. Branches add.
# - A gradient has the shape of its array. Whatever the batch shares collects a sum over the batch.
# - Backward runs in reverse order, on values that forward kept.
#
# | where | layers and loss | backward pass |
# |---|---|---|
# | this course | `layers.Dense(16)`, `layers.ReLU()`, `losses.MeanSquaredError()` | `layer.backward(dy)` |
# | Keras | the same names, under `keras` | inside `fit`; on TensorFlow, `tf.GradientTape` |
# | PyTorch | `nn.Linear(784, 16)`, which stores $W$ transposed; `nn.ReLU()`, `nn.MSELoss()` | `loss.backward()` |

# %%
progress("backprop")

# %% tags=["teacher"]
assert (dx, dw, db) == (18, 12, 6) and np.allclose(by_nudging(lambda v: neuron_loss(*v), [2, 3, -2]), [18, 12, 6])
assert np.isclose(by_nudging(lambda x: 3 * x + x**2, 2.0), 7)
right, unmasked = both_passes(small, *batch)[1], both_passes(small, *batch, lambda dy, x: dy)[1]
assert max(abs(right[name] - measured[name]).max() for name in small) < 1e-4
assert [name for name in small if abs(unmasked[name] - measured[name]).max() > 0.01] == ["W1", "b1"]
real, promised = one_step(rates).values()
assert min(real) < 0.8 * real[0] < real[0] < real[-1] and abs(real[1] - promised[1]) < 0.005
assert images.shape == (400, 784) and history[-1] < history[0] / 4

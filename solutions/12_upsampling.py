# %% [markdown]
# # 12 · Why do sharp kernels ring?
#
# We enlarge a black and white word with a high-quality method, and store it as bytes. What could go wrong?
#
# You need kernels (lesson 02) and, for the homework, the backward pass of a matrix product (lesson 01).

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to write any upsampling as a matrix, to trace overshoot to negative
# weights, and to say why the backward pass is a transpose and not an inverse. The core takes 40 minutes: 4 for the
# speckles, 10 for the weights and the kernel explorer, 5 for the overshoot, 13 for the exercise, and 8 for the
# photograph and the lobes. Have the class work out 17/16 on paper before you run it. In the exercise, expect
# `j / factor`, a kernel that is not cut off at its radius, and a $\pi$ passed to `np.sinc`. Many students believe that
# overshoot is a rounding error; the by-hand sum is the cure.

# %%
import numpy as np

from course import data, explore, layers, ops
from course.exercises import check, hint, progress, working
from course.lessons import upsampling as lesson

small = lesson.word("Ring")
big = ops.upsample(small[None, :, :, None], 8, "lanczos3")[0, :, :, 0]
as_bytes = (255 * big).round().astype(int).astype(np.uint8)
print(f"Input: {small.min():.0f} to {small.max():.0f}. Output: {big.min():.2f} to {big.max():.2f}.")
explore.images({"input": small, "enlarged, on screen": big, "enlarged, as uint8": as_bytes})

# %% [markdown]
# Some outputs are whiter than white, and some blacker than black. The screen clips them, so the middle picture looks
# fine. A byte cannot hold them and wraps round: 256 becomes 0, and −1 becomes 255. The speckles trace halos that
# echo every edge, which is called **ringing**. Pictures are resized on their way into a network, and feature
# maps are enlarged inside one, so let us find where the halos come from.
#
# ## Reading between the pixels (core)
#
# Put input $i$ at position $i$. To invent a value at a position $p$ in between, mix the inputs nearby, each weighted by
# a **kernel** $w$ of its distance:
#
# $$y(p) = \sum_i w(p - i)\, x_i$$
#
# The *nearest* kernel copies the closest input, which makes blocks. The next simplest is a tent, which gives *linear*
# interpolation (*bilinear* on an image). Below, position 1.25 is a quarter of the way from the 20 to the 60, so
# expect $0.75 \cdot 20 + 0.25 \cdot 60$.


# %%
def tent(d):
    return np.maximum(1 - abs(d), 0)


def read_at(x, position, kernel):
    return kernel(position - np.arange(len(x))) @ x


print(read_at(np.array([10, 20, 60, 30]), 1.25, tent))

# %% [markdown]
# The tent's weights are never negative and sum to 1. Such a mix is an average, and an average cannot leave the range
# of its inputs. But straight lines cut the top off every peak, so the picture blurs. To follow a curve, a kernel must
# look further. The *bicubic* kernel is two cubic pieces, with a number $a$ that sets the depth of the outer one.
# Here it reads halfway between the first two white pixels after an edge.


# %%
def cubic(d, a=-0.5):
    d = abs(d)
    inner, outer = (a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d - 1) * (d - 2) ** 2
    return np.where(d < 1, inner, np.where(d < 2, outer, 0))


print("weights, in sixteenths:", 16 * cubic(1.5 - np.arange(4)))
print("output:", read_at(np.array([0, 1, 1, 1]), 1.5, cubic))

# %% [markdown]
# That sum is the whole explanation. The two inner weights come to 18/16, and count on the outer two to take 2/16 away.
# On flat white they do. Here one negative weight falls on black, takes nothing away, and leaves 17/16.
#
# The *Lanczos* kernel of radius $r$ goes further still, with lobes of alternating sign:
#
# $$w(d) = \begin{cases} \operatorname{sinc}(d)\, \operatorname{sinc}(d/r) & |d| < r \\ 0 & \text{otherwise} \end{cases}
# \qquad \operatorname{sinc}(d) = \frac{\sin \pi d}{\pi d}, \quad \operatorname{sinc}(0) = 1$$
#
# Enlarging by a **factor** makes that many outputs for each input. The inputs that an output reads are its **taps**.
# To count them, we enlarge the identity matrix: each of its columns is a signal with a single 1, so row $j$ of the
# result holds the weights of output $j$.

# %%
KERNELS = ["nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"]


def most_taps(kernel, factor):
    return np.count_nonzero(ops.upsample(np.eye(16)[None], factor, kernel)[0], axis=1).max()


def count_taps():
    return explore.table(["factor", *KERNELS], [[f, *(most_taps(k, f) for k in KERNELS)] for f in (2, 3, 8)])


lesson.predict_taps(count_taps)

# %% [markdown]
# Slide the position across the step, with each kernel. Watch for a negative weight that meets a 0, and see what the
# green diamond does at that moment. Can you make bilinear leave the dotted lines?

# %%
lesson.kernel_explorer()

# %% [markdown]
# ## How far does it overshoot? (core)
#
# We measure the highest output above a step from 0 to 1, as a percentage of the step.


# %%
def overshoot(kernel, factor):
    step = np.repeat([0.0, 1.0], 12)
    return round(100 * (ops.upsample(step[None, :, None], factor, kernel).max() - 1), 1)


def measure_overshoot():
    rows = [[f, *(overshoot(k, f) for k in KERNELS)] for f in (2, 4, 8, 32)]
    return explore.table(["factor", *KERNELS], rows, title="overshoot, % of the step")


lesson.predict_overshoot(measure_overshoot)

# %% [markdown]
# ## Upsampling is a matrix (core)
#
# Which positions should the outputs read? A pixel is a square, and input $i$ covers $i - 0.5$ to $i + 0.5$. Cut each
# square into `factor` parts, and read at their centres:
#
# $$p_j = \frac{j + 0.5}{\text{factor}} - 0.5$$
#
# The weights depend on the positions alone, so the whole enlargement is one fixed matrix, $y = Mx$. Here is the
# library's bilinear one, with a row for each output. Check row 1, at position 0.25, against the tent.

# %%
positions = (np.arange(6) + 0.5) / 2 - 0.5
bilinear = ops.upsample(np.eye(3)[None], 2, "bilinear")[0]
explore.row(explore.grid(positions[:, None], "position", limit=np.inf), explore.grid(bilinear, "M"))

# %% [markdown]
# Row 0 reads at −0.25, where the tent gives 0.75 to input 0 and 0.25 to an input −1 that does not exist. We drop that
# weight, and divide the row by what is left. Lanczos needs that division far from the edges too, because its weights
# sum only roughly to 1.
#
# ### Exercise: the Lanczos matrix
#
# Return the `[n * factor, n]` matrix for the Lanczos kernel of a given `radius`. Output $j$ reads at $p_j$. Drop the
# weights of inputs outside the signal, then divide **every** row by its sum. All three arguments are whole numbers,
# from 1 up. `np.sinc` is the sinc above, $\pi$ included.


# %%
def lanczos_matrix(n, factor, radius):
    """M [n * factor, n], such that M @ x enlarges a signal x [n]."""
    ### BEGIN SOLUTION
    position = (np.arange(n * factor) + 0.5) / factor - 0.5
    d = position[:, None] - np.arange(n)
    weights = np.where(abs(d) < radius, np.sinc(d) * np.sinc(d / radius), 0)
    return weights / weights.sum(axis=1, keepdims=True)
    ### END SOLUTION


# %%
check(lanczos_matrix)

# %% [markdown]
# ## A photograph (core)
#
# An image is enlarged one axis at a time: `M @ x` mixes its rows, and `@ M.T` then mixes its columns. The explorer
# uses your matrix for Lanczos, once it passes. We shrink the photograph first, and stretch its contrast until it has
# true black and true white.
#
# Switch from bilinear to `lanczos3`. What gets sharper, and where does red appear? Then click on the grass, and on the
# edge of the coat.

# %%
lanczos = working(lanczos_matrix)
photo = ops.average_pool(data.photo("camera")[None], 4)[0, :, :, 0]
photo = np.clip((photo - 0.12) / 0.68, 0, 1)
lesson.photo_explorer(photo, lanczos)

# %% [markdown]
# Red appears only beside pixels that are already near black or white. A grey edge rings too, but has room to do so.
#
# If negative weights are the cause, why not remove them? Drag Lanczos-3's side lobes to 0, and watch both numbers.

# %%
lesson.lobe_explorer()

# %% [markdown]
# The ringing goes, and fine detail fades with it. An average of samples can never reach a peak that lies between them.
# Rebuilding that peak takes a negative weight, and the same weight overshoots at an edge.
#
# ## Positions, edges and clamping (homework)
#
# Each detail of the exercise prevents a fault. Let us commit two. On the left, a symmetric bump is read at
# `j / factor`, without the half pixels. On the right, a flat signal is read without dividing the rows by their sums.

# %%
j, bump = np.arange(20), np.array([0, 0, 1, 0, 0])
centred = (j + 0.5) / 4 - 0.5
shifted = {"centres": [read_at(bump, p, tent) for p in centred], "j / 4": [read_at(bump, p, tent) for p in j / 4]}
flat = {kernel.__name__: [read_at(np.ones(5), p, kernel) for p in centred] for kernel in (tent, cubic)}
page, (left, right) = explore.figure(2)
explore.curves(shifted, xlabel="output j", ylabel="y", title="a bump in the middle", marker=".", ax=left)
explore.curves(flat, xlabel="output j", ylabel="y", title="all ones, rows not divided", marker=".", ax=right)

# %% [markdown]
# The dashed bump has moved left, as a whole picture would. The flat signal has gained a dark border.
#
# Libraries differ on such details. Ours and Pillow's bicubic use $a = -0.5$ and drop missing inputs. PyTorch's default
# uses $a = -0.75$ and repeats the edge pixel, which we can write out.


# %%
def pytorch_bicubic(n, factor):
    position, sources = (np.arange(n * factor) + 0.5) / factor - 0.5, np.arange(-2, n + 2)
    return cubic(position[:, None] - sources, a=-0.75) @ np.eye(n)[sources.clip(0, n - 1)]


def bicubic_gap():
    theirs = pytorch_bicubic(len(photo), 2)
    return 255 * (theirs @ photo @ theirs.T - ops.upsample(photo[None, :, :, None], 2, "bicubic")[0, :, :, 0])


lesson.predict_bicubic(
    lambda: explore.images({"PyTorch's minus ours, in grey levels": bicubic_gap()}, signed=True, size=360)
)

# %% [markdown]
# The cure for the speckles is to **clamp** just before the cast. Our layers never clamp: a feature map has no white,
# and a clamped output would pass no gradient back.

# %%
clamped = (255 * big.clip(0, 1)).round().astype(np.uint8)
print(f"Clamping changes {np.mean(clamped != as_bytes):.0%} of the bytes.")
explore.images({"wrapped": as_bytes, "clamped": clamped})

# %% [markdown]
# ### Exercise: the worst case
#
# A step is not the worst input. Given the weights of one output, return the pixels, each from 0 to 1, that make
# `weights @ x` as large as it can be.


# %%
def brightest_input(weights):
    """x, with the shape of the 1D array `weights`."""
    ### BEGIN SOLUTION
    return np.where(weights > 0, 1.0, 0.0)
    ### END SOLUTION


# %%
check(brightest_input)

# %%
weights = np.asarray(lanczos(12, 2, 3))[11]
worst = weights @ working(brightest_input)(weights)
print(
    f"Lanczos-3 at factor 2 can reach {worst:.2f} on a signal. A step reaches {1 + overshoot('lanczos3', 2) / 100:.2f}."
)

# %% [markdown]
# ## The backward pass (homework)
#
# Forward, output $j$ gathers $y_j = \sum_i M_{ji} x_i$. Nudge $x_i$, and every output that read it moves by $M_{ji}$
# times the nudge. Their effects on the loss add:
#
# $$dx_i = \sum_j M_{ji}\, dy_j, \qquad \text{that is,} \qquad dx = M^\top dy$$
#
# So backward scatters along the same routes, with the same weights, negative ones included. It has the shape of a
# shrinking, but it does not undo the enlargement. Compare the three lines.

# %%
M, x = np.asarray(lanczos(3, 2, 3)), np.array([1.0, 5.0, 2.0])
dy = M @ x  # the gradient of L = sum(y**2) / 2 is y itself
slopes = [(np.sum((M @ (x + nudge)) ** 2) - np.sum((M @ (x - nudge)) ** 2)) / 4e-6 for nudge in 1e-6 * np.eye(3)]
print("measured slopes:", np.round(slopes, 4))
print("transpose:      ", (M.T @ dy).round(4))
print("inverse:        ", (np.linalg.pinv(M) @ dy).round(4))

# %% [markdown]
# Click an output to see its row of $M$, and an input to see its column. Which of the two sums to 1?

# %%
explore.routes(layers.UpSampling1D(2, "bicubic"), np.array([0.0, 0, 0, 1, 1, 1]).reshape(1, 6, 1))

# %% [markdown]
# ### Exercise: back through both axes
#
# An image `x [H, W]` was enlarged to `y = down @ x @ across.T`, with any two matrices `down [OH, H]` and
# `across [OW, W]`. Return `dx`.


# %%
def enlarge_backward(dy, down, across):
    """dx [H, W] for dy [OH, OW]."""
    ### BEGIN SOLUTION
    return down.T @ dy @ across
    ### END SOLUTION


# %%
check(enlarge_backward)

# %% [markdown]
# ## Which sine waves survive? (deeper)
#
# Sample a sine wave, enlarge the samples, and compare with the true wave at the new positions. The **gain** is how much
# of that wave is in the result. What is left over is false detail, such as the corners of nearest's blocks.


# %%
def response(kernel, frequency):
    y = ops.upsample(np.sin(2 * np.pi * frequency * np.arange(120))[None, :, None], 4, kernel).ravel()[40:-40]
    true = np.sin(2 * np.pi * frequency * ((np.arange(480) + 0.5) / 4 - 0.5))[40:-40]
    gain = y @ true / (true @ true)
    return gain, np.std(y - gain * true) / np.std(true)


frequencies = np.arange(1, 49) / 100
page, axes = explore.figure(2, height=320)
for i, name in enumerate(["gain", "false detail"]):
    lines = {kernel: [response(kernel, f)[i] for f in frequencies] for kernel in KERNELS}
    explore.curves(lines, frequencies, xlabel="cycles per input pixel", ylabel=name, ax=axes[i])
page

# %% [markdown]
# The ideal is a gain of 1 and no false detail, all the way to 0.5, the fastest wave that pixels can hold. Look at how
# long Lanczos-5 stays there. Bilinear's gain sags early, which is blur. Nearest keeps more, but invents the most.
# A perfect step needs waves beyond 0.5, and the more abruptly a kernel cuts those off, the longer it rings.
#
# ## A first checkerboard (deeper)
#
# There is another way to enlarge: put zeros between the pixels, and convolve. With the weights `[0.5, 1, 0.5]`, that is
# the tent again. Here a flat grey image goes through it, and through two kernels with the same sum.

# %%
spaced = np.zeros((13, 13))
spaced[::2, ::2] = 0.5
stamps = [[0.5, 1, 0.5], [0.55, 0.9, 0.55], [0.67, 0.66, 0.67]]
enlarged = {str(w): ops.convolve2d(spaced, np.outer(w, w), "valid") for w in stamps}
explore.images(enlarged, size=180)

# %% [markdown]
# Some outputs read the middle weight, and their neighbours the outer two. Unless those totals agree, the rows of the
# matrix have different sums, and flat grey gains a pattern. Lesson 13 lets a network choose these weights.
#
# ## Discussion
#
# **1.** You must enlarge a map of class numbers (0 sky, 1 road, 2 car), a map of probabilities, and a photograph. Which
# kernel would you use for each?
#
# ### BEGIN SOLUTION
# Nearest for the classes, since any mix invents a road between sky and car. Bilinear for the probabilities: they stay
# between 0 and 1, and still sum to 1. Bicubic or Lanczos for the photograph, clamped before it is stored.
# ### END SOLUTION
#
# **2.** What is the backward pass of nearest upsampling by 2? Which pooling is that?
#
# ### BEGIN SOLUTION
# Each input was copied into a 2×2 block, so it collects the sum of that block of `dy`. That is sum pooling, and not
# average pooling: rows of $M$ sum to 1, but its columns sum to the factor along each axis.
# ### END SOLUTION
#
# **3.** The word overshot by much more than the step did. Why?
#
# ### BEGIN SOLUTION
# A thin stroke has an edge on each side, so both negative lobes fall on the opposite colour, as in `brightest_input`.
# And an image is enlarged twice: the second axis amplifies the overshoot of the first.
# ### END SOLUTION
#
# ## Challenge
#
# Can you have sharpness without halos? Clamp each output to the range of the inputs that surround it, and try the word
# and the sine waves. What is lost? Your method is no longer a matrix: write its backward pass, and test it with
# `course.gradient_check`.
#
# ## What to remember
#
# - Upsampling is $y = Mx$ along each axis, and backward is $dx = M^\top dy$.
# - Negative weights keep detail, and the same weights overshoot at edges.
# - Read at pixel centres, make each row sum to 1, and clamp before you cast to bytes.
# - A method's name does not fix its numbers. Compare libraries on a real image.
#
# | where | call |
# |---|---|
# | this course | `layers.UpSampling2D(2, "lanczos3")`, built on `course.ops.upsample` and `upsample_backward` |
# | Keras | `keras.layers.UpSampling2D(2, interpolation="lanczos3")` |
# | PyTorch | `torch.nn.functional.interpolate(x, scale_factor=2, mode="bicubic", antialias=True)` equals our bicubic |

# %%
progress("upsampling")

# %% tags=["teacher"]
assert big.max() > 1.25 and big.min() < -0.25 and np.mean(clamped != as_bytes) > 0.1
assert read_at(np.array([0, 1, 1, 1]), 1.5, cubic) == 17 / 16 and 1.15 < worst < 1.25
assert all([most_taps(k, f) for k in KERNELS] == [1, 2, 4, 6, 10] for f in (2, 3, 8))
assert [overshoot(k, 4) for k in KERNELS[:3]] == [0, 0, 7.3]
assert 11.5 < overshoot("lanczos3", 32) < 12 < overshoot("lanczos5", 32)
assert np.allclose(lanczos_matrix(12, 3, 5), ops.upsample(np.eye(12)[None], 3, "lanczos5")[0])
assert 0.99 < np.sum(np.sinc(np.arange(-2.5, 3)) * np.sinc(np.arange(-2.5, 3) / 3)) < 0.999
assert np.average(j, weights=shifted["centres"]) == 9.5 > np.average(j, weights=shifted["j / 4"])
assert max(flat["tent"][0], flat["cubic"][0]) < 0.8 and abs(bicubic_gap()[8:-8, 8:-8]).max() > 8
assert np.allclose(slopes, M.T @ dy) and np.allclose(np.linalg.pinv(M) @ dy, x)
gains, false_detail = np.transpose([response(kernel, 0.3) for kernel in KERNELS])
assert gains.argmin() == 1 and false_detail.argmax() == 0 and abs(gains[-1] - 1) < 0.02
assert [np.ptp(image) > 0.1 for image in enlarged.values()] == [False, True, True]

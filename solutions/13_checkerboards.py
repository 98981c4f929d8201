# %% [markdown]
# # 13 · Where do checkerboards come from?
#
# A network can learn its own way to enlarge an image. Here is the usual layer for that, with all of its weights equal.
#
# You need convolution's backward pass (lesson 04), training (lessons 09 and 10) and upsampling (lesson 12).

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to write a transposed convolution, to predict its pattern from the
# kernel's phase sums, and to say what resizing first cures and what it costs.
#
# The core takes about 40 minutes: 7 for the matrix and the stamps, 13 for the exercise, 10 for the overlap and the
# advice on kernel sizes, and 10 for the autoencoders. Ask for a flat setting with `k = 3` and stride 2 before anyone
# finds the tent. In the exercise, expect `=` for `+=`, a flipped kernel, and `y[pad:-pad]`, which is empty when `pad`
# is 0. Many students arrive believing that the layer undoes a convolution, because of its old name, "deconvolution".

# %%
import numpy as np

from course import Sequential, data, explore, layers, losses, ops, optimizers
from course.exercises import check, hint, progress, working
from course.lessons import checkerboards as lesson

small = ops.average_pool(data.photo("camera")[None, 50:210, 150:310], 8)
equal = np.full((3, 3, 1, 1), 0.4)
once = ops.conv_transpose(small, equal, strides=2)
twice = ops.conv_transpose(once, equal, strides=2)
explore.images({"input": small[0], "enlarged once": once[0], "enlarged twice": twice[0]})

# %% [markdown]
# The photograph has no such pattern, and neither has the kernel. Yet the sky has turned to tartan.
#
# ## A convolution, run backwards (core)
#
# A convolution with stride 2 halves a signal. It is linear, so it is a matrix $C$, with the kernel in each row. Its
# backward pass multiplies by $C^\top$, which turns a short signal into a long one. Use that as a *forward* pass, and
# you have a **transposed convolution**.

# %%
w = np.array([1.0, 2, 3])
C = np.array([np.pad(w, (2 * i, 4 - 2 * i)) for i in range(3)])
explore.row(explore.grid(C, "C: 7 cells become 3"), explore.grid(C.T, "its transpose: 3 become 7"), gap=60)

# %% [markdown]
# Read the transpose by columns. Each input **stamps** a copy of the kernel on the output, scaled by its own value. The
# stamps land a stride $s$ apart, and add up where they overlap:
#
# $$y_j = \sum_i x_i\, w_{j - is}, \qquad n \text{ inputs and } k \text{ weights give } (n - 1)s + k \text{ outputs}$$


# %%
def stamp_1d(x, w, stride):
    y = np.zeros((len(x) - 1) * stride + len(w))
    for i, value in enumerate(x):
        y[i * stride : i * stride + len(w)] += value * w
    return y


# %%
x = np.array([1.0, 10, 100])
dx = ops.conv_backward(x[None, :, None], np.zeros((1, 7, 1)), w[:, None, None], strides=2).dx.ravel()
print("stamps:              ", stamp_1d(x, w, 2))
print("a convolution's dx:  ", dx)
print("ones, there and back:", stamp_1d(C @ np.ones(7), w, 2))

# %% [markdown]
# The first two lines agree. The third shows why the old name, *deconvolution*, misleads: the length comes back, and the
# values do not.
#
# ### Exercise: stamp an image
#
# Each `x[i, j]` adds `x[i, j] * kernel` to a canvas, with its top left corner at `(i * stride, j * stride)`. The kernel
# need not be square. A convolution's backward pass throws away the gradient of its padding, so finish by **cropping**
# `pad` cells from all four sides. `pad` may be 0.


# %%
def transposed_conv(x, kernel, stride, pad):
    """y [(H - 1) * stride + KH - 2 * pad, (W - 1) * stride + KW - 2 * pad] for x [H, W] and kernel [KH, KW]."""
    ### BEGIN SOLUTION
    kh, kw = kernel.shape
    height, width = (x.shape[0] - 1) * stride + kh, (x.shape[1] - 1) * stride + kw
    y = np.zeros((height, width))
    for i, j in np.ndindex(x.shape):
        y[i * stride : i * stride + kh, j * stride : j * stride + kw] += x[i, j] * kernel
    return y[pad : height - pad, pad : width - pad]
    ### END SOLUTION


# %%
check(transposed_conv)

# %% [markdown]
# ## Uneven overlap (core)
#
# A pattern that the layer invents is easiest to see on an input that has none.

# %%
stamp = working(transposed_conv)
lesson.predict_overlap(lambda: explore.grid(stamp(np.ones((4, 4)), np.ones((3, 3)), 2, 1), "output, border cropped"))

# %% [markdown]
# Put $x_i = 1$ in the formula. Away from the ends, output $j$ then collects every $s$-th weight, and which ones depends
# only on the remainder $r$ of $j / s$. So the output runs through $s$ **phase sums**, over and over:
#
# $$S_r = w_r + w_{r+s} + w_{r+2s} + \dots$$
#
# A flat input stays flat exactly when they are all equal. With equal weights, find the rule for `k` and `stride` that
# makes them so. Then find a flat setting that breaks your rule.

# %%
lesson.overlap_explorer(stamp)

# %% [markdown]
# The usual advice is to choose a kernel size that the stride divides. Let us try it on real layers.


# %%
def through_new_layer(k):
    layer = layers.Conv2DTranspose(1, k, strides=2)
    return layer.predict(np.ones((1, 10, 10, 1)))[0, 2:-2, 2:-2]


lesson.predict_cure(lambda: explore.images({f"k = {k}": through_new_layer(k) for k in (2, 3, 4)}, signed=True))

# %% [markdown]
# There is another way to enlarge and learn: **resize, then convolve** with stride 1. Nearest upsampling keeps a flat
# image flat. So does a convolution with stride 1, whatever its weights, because every output uses all of them.
#
# ## Two autoencoders (core)
#
# An **autoencoder** is trained to output its own input, so it needs no labels. Its *encoder* squeezes the image into a
# small *code*, here 7×7×4 numbers for 28×28 pixels, and its *decoder* must rebuild the image from that. We make two,
# which differ only in how they enlarge, and have equally many weights.


# %%
def transposed(filters, activation=None):
    return [layers.Conv2DTranspose(filters, 3, 2, "same", activation=activation)]


def resized(filters, activation=None):
    return [layers.UpSampling2D(2), layers.Conv2D(filters, 3, 1, "same", activation=activation)]


def autoencoder(enlarge):
    encoder = [layers.Conv2D(8, 3, 2, "same", activation="relu"), layers.Conv2D(4, 3, 2, "same")]
    model = Sequential([*encoder, *enlarge(8, "relu"), *enlarge(1)], seed=0)
    model.compile(optimizers.Adam(0.01), losses.MeanSquaredError())  # Adam is RMSprop with momentum
    return model


# %% [markdown]
# After each epoch we keep what they make of a few unseen images. One is flat grey, where any pattern is invented.

# %%
clothes = data.fashion().x
train, unseen = clothes[:1600], clothes[-200:]
probes = {"coat": unseen[3], "another": unseen[0], "flat grey": np.full((28, 28, 1), 0.6)}
batch = np.stack(list(probes.values())).astype(np.float32)

# %%
models = {"transposed": autoencoder(transposed), "resized": autoencoder(resized)}
snapshots = {name: [model.predict(batch)] for name, model in models.items()}
for name, model in models.items():
    for _ in range(6):
        model.fit(train, train, verbose=False)
        snapshots[name].append(model.predict(batch))


# %%
def ripple(outputs):
    """The spread in the middle of the flat grey probe, in grey levels out of 255."""
    return 255 * outputs[-1, 8:20, 8:20].std()


def scores():
    rows = [[n, m.evaluate(unseen, unseen).loss, round(ripple(snapshots[n][-1]), 1)] for n, m in models.items()]
    return explore.table(["decoder", "mean squared error", "ripple on grey"], rows)


lesson.predict_loss(scores)

# %% [markdown]
# Step through the epochs, first with the coat and then with flat grey. Does the pattern go, or only fade? Count the
# pixels from one repeat to the next.

# %%
lesson.training_explorer(probes, snapshots)

# %% [markdown]
# The pattern is there before any training, so it comes from the layer and not from the data. Training shrinks it,
# because it costs loss, but leaves a trace. It repeats every 4 pixels: the second layer enlarges the first one's
# pattern, and adds its own. The resizing decoder is flat in the middle at every epoch. Its frame comes from the
# zero padding.
#
# ## Why resizing keeps flat images flat (homework)
#
# A convolution with stride 1 can be written as stamps too, with its kernel reversed (lesson 04). Call that stamp
# $[a, b, c]$. Nearest upsampling by 2 turns an input into two neighbouring copies, which together
# stamp $[a,\ a + b,\ b + c,\ c]$. So resize-then-convolve *is* a transposed convolution, with tied weights. Both
# of its phase sums are $a + b + c$, and no training can pull them apart.

# %%
print("resize, then convolve:", stamp_1d(np.repeat(x, 2), w, 1))
print("one wider stamp:      ", stamp_1d(x, np.array([1, 1 + 2, 2 + 3, 3]), 2))

# %% [markdown]
# ### Exercise: fold the resize into the kernel
#
# Do this for any kernel and factor. Return `v` such that `stamp_1d(x, v, factor)` equals
# `stamp_1d(np.repeat(x, factor), w, 1)` for every `x`. The library has no such function.


# %%
def folded_kernel(w, factor):
    """v, a 1D array, for a 1D kernel w and a whole factor of 1 or more."""
    ### BEGIN SOLUTION
    return sum(np.pad(w, (shift, factor - 1 - shift)) for shift in range(factor))
    ### END SOLUTION


# %%
check(folded_kernel)

# %% [markdown]
# Here are the phase sums of a random kernel at stride 3, before and after folding.

# %%
kernel = np.random.default_rng(0).normal(size=6)
folded = np.asarray(working(folded_kernel)(kernel, 3))
for name, v in [("free", kernel), ("folded", folded)]:
    print(f"{name:>6}:", np.round([v[r::3].sum() for r in range(3)], 3))

# %% [markdown]
# ## What pooling lost (homework)
#
# Can a good enough decoder undo pooling? We give the coat stripes, and make a twin by transposing each 2×2 block. Every
# block keeps its four values, so max pooling cannot tell the two apart.

# %%
striped = probes["coat"][:, :, 0] * np.tile([1, 0.2], 14).astype(np.float32)
twin = striped.reshape(14, 2, 14, 2).transpose(0, 3, 2, 1).reshape(28, 28)
twins = np.stack([striped, twin])[..., None]
codes = ops.max_pool(twins, 2).y
explore.images([*twins, *codes], ["striped", "its twin", "striped, pooled", "twin, pooled"])


# %%
def memorise(images):
    model = Sequential([layers.MaxPooling2D(2), layers.Flatten(), layers.Dense(784), layers.Reshape((28, 28, 1))])
    model.compile(optimizers.SGD(3.0, momentum=0.7), losses.MeanSquaredError())
    return [model.train_step(images, images) for _ in range(60)], model.predict(images)


def learn_twins():
    (stuck, drawn), (free, _) = memorise(twins), memorise(unseen[:2])
    lines = {"the twins": stuck, "two other images": free}
    plot = explore.curves(lines, xlabel="step", ylabel="mean squared error", log="y")
    return explore.column(explore.images(drawn, ["from the striped coat", "from its twin"], size=180), plot)


lesson.predict_twins(learn_twins)

# %% [markdown]
# A decoder can only guess at what the code does not hold. Networks that need exact outlines, such as U-Net, therefore
# carry the encoder's large feature maps across to the decoder, round the pooling.
#
# ## Checkerboards in the gradient (deeper)
#
# Every strided convolution runs a transposed one on its way back, even in a network that never enlarges anything. Here
# is the typical size of the gradient at each pixel, for 3×3 kernels and random `dy`.


# %%
def gradient_size(stride):
    layer = layers.Conv2D(64, 3, stride)
    y = layer.forward(clothes[:500, :15, :15])
    return layer.backward(np.random.default_rng(0).normal(size=y.shape)).std(axis=0)


sizes = {f"stride {stride}": gradient_size(stride) for stride in (1, 2, 3)}
explore.images({name: size / size.max() for name, size in sizes.items()})

# %% [markdown]
# At stride 2, some pixels are read by four windows and others by one, so they get unequal shares of the gradient.
#
# ### Exercise: the backward pass of a backward pass
#
# The forward pass scatters, so this one gathers. For `y = transposed_conv(x, kernel, stride, 0)`, return both
# gradients. Which familiar operation gives `dx`?


# %%
def transposed_conv_backward(dy, x, kernel, stride):
    """(dx, dkernel), with the shapes of x and kernel."""
    ### BEGIN SOLUTION
    (kh, kw), dx, dkernel = kernel.shape, np.zeros(x.shape), np.zeros(kernel.shape)
    for i, j in np.ndindex(x.shape):
        patch = dy[i * stride : i * stride + kh, j * stride : j * stride + kw]
        dx[i, j] = np.sum(patch * kernel)
        dkernel += x[i, j] * patch
    return dx, dkernel
    ### END SOLUTION


# %%
check(transposed_conv_backward)

# %% [markdown]
# ## Discussion
#
# **1.** A generated image has a faint pattern that repeats every 8 pixels. What would you guess about the network?
#
# ### BEGIN SOLUTION
# It enlarges by 8 in all, probably with three transposed convolutions of stride 2. The last makes a period of 2, the
# one before it 4, and the first 8. So the longest period points at the earliest of them.
# ### END SOLUTION
#
# **2.** With `k = 3`, stride 2 and no padding, a convolution turns both 7 and 8 cells into 3. What should its transpose
# make of 3 cells?
#
# ### BEGIN SOLUTION
# Either length is right, so it has to be told. The stamps cover 7 cells, and `output_padding=1` adds the eighth, which
# no window read and which therefore gets only the bias.
# ### END SOLUTION
#
# **3.** Why are the outputs of an autoencoder that is trained on squared error so often blurred?
#
# ### BEGIN SOLUTION
# Many sharp images share one code, as the twins did. The output with the least squared error is their average, and an
# average of edges in different places is a blur.
# ### END SOLUTION
#
# ## Challenge
#
# Have both. Build the transposed decoder with 4×4 kernels, and start each as a folded 3×3 one, so that it begins with
# no pattern and is free to learn. A `kernel_initializer` may be a function `(shape, rng)`. Does the ripple come back?
# Can a penalty on unequal phase sums keep it away, and at what cost in error?
#
# ## What to remember
#
# - A transposed convolution is a convolution's `dx`: each input stamps the kernel. It is no inverse.
# - It makes a pattern when its phase sums differ, through uneven overlap or through uneven weights.
# - Resize-then-convolve ties the weights, so that the sums agree.
# - Test a decoder on a flat image. The loss alone will not show you a checkerboard.
# - No decoder can separate inputs that have the same code.
#
# | where | transposed | resize, then convolve |
# |---|---|---|
# | this course | `layers.Conv2DTranspose(8, 4, 2, "same")` | `layers.UpSampling2D(2)`, `Conv2D` |
# | Keras | `keras.layers.Conv2DTranspose(8, 4, 2, "same")` | `keras.layers.UpSampling2D(2)`, `Conv2D` |
# | PyTorch | `torch.nn.ConvTranspose2d(channels, 8, 4, 2, padding=1)` | `torch.nn.Upsample(scale_factor=2)`, `Conv2d` |

# %%
progress("checkerboards")

# %% tags=["teacher"]
assert np.array_equal(stamp_1d(x, w, 2), dx) and np.array_equal(dx, C.T @ x)
assert np.unique(transposed_conv(np.ones((4, 4)), np.ones((3, 3)), 2, 1)).tolist() == [1, 2, 4]
assert np.allclose(transposed_conv(small[0, :, :, 0], equal[:, :, 0, 0], 2, 0), once[0, :, :, 0], atol=1e-5)
assert all(np.ptp(through_new_layer(k)) > 0.1 for k in (2, 3, 4))
assert len({sum(p.size for p in model.params.values()) for model in models.values()}) == 1
errors = {name: model.evaluate(unseen, unseen).loss for name, model in models.items()}
assert errors["transposed"] < 0.85 * errors["resized"]
assert 0.3 < ripple(snapshots["transposed"][-1]) < ripple(snapshots["transposed"][0]) / 3
assert max(map(ripple, snapshots["resized"])) < 0.01
middle = snapshots["transposed"][-1][-1, 8:20, 8:20]
assert np.allclose(middle[4:], middle[:-4], atol=1e-5) and not np.allclose(middle[2:], middle[:-2], atol=1e-4)
assert np.allclose(stamp_1d(x, w[::-1], 1), np.correlate(x, w, "full"))
assert np.allclose([folded[r::3].sum() for r in range(3)], kernel.sum())

# %% tags=["teacher"]
(stuck, drawn), (free, _) = memorise(twins), memorise(unseen[:2])
assert np.array_equal(*codes) and np.allclose(drawn, twins.mean(axis=0), atol=0.01)
assert np.isclose(stuck[-1], np.mean((striped - twin) ** 2) / 4, rtol=0.01) and free[-1] < stuck[-1] / 100
assert sizes["stride 2"][2:-2:2, 2:-2:2].mean() > 1.5 * sizes["stride 2"][1::2, 1::2].mean()

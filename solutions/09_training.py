# %% [markdown]
# # 09 · What makes the loss go down?
#
# You can compute a gradient, and you can check it. Now use a few hundred of them to make a network read.
#
# You need a layer's `params` and `grads` (lesson 01), convolution and pooling (02 and 05), and softmax cross-entropy
# and `Sequential` (07).

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to write a training loop from memory, and to say what goes wrong if
# any of its lines is left out.
#
# The core takes about 40 minutes: 5 for the single step, 10 for normalising, batches and the prediction, 5 for the
# valley, 12 for the exercise, and 8 for `fit` and the inspector. Make the valley a contest for the lowest final loss.
# Expect three faults in the exercise: `p = p - ...`, which changes nothing in the model; a velocity made inside a loop;
# and a lost last batch. Running a `fit` cell twice goes on from the trained weights unless the model is made anew.

# %%
import tempfile
from pathlib import Path

import numpy as np

import course
from course import data, explore, layers, losses, optimizers
from course.exercises import check, hint, progress, working
from course.lessons import training as lesson

digits = data.digits()
lesson.templates(digits)

# %% [markdown]
# These are the weights of one dense layer, drawn as an image for each class. Ink on orange counts for the digit, and
# ink on blue against it; each row has its own colour scale. They start as noise, and nobody drew the shapes.
# What put them there?
#
# ## One step downhill (core)
#
# Move the weights $w$ by a small $\Delta w$, and the loss changes by about $g \cdot \Delta w$, where $g$ is the
# gradient. Choose $\Delta w = -\eta g$, with a small positive **learning rate** $\eta$:
#
# $$L(w - \eta g) \approx L(w) - \eta \, \lVert g \rVert^2$$
#
# A sum of squares cannot be negative, so the loss falls. That is the whole promise of **gradient descent**. Test it.

# %%
loss = losses.SoftmaxCrossEntropy()


def dense_network():
    return course.Sequential([layers.Flatten(), layers.Dense(64, activation="relu"), layers.Dense(10)])


def step(model, x, y, rate):
    value, dy = loss(model.forward(x), y)
    model.backward(dy)
    for key, p in model.params.items():
        p -= rate * model.grads[key]  # in place: p is the layer's own array
    return value


# %%
def fall(rate):
    model, x, y = dense_network(), digits.x[:32], digits.y[:32]
    before = step(model, x, y, rate)
    promised = rate * sum((g**2).sum() for g in model.grads.values())
    return rate, promised, before - loss(model.forward(x), y)[0]


explore.table(["rate", "promised fall", "measured fall"], [fall(rate) for rate in (0.001, 0.01, 0.1, 1, 10)])

# %% [markdown]
# The promise holds for small steps only, and the largest step *raises* the loss. So we need many small ones.
#
# ## Split, then normalise (core)
#
# Hold some digits back, to test the network on images that it has never seen. They are the **validation** set.
# `data.split` picks them at random, with the same share of every class.
#
# A dense layer's gradient is $x^\top dy$, so it grows with the inputs, and a rate that suits pixels of one size is
# wrong for another. Give them mean 0 and standard deviation 1. Measure both on the training images alone.

# %%
train, held = data.split(digits, 1000)
mean, deviation = train.x.mean(), train.x.std()
x, y = (train.x - mean) / deviation, train.y
x_val, y_val = (held.x - mean) / deviation, held.y
print(f"{len(x)} training digits, whose pixels had mean {mean:.2f} and deviation {deviation:.2f}")

# %% [markdown]
# ## Batches (core)
#
# The loss that we care about is the mean over all the digits, so its gradient is the mean of theirs. A random **batch**
# of 32 estimates that mean at a small part of the cost. Stepping on such estimates is **stochastic gradient descent**
# (SGD), and one pass over the data is an **epoch**.


# %%
def one_epoch(model, x, y, order):
    batches = [order[start : start + 32] for start in range(0, len(x), 32)]
    return [step(model, x[batch], y[batch], rate=0.05) for batch in batches]


def accuracy(model, x, y):
    return (model.predict(x).argmax(axis=1) == y).mean()


# %%
shuffled = np.random.default_rng(0).permutation(len(x))
plain, raw = dense_network(), dense_network()
plain_losses = one_epoch(plain, x, y, shuffled)
one_epoch(raw, 255 * train.x, y, shuffled)
print(f"Normalised pixels:    {accuracy(plain, x_val, y_val):.1%}")
print(f"Pixels from 0 to 255: {accuracy(raw, 255 * held.x, y_val):.1%}")

# %% [markdown]
# One epoch is enough to read most digits, and forgetting to normalise is enough to ruin it. Now leave out the shuffle.


# %%
def sorted_epoch():
    model = dense_network()
    lines = {"shuffled": plain_losses, "sorted": one_epoch(model, x, y, np.argsort(y, kind="stable"))}
    print(f"Validation accuracy after the sorted epoch: {accuracy(model, x_val, y_val):.1%}")
    return explore.curves(lines, xlabel="step", ylabel="loss of the batch")


lesson.predict_sorted(sorted_epoch)

# %% [markdown]
# ## Momentum (core)
#
# A loss is often steep in some directions and nearly flat in others, like the valley $L = (a^2 + 25 b^2)/2$. The steep
# direction limits the rate, and the flat one then takes for ever. So keep a **velocity**, a fading sum of gradients:
#
# $$v \leftarrow \mu v + g, \qquad w \leftarrow w - \eta v$$
#
# Gradients that agree pile up, to $g (1 + \mu + \mu^2 + \dots) = g / (1 - \mu)$. Those that alternate mostly cancel.


# %%
def descend(rate, momentum):
    path, v = [np.array([-10.0, 2.0])], np.zeros(2)
    for _ in range(40):
        v = momentum * v + np.array([1, 25]) * path[-1]
        path.append(path[-1] - rate * v)
    return np.array(path)


lesson.valley_explorer(descend)

# %% [markdown]
# 1. With no momentum, raise the rate until the path zigzags, and then until it escapes.
# 2. Go back to a rate of 0.02, and raise the momentum instead. Can there be too much?
#
# ### Exercise: the whole loop
#
# Put it together. Each epoch takes its order from one call of `rng.permutation(len(x))`, and keeps its last batch even
# if that is short. Each parameter has a velocity, which starts at 0 and lasts through all the epochs. Use the model's
# `forward`, `backward`, `params` and `grads`; `params` may be empty until the first `forward`.


# %%
def train_loop(model, loss, x, y, epochs, batch_size, rate, momentum, rng):
    """Train the model in place. Return a list with the loss of every batch, as it was before that batch's update."""
    ### BEGIN SOLUTION
    velocity, values = {}, []
    for _ in range(epochs):
        order = rng.permutation(len(x))
        for start in range(0, len(x), batch_size):
            batch = order[start : start + batch_size]
            value, dy = loss(model.forward(x[batch]), y[batch])
            model.backward(dy)
            for key, p in model.params.items():
                velocity[key] = momentum * velocity.get(key, 0) + model.grads[key]
                p -= rate * velocity[key]
            values.append(value)
    return values
    ### END SOLUTION


# %%
check(train_loop)

# %% [markdown]
# Try it on the digits, with a timid rate. How many steps does each run need to bring the loss down to 1?

# %%
loop = working(train_loop)
runs = {
    f"momentum {momentum}": loop(dense_network(), loss, x, y, 2, 32, 0.002, momentum, np.random.default_rng(0))
    for momentum in (0, 0.9)
}
explore.curves(runs, xlabel="step", ylabel="loss of the batch", title=loop.label)

# %% [markdown]
# ## A convolutional network (core)
#
# The loop never asks what the layers are, so give it convolutions. Before you run the cell, work out the first layer's
# output shape and its number of parameters.


# %%
def conv_network():
    first = [layers.Conv2D(8, 5, activation="relu"), layers.MaxPooling2D(2)]
    second = [layers.Conv2D(16, 3, activation="relu"), layers.MaxPooling2D(2)]
    return course.Sequential([*first, *second, layers.Flatten(), layers.Dense(10)])


conv_network().summary((None, 28, 28, 1))

# %% [markdown]
# `fit` is the loop that you wrote, with a record of the run. The **optimizer** holds the rate and the velocities.
# On the left of the chart, the pale line is each batch's loss, and the bold one a running average of it.


# %%
def fitted(model, x, **options):
    model.compile(optimizers.SGD(0.02, momentum=0.9), loss)
    model.fit(x, y, epochs=3, batch_size=32, verbose=False, **options)
    return model


cnn = fitted(conv_network(), x, validation_data=(x_val, y_val), callbacks=[explore.LiveCurves()])
print(f"Validation accuracy: {accuracy(cnn, x_val, y_val):.1%}")

# %% [markdown]
# The first loss is above $\ln 10$, because these starting weights give scores that are not small. Lesson 10 is about
# that choice. Validation leads in the first epoch because it is measured at the end, while the training accuracy is
# a mean over the whole epoch, bad start included.
#
# Look inside. In the first layer, find a filter that answers to strokes of one direction, and check it on another
# image. Then go up through the layers: where does the digit stop being recognisable?

# %%
explore.inspector(cnn, x_val, y_val, digits.classes)

# %% [markdown]
# ## What it gets wrong (homework)
#
# One number hides a lot. These are the validation digits whose true label got the lowest probability. Which would you
# have misread too?

# %%
scores = cnn.predict(x_val)
worst = np.argsort(course.ops.softmax(scores)[np.arange(len(y_val)), y_val])[:16]
explore.images(held.x[worst], [f"{y_val[i]} → {scores[i].argmax()}" for i in worst], title="label → guess")

# %% [markdown]
# ### Exercise: a table that the library lacks
#
# A *confusion matrix* counts every kind of error. The guess is the class with the highest score, or the first of them
# in a tie.


# %%
def confusion_matrix(labels, scores):
    """For labels [N] and scores [N, K], counts [K, K]: entry [i, j] is how often a true i was guessed to be j."""
    ### BEGIN SOLUTION
    classes = scores.shape[1]
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (labels, scores.argmax(axis=1)), 1)
    return counts
    ### END SOLUTION


# %%
check(confusion_matrix)

# %% [markdown]
# The diagonal holds the right answers. Which digit is missed most often? Is a 9 taken for an 8 as often as the reverse?

# %%
counts = np.asarray(working(confusion_matrix)(y_val, scores))
lesson.confusion_grid(counts)

# %% [markdown]
# ## What convolution assumes (homework)
#
# Choose one random order for the 784 pixels, and put every image in that order. No information is lost.

# %%
places = np.random.default_rng(0).permutation(784)


def scramble(images):
    return images.reshape(-1, 784)[:, places].reshape(images.shape)


explore.images([*train.x[:4], *scramble(train.x[:4])], [*y[:4], *y[:4]])


# %%
def on_scrambled(network):
    return accuracy(fitted(network(), scramble(x)), scramble(x_val), y_val)


def contest():
    dense = ["dense", accuracy(fitted(dense_network(), x), x_val, y_val), on_scrambled(dense_network)]
    conv = ["convolutional", accuracy(cnn, x_val, y_val), on_scrambled(conv_network)]
    return explore.table(["validation accuracy", "real digits", "scrambled"], [dense, conv])


lesson.predict_scrambled(contest)

# %% [markdown]
# ## Saving and loading (homework)
#
# A saved model holds its layers and weights. It does not hold the optimizer, nor the `mean` and `deviation` that its
# inputs were normalised with. Forget those and nothing complains: the answers just get worse.

# %%
with tempfile.TemporaryDirectory() as folder:
    cnn.save(Path(folder) / "digits.safetensors")
    loaded = course.load(Path(folder) / "digits.safetensors")

print("The same scores, bit for bit:", np.array_equal(loaded.predict(x_val), scores))
for name, images in {"normalised": x_val, "not normalised": held.x}.items():
    print(f"Loss on {name} digits: {loss(loaded.predict(images), y_val)[0]:.2f}")

# %% [markdown]
# ### Exercise: normalise colour images
#
# Give each channel a mean and a deviation of its own (as `np.std` computes it), measured on `train` and applied to both
# sets. A channel that is constant in `train` has its mean subtracted, and is not divided.


# %%
def normalise_channels(train, other):
    """The pair (train, other), normalised. Both are [N, H, W, C], and their N may differ."""
    ### BEGIN SOLUTION
    centre, spread = train.mean(axis=(0, 1, 2)), train.std(axis=(0, 1, 2))
    spread = np.where(spread == 0, 1, spread)
    return (train - centre) / spread, (other - centre) / spread
    ### END SOLUTION


# %%
check(normalise_channels)

# %% [markdown]
# ## Discussion
#
# **1.** Each step lowers the loss of its batch, if the rate is small. Why does the curve still go up so often?
#
# ### BEGIN SOLUTION
# Each point is measured on a new batch, which may be harder than the last. And a step that helps one batch need not
# help the others. Only the trend means anything.
# ### END SOLUTION
#
# **2.** You raise the momentum from 0.9 to 0.99. What should you do to the rate?
#
# ### BEGIN SOLUTION
# Divide it by about 10. A steady gradient moves the weights by $\eta g / (1 - \mu)$ a step, which has just grown from
# $10 \eta g$ to $100 \eta g$.
# ### END SOLUTION
#
# **3.** Why did the weights in the first picture come to look like digits? Use $dW = x^\top dy$, and lesson 07's $dy$.
#
# ### BEGIN SOLUTION
# For one image, $dy$ is the probabilities minus 1 at the label. So a step adds a little of the image to its own class's
# weights, and subtracts it from the others, most from the class that it was mistaken for. The weights are their
# starting noise plus a weighted sum of training images.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# How well can you read the validation digits with at most 2,000 parameters and five epochs? Use `summary` to see where
# the parameters go. Try a rate that falls as training goes on: `optimizers.cosine_decay` makes one.
#
# ## What to remember
#
# - A step against the gradient lowers the loss by about $\eta \lVert g \rVert^2$, if it is small.
# - Split and normalise once. Shuffle every epoch. For each batch: forward, loss, backward, update.
# - Momentum speeds up the directions in which gradients agree.
# - Judge a network on held-out images, and look at the ones that it gets wrong.
#
# | where | call |
# |---|---|
# | this course | `data.Normalizer(x)`; `model.compile(optimizers.SGD(0.02, momentum=0.9), loss)`; `model.fit(x, y)` |
# | Keras | `model.compile(keras.optimizers.SGD(0.02, momentum=0.9), loss)`; `model.fit(x, y)` |
# | PyTorch | your own loop: `optimizer.zero_grad()`, `loss(model(x), y).backward()`, `optimizer.step()` |

# %%
progress("training")

# %% tags=["teacher"]
assert abs(fall(0.001)[2] / fall(0.001)[1] - 1) < 0.05 and fall(10)[2] < 0
assert accuracy(plain, x_val, y_val) > 0.8 and accuracy(raw, 255 * held.x, y_val) < 0.4
in_order = dense_network()
sorted_losses = one_epoch(in_order, x, y, np.argsort(y, kind="stable"))
assert np.median(sorted_losses) < np.median(plain_losses) / 2
assert accuracy(in_order, x_val, y_val) < 0.6
assert np.abs(descend(0.02, 0.75)[-1]).max() < np.abs(descend(0.02, 0)[-1]).max() / 10
assert np.abs(descend(0.085, 0)[-1]).max() > 10
assert np.mean(runs["momentum 0.9"][-50:]) < 0.7 * np.mean(runs["momentum 0"][-50:])
dense_real, cnn_real = accuracy(fitted(dense_network(), x), x_val, y_val), accuracy(cnn, x_val, y_val)
assert cnn_real > max(dense_real, 0.92) and abs(on_scrambled(dense_network) - dense_real) < 0.04
assert on_scrambled(conv_network) < min(cnn_real - 0.06, dense_real)
assert cnn.history.batch_loss[0] > np.log(10) and cnn.history.val_accuracy[0] > cnn.history.accuracy[0] + 0.05
assert np.array_equal(loaded.predict(x_val), scores)
assert loss(loaded.predict(held.x), y_val)[0] > 1.5 * loss(scores, y_val)[0]

# %% [markdown]
# # 11 · Why is it worse on new images?
#
# Training lowers the loss on the images that you have. What you want is a low loss on the ones that you have not seen.
#
# You need `fit` and the validation set (lesson 09), and global average pooling (lesson 05). We train with Adam
# (lesson 10): momentum, with each gradient divided by its own recent size.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to recognise overfitting, to say what each remedy does, and to distrust
# a score until they know how the data was split.
#
# The core takes about 40 minutes: 8 for the curves and the random labels, 10 for early stopping and its exercise, 14
# for the three remedies, and 8 for the two bad splits. Students expect the remedies to raise the accuracy a lot. Here
# they mainly lower the loss, so spend time on the table's standard error. In the exercise, expect comparisons with the
# previous epoch instead of the best one, and an `argmin` that looks into the future.

# %%
import numpy as np

import course
from course import callbacks, data, explore, layers, losses, optimizers
from course.exercises import check, hint, progress, working
from course.lessons import generalisation as lesson

rest, test = data.split(data.fashion(), 2000)
rest, val = data.split(rest, 500)
spare, train = data.split(rest, 300)
explore.images(train.x[:8], [train.classes[label] for label in train.y[:8]])

# %% [markdown]
# These are from Fashion-MNIST. We train on only 300, so that the trouble comes quickly. The **validation** images guide
# our choices, and the **test** images judge the result. The pixels lie between 0 and 1, which is near enough
# normalised.

# %%
loss = losses.SoftmaxCrossEntropy()


def trained(x, y, epochs=40, decay=0, extra=(), **options):
    features = [layers.Conv2D(8, 5, strides=2, activation="relu"), layers.MaxPooling2D(2), layers.Flatten()]
    model = course.Sequential([*features, layers.Dense(256, activation="relu"), *extra, layers.Dense(10)])
    model.compile(optimizers.Adam(0.003, weight_decay=decay), loss)
    model.fit(x, y, epochs, verbose=False, **options)
    return model


plain = trained(train.x, train.y, validation_data=val, callbacks=[explore.LiveCurves()])

# %% [markdown]
# The training loss goes to 0, while the validation loss turns round and climbs. This is **overfitting**. What is the
# network learning, in all those epochs that do not help?
#
# ## What the network learns (core)

# %%
print(f"{sum(p.size for p in plain.params.values()):,} parameters for {len(train.y)} images")
nonsense = np.random.default_rng(0).permutation(train.y)


def random_labels():
    return explore.histories(trained(train.x, nonsense, validation_data=val).history)


lesson.predict_random_labels(random_labels)

# %% [markdown]
# Look again at the first run. Its validation *loss* climbs, but its validation *accuracy* hardly moves. Once every
# training image is right, the loss can still be lowered by making all the scores larger. That changes no guess, but it
# makes each wrong guess dearer. If so, shrinking the scores should undo the damage.

# %%
scores = plain.predict(val.x)
rows = [(k, loss(k * plain.predict(train.x), train.y)[0], loss(k * scores, val.y)[0]) for k in (2, 1, 0.5)]
explore.table(["scores multiplied by", "training loss", "validation loss"], rows)

# %% [markdown]
# ## Early stopping (core)
#
# The simplest remedy is to keep the weights of the epoch with the lowest validation loss. With the whole curve in hand,
# that is an `argmin`. During training you must decide when to give up: **patience** is how many epochs in a row may
# fail to set a record.

# %%
stopper = callbacks.EarlyStopping(patience=5)
stopped = trained(train.x, train.y, validation_data=val, callbacks=[stopper])
print("Best epoch, with hindsight:", np.argmin(plain.history.val_loss) + 1)
print(f"With a patience of 5: ran {len(stopped.history.loss)} epochs, and kept epoch {stopper.best_epoch}")

# %% [markdown]
# ### Exercise: when to stop
#
# A record is a loss strictly below all the earlier ones. Stop after `patience` epochs in a row without one, or when the
# list ends. Epochs count from 1, and those after the stop never happened.


# %%
def early_stop(val_losses, patience):
    """The pair (number of epochs run, best epoch), for a list with the validation loss after each epoch."""
    ### BEGIN SOLUTION
    best = 1
    for epoch, value in enumerate(val_losses, 1):
        if value < val_losses[best - 1]:
            best = epoch
        if epoch - best >= patience:
            break
    return epoch, best
    ### END SOLUTION


# %%
check(early_stop)

# %% [markdown]
# ## Weight decay (core)
#
# Fitting noise takes large weights, so charge for them. Add $\frac{\lambda}{2} \lVert w \rVert^2$ to the loss. Its
# gradient is $\lambda w$, and an SGD step becomes
#
# $$w \leftarrow (1 - \eta \lambda) \, w - \eta g$$
#
# Every weight shrinks a little at every step, unless the data pushes back. Adam's `weight_decay` shrinks the weights
# in the same way, and keeps that out of its running averages.
#
# For a linear model with half the mean squared error, we can solve for the place where decay and data balance:
# $X^\top (X w - y) / n + \lambda w = 0$.
#
# Below, the model is a polynomial with 13 weights. Find the best decay. Then set it back to 0, and add points instead.


# %%
def settle(features, targets, decay):
    n, weights = features.shape
    return np.linalg.solve(features.T @ features / n + decay * np.eye(weights), features.T @ targets / n)


lesson.curve_explorer(settle)

# %% [markdown]
# ## Dropout and augmentation (core)
#
# **Dropout** zeroes each value with probability $p$, anew at every step, so the network cannot lean on any single
# feature. Dividing the survivors by $1 - p$ keeps the mean: $(1 - p) \cdot x / (1 - p) + p \cdot 0 = x$. So `predict`
# can leave its input alone. The backward pass uses the same mask, as ReLU's does.


# %%
class Dropout(layers.Layer):
    def __init__(self, rate):
        self.rate = rate

    def forward(self, x):
        self.cache.mask = (self.rng.random(x.shape) >= self.rate) / (1 - self.rate)
        return x * self.cache.mask

    def backward(self, dy):
        return dy * self.cache.mask

    def predict(self, x):
        return x


explore.grid(Dropout(0.25).forward(np.full((3, 12), 3.0)), "every value was 3 before dropout with p = 0.25")

# %% [markdown]
# **Augmentation** changes each image at every visit, in ways that keep its label. A shirt moved by a pixel is still a
# shirt, but it is a new input to learn by heart. `np.roll` wraps round, so a hem can come back above the collar. We
# will train with moves of one pixel, where only one row and one column wrap.


# %%
def jiggle(batch, rng, reach=1):
    moves = rng.integers(-reach, reach + 1, (len(batch), 2))
    return np.array([np.roll(image, move, axis=(0, 1)) for image, move in zip(batch, moves, strict=True)])


explore.images(jiggle(train.x[[4] * 8], np.random.default_rng(0), reach=3), title="one image, moved by up to 3 pixels")

# %% [markdown]
# Now try them all on the network, beside the oldest remedy: more data. An accuracy $a$ measured on $n$ images has a
# standard error of $\sqrt{a (1 - a) / n}$, so take small differences lightly. This table is a final report, so it uses
# the test images. To *choose* a remedy or its strength, use the validation images.

# %%
remedies = {
    "none": plain,
    "early stopping": stopped,
    "weight decay": trained(train.x, train.y, decay=2),
    "dropout": trained(train.x, train.y, extra=[Dropout(0.7)]),
    "augmentation": trained(train.x, train.y, augment=jiggle),
    f"{len(spare.y):,} images, 5 epochs": trained(spare.x, spare.y, epochs=5),
}
results = {name: model.evaluate(test.x, test.y) for name, model in remedies.items()}
rows = [(name, value, f"{a:.1%} ± {np.sqrt(a * (1 - a) / len(test.y)):.1%}") for name, (value, a) in results.items()]
explore.table(["remedy", "test loss", "test accuracy"], rows)

# %% [markdown]
# The remedies curb the overconfidence, and the loss falls. They move the accuracy by a few points at most, and not
# always up: none can tell the network about shirts that it has never seen. More data wins, and in fewer steps.
#
# ## Scores that lie (core)
#
# All of this trusts the validation set. Here is an easy way to spoil one. We enlarge our data first, with two copies of
# each image and two mirror images, and split it afterwards.

# %%
mirrored = train.x[:, :, ::-1]
pool = data.Dataset(np.concatenate([train.x, mirrored] * 2), np.tile(train.y, 4), train.classes)
pool_train, pool_val = data.split(pool, 0.25)


def leak():
    model = trained(pool_train.x, pool_train.y, epochs=12)
    return [model.evaluate(part.x, part.y).accuracy for part in (pool_val, test)]


lesson.predict_leak(lambda: explore.table(["validation accuracy", "test accuracy"], [leak()]))

# %% [markdown]
# Here is another. Data sets often arrive sorted, with a folder for each class.


# %%
def sorted_split():
    first, last = np.split(np.argsort(spare.y), [len(spare.y) * 4 // 5])
    return trained(spare.x[first], spare.y[first], epochs=3, validation_data=(spare.x[last], spare.y[last])).history


lesson.predict_sorted_split(lambda: explore.histories(sorted_split()))

# %% [markdown]
# A third is to augment the validation images. We score one model, whose weights never change, on five such sets.

# %%
rng = np.random.default_rng(0)
shaken = [plain.evaluate(jiggle(val.x, rng, reach=2), val.y).accuracy for _ in range(5)]
print(f"As they are: {plain.evaluate(val.x, val.y).accuracy:.1%}.  Augmented:", *(f"{a:.1%}" for a in shaken))

# %% [markdown]
# The score now answers another question, and differently each time, so early stopping would chase the noise.
# Shuffle, split, and only then augment the training part.
#
# ### Exercise: find the leak (homework)
#
# Write the audit that the library lacks. A held-out image has leaked if it is exactly equal to a training image, or to
# the left-right mirror image of one.


# %%
def find_leaks(train, held):
    """One bool for each image of held [M, H, W, C]: has it leaked from train [N, H, W, C]?"""
    ### BEGIN SOLUTION
    seen = {image.tobytes() for image in [*train, *train[:, :, ::-1]]}
    return [image.tobytes() in seen for image in held]
    ### END SOLUTION


# %%
check(find_leaks)

# %%
audit = working(find_leaks)
print(f"Leaked: {np.mean(audit(pool_train.x, pool_val.x)):.0%} of the pool's validation set,", end=" ")
print(f"and {np.mean(audit(train.x, val.x)):.0%} of ours.")

# %% [markdown]
# ### Exercise: drop whole channels (homework)
#
# Neighbouring cells of a feature map are nearly equal, so dropping single cells hides little. *Spatial dropout* drops
# whole maps. You are given uniform random numbers: channel `c` of image `n` is dropped if `draws[n, c] < rate`. Scale
# the survivors as `Dropout` does.


# %%
def channel_dropout(x, dy, draws, rate):
    """The pair (y, dx), for x and dy [N, H, W, C] and draws [N, C]."""
    ### BEGIN SOLUTION
    mask = (draws >= rate)[:, None, None, :] / (1 - rate)
    return x * mask, dy * mask
    ### END SOLUTION


# %%
check(channel_dropout)

# %% [markdown]
# ## A head that forgets where (deeper)
#
# After `Flatten`, the dense layer has separate weights for every position, and must learn each one separately. A
# **global average** keeps one number a channel: how much of that feature there is, anywhere. To compare the two, we
# shrink the clothes to leave room round them, train with them in the middle, and then move them.


# %%
def framed(images):
    return np.pad(images.reshape(-1, 14, 2, 14, 2, 1).mean(axis=(2, 4)), [(0, 0), (7, 7), (7, 7), (0, 0)])


def with_head(head, **options):
    body = [layers.Conv2D(filters, 5, strides=2, padding="same", activation="relu") for filters in (8, 32)]
    model = course.Sequential([*body, head, layers.Dense(10)])
    model.compile(optimizers.Adam(0.02), loss)
    model.fit(framed(spare.x), spare.y, epochs=5, verbose=False, **options)
    return model


heads = {
    "Flatten": with_head(layers.Flatten()),
    "average": with_head(layers.GlobalAveragePooling2D()),
    "average, jiggled": with_head(layers.GlobalAveragePooling2D(), augment=lambda batch, rng: jiggle(batch, rng, 2)),
}
print("Weights in the last layer:", {name: model.params["3.kernel"].size for name, model in heads.items()})

# %% [markdown]
# Move an image one pixel at a time. Which network gives up first? Does any get its answer back further on? The chart
# after the explorer does the same for the whole validation set.

# %%
lesson.shift_explorer(heads, framed(val.x), val.y, val.classes)

# %%
moved = [np.roll(framed(val.x), shift, axis=2) for shift in range(8)]
by_shift = {name: [model.evaluate(images, val.y).accuracy for images in moved] for name, model in heads.items()}
page = explore.curves(by_shift, xlabel="pixels moved to the right", ylabel="validation accuracy", marker="o")
page.axes[0].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
page

# %% [markdown]
# `Flatten` is best on what it was trained on, but a move of a few pixels ruins it. The average dips, and *recovers*
# at 4. Two strides of 2 make one of 4, so only a move by a multiple of 4 shifts the last feature maps by whole cells.
# Augmentation fills in the moves between.
#
# ## Discussion
#
# **1.** We never train on the validation images. Why do we need a test set as well?
#
# ### BEGIN SOLUTION
# We choose with them: the epoch, the decay, the layers. The best of many noisy scores is partly luck, so the winner's
# validation score is too high. The test set stays honest only while no choice depends on it.
# ### END SOLUTION
#
# **2.** With strong dropout, the validation loss can be *lower* than the training loss in the log. Is that a leak?
#
# ### BEGIN SOLUTION
# Not necessarily. The training loss is measured with features missing, and averaged over an epoch in which the weights
# improved. Call `evaluate` on the training images to compare like with like.
# ### END SOLUTION
#
# **3.** A hospital has ten X-rays of each patient, and splits the images at random. `find_leaks` finds nothing. Is the
# split sound?
#
# ### BEGIN SOLUTION
# No. The images differ, but the network can recognise a patient and recall the diagnosis. Split by patient, since new
# patients are what it will meet.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# With the 300 training images alone, how near can you get to the network that had more data? Combine remedies, or
# average the probabilities of several networks. Do mirror images help? Look at which way the shoes point. Choose by
# the validation set, and use the test set once.
#
# ## What to remember
#
# - A network can learn its training set by heart, so only held-out images say what it knows.
# - Early stopping, weight decay, dropout and augmentation limit the harm. More data does more.
# - A leak flatters the score, and a sorted split ruins it. Shuffle, split, and then augment.
# - A global average ignores position, but only in steps of the network's total stride.
#
# | where | weight decay | dropout | augmentation |
# |---|---|---|---|
# | this course | `Adam(rate, weight_decay=λ)` | `layers.Dropout(p)` | `data.Augmenter(shift=1)` |
# | Keras | `AdamW(rate, weight_decay=λ)` | `layers.Dropout(p)` | `layers.RandomTranslation` |
# | PyTorch | `AdamW(params, rate, weight_decay=λ)` | `nn.Dropout(p)` | torchvision's `RandomAffine` |

# %%
progress("generalisation")

# %% tags=["teacher"]
history = plain.history
assert history.loss[-1] < 0.05 and history.val_loss[-1] > 1.15 * min(history.val_loss)
assert abs(history.val_accuracy[-1] - history.val_accuracy[np.argmin(history.val_loss)]) < 0.06
assert trained(train.x, nonsense).history.accuracy[-1] > 0.9
assert loss(0.5 * scores, val.y)[0] < 0.85 * loss(scores, val.y)[0]
assert early_stop(history.val_loss, 5) == (len(stopped.history.loss), stopper.best_epoch)
none, *cured, more = results.values()
assert all(each.loss < none.loss and abs(each.accuracy - none.accuracy) < 0.07 for each in cured)
assert all(more.loss < each.loss and more.accuracy > each.accuracy for each in [none, *cured])
flattered, honest = leak()
assert flattered > honest + 0.1 and np.mean(find_leaks(pool_train.x, pool_val.x)) > 0.9
assert not any(find_leaks(train.x, val.x)) and max(sorted_split().val_accuracy) < 0.01
assert max(shaken) < history.val_accuracy[-1] - 0.05 and len(set(shaken)) > 1
flat, average, jiggled = by_shift.values()
assert flat[0] > max(average[0], jiggled[0]) and flat[4] < 0.35
assert abs(average[4] - average[0]) < 0.05 and average[2] < average[0] - 0.1 and jiggled[2] > average[2] + 0.05

# %% [markdown]
# # 16 · What is wrong with this network?
#
# A network with a bug seldom crashes. More often it trains, scores well, and is believed.
#
# You need the backward passes of convolution and pooling (lessons 04 and 06), the shifted softmax (07), gradient
# checks (08), and the ways in which training and validation go wrong (10 and 11). One fault is the race of lesson 15,
# and is explained again here.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to choose a test that tells two explanations apart, and to say what a
# passed test has not shown.
#
# The core takes about 40 minutes: 3 for the four curves, 12 for the ladder, 12 for the probes and the first exercise,
# and 13 for a patient each. Ask for the evidence before the name: with fourteen diagnoses, guessing soon works.
# Students stumble by reading the curves alone, by blaming the layer whose `kernel` fails when the `dx` after it is
# wrong, by probing a trained network that has died, and by saying "healthy" as soon as the ladder passes.
#
# `lesson.key([...])` prints what each seed's patient has. For marks, have them use `verdict=False`, which picks another
# patient and gives no verdict. See `docs/clinic.md`.

# %%
import numpy as np

from course import explore, gradient_check, layers, optimizers, verify
from course.exercises import check, hint, progress, working
from course.lessons import clinic as lesson

lesson.waiting_room()

# %% [markdown]
# Four networks of the same shape were trained on digits, from the same first weights. Three have a real bug.

# %%
lesson.predict_healthy()

# %% [markdown]
# ## The verification ladder (core)
#
# To diagnose, ask questions whose right answer you know beforehand. Every patient in this clinic is the network below.
# Its layers claim to be the library's, and a *textbook case* is one whose fault we are told. The three convolutions
# have (kernel, stride, padding) of (5, 2, 2), (3, 1, 1) and (3, 2, 1).

# %%
healthy = lesson.textbook_case("healthy")
healthy.model.summary()

# %% [markdown]
# Two questions can be put to any layer. Is `forward` the function that we meant? Compare it with plain loops. Is
# `backward` the gradient of `forward`? For $L = \sum y \cdot dy$ and any direction $v$, the chain rule says
#
# $$\frac{L(x + \varepsilon v) - L(x - \varepsilon v)}{2 \varepsilon} \approx \sum dx \cdot v$$
#
# Here are both, for the first convolution, in float64. `untrained()` gives a new copy of the patient as it was before
# its first step, which you may spoil as you like.

# %%
conv = healthy.untrained().layers[0].astype(np.float64)
rng = np.random.default_rng(0)
x, v = rng.normal(size=(2, 1, 8, 8, 1))
y = conv.forward(x)
forward_error = np.abs(y - verify.reference.conv(x, **conv.params, strides=2, padding=2)).max()

dy = rng.normal(size=y.shape)
claimed = (conv.backward(dy) * v).sum()
measured = ((conv.forward(x + 1e-6 * v) - conv.forward(x - 1e-6 * v)) * dy).sum() / 2e-6
print(f"forward is {forward_error:.0e} off. The slope is {measured:.6f}, and backward claims {claimed:.6f}.")

# %% [markdown]
# Those are the first two rungs of the **verification ladder**. The other three ask whether the whole network can
# memorise ten samples, whether five epochs raise its accuracy, and whether it survives saving and loading. Read the
# last column as carefully as the verdicts.


# %%
def climb(patient):
    return verify.ladder(patient.untrained(), patient.train.x, patient.train.y, samples=500)


climb(healthy)

# %% [markdown]
# Now two sick ones. It is often said that a network which can overfit ten samples has no bugs. The first question is
# about a convolution whose windows start in the wrong place; in it, `oh` is the number of an output row. The second is
# about lesson 04's bug, `=` for `+=` in col2im.

# %%
lesson.predict_offset(lambda: climb(lesson.textbook_case("window offset")))

# %%
assigning = lesson.textbook_case("col2im assigns")
lesson.predict_assigning(lambda: climb(assigning))

# %% [markdown]
# Once you suspect a layer, take it out and make it small. `type(layer)` is its class, so this is the same code with one
# filter. Click an input, and compare the slopes that nudging `forward` finds with those that `backward` uses.

# %%
small = type(assigning.model.layers[3])(1, 3, strides=1, padding=1)
explore.routes(small, rng.normal(size=(1, 4, 4, 1)).round(1))

# %% [markdown]
# ## What the ladder misses (core)
#
# Let us plant a bug ourselves. This layer adds to its `grads`, as PyTorch's layers do, and nobody clears them.


# %%
class Hoarder(layers.Layer):
    def build(self, input_shape, dtype, rng):
        self.params["kernel"] = np.ones(input_shape[-1], dtype)

    def forward(self, x):
        self.cache.x = x
        return x * self.params["kernel"]

    def backward(self, dy):
        self.grads["kernel"] += (dy * self.cache.x).sum(axis=0)
        return dy * self.params["kernel"]


# %%
hoarder, sample = Hoarder(), np.array([[1.0, 2.0]])
print("Passes the gradient check:", gradient_check(hoarder, sample).passed)
for _ in range(3):
    hoarder.forward(sample)
    hoarder.backward(np.ones((1, 2)))
    print("dW =", hoarder.grads["kernel"])

# %% [markdown]
# The check looked at the first backward pass, which is right. To expose this fault takes a **probe**: an experiment
# made for one suspicion, here that the same question gets different answers.
#
# ### Exercise: ask three times
#
# A race also changes the answer. When threads add to one shared dW, some of their additions are overwritten, different
# ones each time. Tell the two apart. Run the same forward and backward pass three times, and watch `grads["kernel"]`.
# Return `"steady"` if it stays the same, `"grows"` if it changes by the same array both times, and otherwise
# `"varies"`. Compare with `np.allclose`. The layer may have been used before.


# %%
def repeat_test(layer, x, dy):
    """One of "steady", "grows" and "varies"."""
    ### BEGIN SOLUTION
    seen = []
    for _ in range(3):
        layer.forward(x)
        layer.backward(dy)
        seen.append(layer.grads["kernel"].copy())
    first, second = np.diff(seen, axis=0)
    if np.allclose(seen, seen[0]):
        return "steady"
    return "grows" if np.allclose(first, second) else "varies"
    ### END SOLUTION


# %%
check(repeat_test)

# %% [markdown]
# Probes are cheap, so take several, and learn their healthy values first. A network that knows nothing should start
# near a loss of $\ln 10$, and two predictions for the same images should agree.

# %%
repeat = working(repeat_test)


def vital_signs(patient):
    model, (x, y, _) = patient.untrained().astype(np.float64), patient.train
    print(f"first loss {patient.history.batch_loss[0]:.2f}, where ln 10 is {np.log(10):.2f}")
    print("training images of each class:", np.bincount(y, minlength=10))
    print("two predictions agree:", np.array_equal(model.predict(x[:8]), model.predict(x[:8])))
    x = x[:8]
    for i, layer in enumerate(model.layers):
        output = layer.forward(x)
        if layer.params:
            trend = repeat(layer, x, rng.normal(size=output.shape))
            print(f"layer {i}: weights of size {layer.params['kernel'].std():.2f}, dW {trend}")
        x = output


vital_signs(healthy)

# %% [markdown]
# ## Your patient (core)
#
# Your patient has exactly one of these. Layers are numbered as in the summary.

# %%
lesson.diagnoses()

# %% [markdown]
# The casebook has one real run of each. A case takes a moment to train when you first choose it. Which could you
# recognise from the chart alone? Which look like each other?

# %%
lesson.casebook()

# %% [markdown]
# Put your student number, or any word, in place of the 1. If this is for marks, your teacher will ask you to add
# `verdict=False`. In the chart, solid lines are training and dashed ones validation.

# %%
patient = lesson.Patient(1)
lesson.chart(patient)

# %%
vital_signs(patient)
climb(patient)

# %% [markdown]
# Look inside, too. Are the feature maps alive, and does a gradient reach the first layer?

# %%
explore.inspector(patient.model, patient.validation.x, patient.validation.y)

# %% [markdown]
# Some suspicions need a probe of your own. The ladder can pass a sick patient, so "healthy" needs these as well:
#
# | suspect | question | tools |
# |---|---|---|
# | a convolution | Is its dW wrong, or its dx? Did it pass rung 1? | `gradient_check(model.layers[3], maps)` |
# | the pooling | When every input ties, does `dx` sum to what `dy` does? | `model.layers[1]`, `np.ones((1, 4, 4, 1))` |
# | the loss | Is it finite for a score of 1,000? | `model.loss(np.array([[1000.0, 0]]), np.array([0]))` |
# | the data | Has it seen the validation images? | compare `patient.train.x` with `patient.validation.x` |
# | the step size | Does it learn with smaller steps? | the second cell below |

# %%
model = patient.untrained()
maps = rng.normal(size=(1, 4, 4, 8))  # layer 3 reads 8 channels; layer 0 reads 1, and layer 5 reads 16
# Your probes go here.

# %%
model = patient.untrained()
model.compile(optimizers.SGD(0.01, momentum=0.9), model.loss)
gentle = model.fit(patient.train.x, patient.train.y, epochs=2, verbose=False)
print(f"Training accuracy in the second epoch, at a rate of 0.01: {gentle.accuracy[-1]:.0%}")

# %% [markdown]
# A network with uncleared gradients can learn here too, so rule those out before you blame the rate.
#
# When you have evidence, name the fault, and its layer if it has one: `patient.diagnose("lost updates", 3)`.

# %%
patient.diagnose()

# %% [markdown] points=4
# **Your report.** Give your seed, your diagnosis, the observation that proves it, and one that rules out the runner-up.
#
# ### BEGIN SOLUTION
# This depends on the seed: see `lesson.key`. Give one mark each for the fault, for its layer or for saying that it has
# none, for an observation that no other fault would produce, and for a rival ruled out. `docs/clinic.md` lists the
# observations. "Healthy" needs the ladder and the probes for all four faults that can pass it.
# ### END SOLUTION

# %% [markdown]
# ## Two more instruments (homework)
#
# ### Exercise: compare with a twin
#
# When you have a version that you trust, compare the two layer by layer. The catch is that errors travel: one wrong
# layer spoils every output after it, and every gradient before it. `x` enters the first layer, and `dy` the last.
# From there on, feed both layers of a pair with what the **trusted** neighbour gave, in both passes. Mark a suspect if
# its output, its `dx` or any of its `grads` differs from its twin's, by `np.allclose`.


# %%
def twin_test(suspects, trusted, x, dy):
    """One boolean a layer, True if it is at fault. The two lists of layers have the same weights."""
    ### BEGIN SOLUTION
    pairs, agrees = list(zip(suspects, trusted, strict=True)), []
    for suspect, twin in pairs:
        theirs, x = suspect.forward(x), twin.forward(x)
        agrees.append(np.allclose(theirs, x))
    for i, (suspect, twin) in reversed(list(enumerate(pairs))):
        theirs, dy = suspect.backward(dy), twin.backward(dy)
        agrees[i] &= np.allclose(theirs, dy)
        agrees[i] &= all(np.allclose(suspect.grads[key], twin.grads[key]) for key in twin.grads)
    return [not each for each in agrees]
    ### END SOLUTION


# %%
check(twin_test)

# %% [markdown]
# Textbook cases start from the same weights, so the healthy one is a twin. Here is one pooling fault, tried on noise
# and on digits. Why does only one of them expose it?

# %%
examine, tying = working(twin_test), lesson.textbook_case("argmax by equality")
blamed = {}
for name, images in {"noise": rng.normal(size=(2, 28, 28, 1)), "digits": healthy.train.x[:2]}.items():
    pair = (p.untrained().astype(np.float64).layers for p in (tying, healthy))
    blamed[name] = np.flatnonzero(examine(*pair, images, rng.normal(size=(2, 10)))).tolist()
print("Layers at fault:", blamed)

# %% [markdown]
# ### Exercise: one test for three bugs
#
# A bug shows only if the test gives it room. Choose a convolution, with a `k` by `k` kernel and a large input, on which
# "column order", "col2im assigns" and "window offset" would each give a wrong result.


# %%
def revealing_convolution():
    """(channels, k, stride, pad): four whole numbers, where channels is the input's."""
    ### BEGIN SOLUTION
    return 3, 3, 2, 1
    ### END SOLUTION


# %%
check(revealing_convolution)

# %% [markdown]
# ## Discussion
#
# **1.** In the casebook, three faults end with a loss near $\ln 10$ and the accuracy of a guess: "large weights", "zero
# weights" and "learning rate". How do their first few steps tell them apart?
#
# ### BEGIN SOLUTION
# Large weights start at a loss in the hundreds or thousands. Zero weights start at exactly $\ln 10$ and stay there,
# with a small gradient that belongs to the last bias alone. Too high a rate starts normally, and then leaps. The end is
# the same because a network whose ReLUs are all off can only learn how common each class is.
# ### END SOLUTION
#
# **2.** The chart of "unshifted softmax" cannot be told from the healthy one. Is it a bug?
#
# ### BEGIN SOLUTION
# Yes: a latent one. The formula is right until a score passes about 89, where float32's `exp` overflows. These runs
# never get there, but unscaled inputs or one large step would. A test has to supply the extreme input itself.
# ### END SOLUTION
#
# **3.** A colleague's network passes all five rungs. What may still be wrong?
#
# ### BEGIN SOLUTION
# Whatever the ladder never tries: the split of the data (sorted, or leaking), extreme inputs (the unshifted softmax),
# and a second backward pass (uncleared gradients). A passed test rules out only the faults that would have failed it.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# Write `doctor(patient)`, which returns a diagnosis and a layer with no help from you, and try it on seeds 100 to 129.
# Which order of tests needs the least training? Then invent a fault that your doctor would call healthy.
#
# ## What to remember
#
# - A falling loss proves little, and the best score may be the sickest.
# - A reference tests `forward`. A gradient check tests only that `backward` agrees with it. You need both.
# - A wrong `dx` shows in the layers before the culprit. Test layers alone, small, and untrained.
# - Probe what an ordinary test never tries: ties, huge values, the same call twice, and the data.
#
# | where | call |
# |---|---|
# | this course | `verify.ladder(model, x, y)`, `gradient_check(layer, x)`, `explore.routes(layer, x)` |
# | Keras | `keras.callbacks.TerminateOnNaN()`; with TensorFlow, `tf.test.compute_gradient(f, [x])` |
# | PyTorch | `torch.autograd.gradcheck(f, x)`, `torch.autograd.detect_anomaly()` |

# %%
progress("clinic")

# %% tags=["teacher"]
lesson.key([1, 2, 3, "ab123"])

# %% tags=["teacher"]
assert forward_error < 1e-10 and abs(claimed - measured) < 1e-6
assert gradient_check(Hoarder(), sample).passed and hoarder.grads["kernel"].tolist() == [3, 6]
shifted = lesson.textbook_case("window offset")
failed = [[i for i, rung in enumerate(climb(p).rungs, 1) if not rung.passed] for p in (healthy, shifted, assigning)]
assert failed == [[], [1], [2]]
assert gradient_check(healthy.untrained().layers[3], maps).passed
assert not gradient_check(assigning.untrained().layers[3], maps).passed
leaky = lesson.textbook_case("leaked validation")
scores = [p.history.val_accuracy[-1] for p in (healthy, shifted, assigning)]
assert min(scores) > 0.85 and np.ptp(scores) < 0.05 and leaky.history.val_accuracy[-1] > max(scores)
assert blamed == {"noise": [], "digits": [1]} and abs(healthy.history.batch_loss[0] - np.log(10)) < 0.3

# %% tags=["teacher"]
large, zero, hasty = (lesson.textbook_case(f).history for f in ("large weights", "zero weights", "learning rate"))
assert all(abs(run.loss[-1] - np.log(10)) < 0.2 and run.accuracy[-1] < 0.2 for run in (large, zero, hasty))
assert large.batch_loss[0] > 100 and np.isclose(zero.batch_loss[0], np.log(10))
assert hasty.batch_loss[0] < 3 < max(hasty.batch_loss)
for case in map(lesson.textbook_case, ("learning rate", "uncleared gradients")):
    model = case.untrained()
    model.compile(optimizers.SGD(0.01, momentum=0.9), model.loss)
    assert model.fit(case.train.x, case.train.y, epochs=2, verbose=False).accuracy[-1] > 0.5
assert np.allclose(lesson.textbook_case("unshifted softmax").history.loss, healthy.history.loss, atol=0.03)

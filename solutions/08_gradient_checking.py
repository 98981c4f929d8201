# %% [markdown]
# # 08 · How do you know that a gradient is right?
#
# One of these two networks has a bug in its backward pass. Both are about to learn to read digits.
#
# You need the backward passes of convolution (lesson 04) and max pooling (06), and the loss and `Sequential` (07).
# `fit` moves the weights against their gradients, one step after another, and an *epoch* is one pass through the
# images. Lesson 09 opens it up; here we only read its curves.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to write a gradient check, choose its epsilon, and read a failure.
#
# The core takes 40 minutes: 4 for a show of hands on the curves, 10 for the two differences and the V, 12 for the
# exercise, 8 for the hunt, and 6 for the four alarms. The networks start from different seeds, chosen so that the
# faulty one (A) does no worse on new digits. Expect students to bet on far too small an epsilon, to nudge all entries
# at once, to forget to undo a nudge, and to blame the layer whose row fails.

# %%
import numpy as np

from course import data, explore, gradient_check, losses
from course.exercises import check, hint, progress, working
from course.lessons import gradient_checking as lesson

train, held = data.split(data.digits(), 1000)
runs = {
    name: lesson.suspect(name).fit(train.x, train.y, epochs=3, validation_data=(held.x, held.y), verbose=False)
    for name in "AB"
}
explore.histories(runs)

# %% [markdown]
# Both losses fall, and both networks read most of the digits that they have never seen (the dashed lines). Pick your
# suspect now. To convict it we need a witness that owes nothing to `backward`.
#
# ## A slope from the forward pass alone (core)
#
# A gradient is a claim about what a nudge will do, so we can nudge and see. Taylor's series says what we get:
#
# $$f(x \pm \epsilon) = f(x) \pm \epsilon f'(x) + \tfrac{\epsilon^2}{2} f''(x)
# \pm \tfrac{\epsilon^3}{6} f'''(x) + \dots$$
#
# Subtract $f(x)$ for a **one-sided** difference. Or subtract the two signs from each other for a **central** one, in
# which the $f''$ terms cancel:
#
# $$\frac{f(x + \epsilon) - f(x)}{\epsilon} \approx f' + \frac{\epsilon}{2} f'' \qquad\qquad
# \frac{f(x + \epsilon) - f(x - \epsilon)}{2 \epsilon} \approx f' + \frac{\epsilon^2}{6} f'''$$
#
# The leftover term is the **truncation error**. Try both on $x^3$ at 2, where the slope is 12.


# %%
def one_sided(f, x, epsilon):
    return (f(x + epsilon) - f(x)) / epsilon


def central(f, x, epsilon):
    return (f(x + epsilon) - f(x - epsilon)) / (2 * epsilon)


# %%
rows = [[e, one_sided(lambda x: x**3, 2, e), central(lambda x: x**3, 2, e)] for e in (1.0, 0.1, 0.01)]
explore.table(["epsilon", "one-sided", "central"], rows, digits=6)

# %% [markdown]
# A tenth of the nudge buys one more correct digit on the left, and two on the right.
#
# But a computer rounds each value of $f$, by up to about $u|f|$. We subtract two nearly equal values and divide by
# $\epsilon$, so the slope also has a **rounding error** of about $u|f| / \epsilon$. Here is $u$:

# %%
print(f"float32: {np.finfo(np.float32).eps:.0e}    float64: {np.finfo(np.float64).eps:.0e}")

# %% [markdown]
# The experiment below measures the slope of $\sin$, which we know to be $\cos$, at many points and for many nudges.

# %%
epsilons = np.logspace(-13, 0, 27)


def typical_errors(difference, dtype):
    points = np.linspace(0.5, 1.2, 101).astype(dtype)
    return [np.mean(abs(difference(np.sin, points, dtype(e)) - np.cos(points.astype(float)))) for e in epsilons]


def sweep():
    ways = [(way, dtype) for dtype in (np.float32, np.float64) for way in (one_sided, central)]
    lines = {f"{way.__name__}, {dtype.__name__}": typical_errors(way, dtype) for way, dtype in ways}
    return lesson.error_curves(lines, epsilons)


lesson.predict_epsilon(sweep)

# %% [markdown]
# ### Exercise: a whole gradient
#
# `central` handles one number. A loss depends on an array, and its gradient has one slope for each entry: the central
# difference when that entry moves and all the others stay still. `f` takes a float array in the shape of `x`, which may
# have any number of axes, and returns one number. Use the `epsilon` that you are given, and leave `x` as you found it.


# %%
def numerical_gradient(f, x, epsilon):
    """The central difference of f for each entry of x, as an array in the shape of x."""
    ### BEGIN SOLUTION
    gradient = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        nudge = np.zeros_like(x)
        nudge[index] = epsilon
        gradient[index] = (f(x + nudge) - f(x - nudge)) / (2 * epsilon)
    return gradient
    ### END SOLUTION


# %% points=2
check(numerical_gradient)

# %% [markdown]
# ## From a formula to a network (core)
#
# **How close is close?** A difference of 0.001 is small beside a gradient of 1000, and fatal beside one of 0.001. So
# divide by the size. This **relative error** is 0 for perfect agreement, and 1 for the wrong sign or a missing
# gradient.


# %%
def relative_error(a, b):
    size = np.linalg.norm(a) + np.linalg.norm(b)
    return np.linalg.norm(a - b) / size if size else 0.0


for a, b in [(1000.001, 1000), (0.002, 0.001)]:
    print(f"{a} against {b}: {relative_error(a, b):.1e}")

# %% [markdown]
# **Which entries?** Each costs two forward passes, which is why nobody trains this way. But one line of code computes
# a whole gradient, so a bug usually spoils many entries, and a random sample will meet it. Below, `f` writes trial
# values into the sampled entries, runs the network, and puts the old values back.

# %%
measure = working(numerical_gradient)
loss = losses.SoftmaxCrossEntropy()


def sampled_error(run, array, claimed, epsilon):
    chosen = np.random.default_rng(0).permutation(array.size)[:8]
    before = array.flat[chosen]

    def f(values):
        array.flat[chosen] = values
        value = run()
        array.flat[chosen] = before
        return value

    return relative_error(claimed.flat[chosen], np.asarray(measure(f, before.copy(), epsilon)))


# %% [markdown]
# One backward pass makes all the claims. We test them in the order in which it made them, from the loss back to `x`, on
# a float64 copy of the network, with an epsilon of $10^{-6}$: near the bottom of the lowest V. The input is four digits
# with a little noise; the homework shows why.

# %%
digits, labels = train.x[:4], train.y[:4]
noisy = digits + np.random.default_rng(3).normal(0, 0.1, digits.shape)


def errors(model, x, dtype=np.float64, epsilon=1e-6):
    model, x = model.astype(dtype), x.astype(dtype)
    dx = model.backward(loss(model.forward(x), labels)[1])
    arrays, claims = {"x": x, **model.params}, {"x": dx, **model.grads}
    return {
        name: sampled_error(lambda: loss(model.predict(x), labels)[0], arrays[name], claims[name], epsilon)
        for name in reversed(arrays)
    }


# %%
def hunt():
    for name in "AB":
        print(f"{name}: the largest relative error is {max(errors(lesson.suspect(name), noisy).values()):.0e}")


lesson.predict_culprit(hunt)

# %% [markdown]
# Now find the place. The layers are 0 convolution, 1 pooling, 2 convolution, 3 pooling, 4 flatten and 5 dense. Each
# convolution includes its ReLU, and `"2.kernel"` is layer 2's kernel. We will call an error above $10^{-5}$ a failure.

# %%
lesson.predict_spread(
    lambda: lesson.error_bars(
        {"correct": errors(lesson.network(), noisy), "with the bug": errors(lesson.network(bug=True), noisy)}
    )
)

# %% [markdown]
# ## Bug, kink or rounding? (core)
#
# A failed check does not prove a bug. Rounding can drown a nudge. And Taylor's series needs a smooth curve, but ReLU
# and max pooling have **kinks**. Each of these four checks fails at $\epsilon = 10^{-4}$, but only one backward pass is
# wrong. The left panel magnifies the loss between the two nudged points. Zoom in and out, and watch whether it is
# straight, bent or stepped. The right panel shows the error at every epsilon, and a check passes below the dashed line.

# %%
lesson.zoom_explorer()

# %% [markdown]
# **Discuss.** What is behind each alarm, and what would you do about it?
#
# ### BEGIN SOLUTION
# 1 is a kink nearby: a smaller nudge no longer crosses it, and the check passes. 2 is the bug: the loss is straight,
# both sides agree, and no epsilon helps. 3 is rounding, in float32: the loss is a staircase and a larger nudge helps,
# so move to float64. 4 sits exactly on a kink: no epsilon helps here either, but left and right disagree, so move the
# point.
# ### END SOLUTION

# %% [markdown]
# ## Two ways to accuse correct code (homework)
#
# Networks train in float32, so it is tempting to check them in float32 and loosen the tolerance. Here are ten correct
# networks, checked in both ways.


# %%
def rejected(dtype, epsilon, tolerance):
    return sum(max(errors(lesson.network(seed), noisy, dtype, epsilon).values()) > tolerance for seed in range(10))


def false_alarms():
    print("float32, epsilon 1e-3, tolerance 1e-2: rejects", rejected(np.float32, 1e-3, 1e-2))
    print("float64, epsilon 1e-6, tolerance 1e-5: rejects", rejected(np.float64, 1e-6, 1e-5))


lesson.predict_false_alarms(false_alarms)

# %% [markdown]
# The second way is to leave out the noise. This is one correct network, in float64, on both inputs.

# %%
clean = errors(lesson.network(), digits)
lesson.error_bars({"clean digits": clean, "with noise": errors(lesson.network(), noisy)})

# %% [markdown]
# Look at which bars fail. The background is exactly 0, and so is a new bias. Every ReLU over the background therefore
# sits exactly on its kink, and a nudge to the bias switches them all on, in one direction only. A nudge to a
# background pixel meets the same kinks. The convolutions' kernels escape, because a weight times 0 stays 0.
#
# ### Exercise: let the checker tell them apart
#
# For a function of one number, return `"kink"` if its slopes to the left and to the right of `x` disagree, whatever is
# claimed. Otherwise return `"right"` or `"bug"`, according to whether the claim agrees with the central difference.
# Nudge by $10^{-6}$. In both comparisons, two slopes disagree if their `relative_error` is above $10^{-3}$. Slopes may
# be tiny, or 0.


# %%
def diagnose_slope(f, x, claimed):
    """One of "right", "bug" and "kink", for the claim that f has this slope at x."""
    ### BEGIN SOLUTION
    if relative_error(one_sided(f, x, -1e-6), one_sided(f, x, 1e-6)) > 1e-3:
        return "kink"
    return "bug" if relative_error(central(f, x, 1e-6), claimed) > 1e-3 else "right"
    ### END SOLUTION


# %%
check(diagnose_slope)

# %% [markdown]
# The library's checker also looks at both sides. It skips the entries on kinks, and if too few are left, it moves the
# parameters a little and tries again. Here it is on the clean digits; read the *skipped* column.

# %%
report = gradient_check(lesson.network(), digits, loss=loss, target=labels, samples=8)
report

# %% [markdown]
# ## Checks that miss bugs (homework)
#
# A lone layer has no loss, so we invent one: $L = \sum y \cdot dy$, for a fixed array `dy`. Its gradient with respect
# to $y$ is that very `dy`. All ones is the obvious choice. Here it meets a layer that reverses a signal, and whose
# backward pass forgets to reverse the gradient.


# %%
def check_reversal(dy):
    claimed = dy  # the bug: this should be dy[::-1]
    return relative_error(claimed, np.asarray(measure(lambda x: np.sum(x[::-1] * dy), np.arange(3.0), 1e-6)))


print(f"dy of ones: {check_reversal(np.ones(3)):.0e}    uneven dy: {check_reversal(np.array([1.0, -2, 5])):.2f}")

# %% [markdown]
# When every route carries the same number, a wrong route delivers the right amount.
#
# ### Exercise: one test, three bugs
#
# The backward pass of a 1D convolution does `dx[i * stride : i * stride + k] += dy[i] * kernel` for each output `i`.
# One student reverses the kernel, a second uses `dy.mean()` for `dy[i]`, and a third writes `=` for `+=`.
# Choose inputs on which all three get a wrong `dx`.


# %%
def revealing_inputs():
    """(kernel, dy, stride): two short 1D arrays and a whole number."""
    ### BEGIN SOLUTION
    return np.array([1.0, 2.0]), np.array([1.0, 10.0]), 1
    ### END SOLUTION


# %%
check(revealing_inputs)

# %% [markdown]
# ## Discussion
#
# **1.** A network's gradient check passes. Name a fault that it can still have.
#
# ### BEGIN SOLUTION
# The check shows that backward matches forward, not that forward is what you meant. A pooling that takes the minimum in
# both passes is consistent. Bad first weights, wrong labels and a wrong update pass too, as can a fault in unsampled
# entries, such as the last row.
# ### END SOLUTION
#
# **2.** Reading from the loss backwards, the first failure is in layer 0's bias. Which code do you suspect, and how
# would you narrow it down?
#
# ### BEGIN SOLUTION
# Layer 0's own gradients, and the dx of every layer after it up to and including the nearest one whose parameters
# passed: here layers 1 and 2. Check each of those alone, dx included, with a random dy. `gradient_check` does that when
# a model fails.
# ### END SOLUTION
#
# **3.** `diagnose_slope` calls the bottom of $x^2$ a kink, although the curve is smooth. Why? How could a second,
# smaller nudge tell it from the bottom of $|x|$?
#
# ### BEGIN SOLUTION
# The slopes to the left and right are $-\epsilon$ and $\epsilon$, whose relative error is 1. On a smooth curve the gap
# between them halves when the nudge does. At the corner of $|x|$ it stays at 2.
# ### END SOLUTION
#
# ## Challenge
#
# Sampling can miss a bug in a single entry. Test all entries with just two forward passes: move the whole array along a
# random direction $v$, and compare the slope with $\sum v \cdot dx$. Spoil one entry of a gradient and catch it. Can
# you then find that entry by halving?
#
# ## What to remember
#
# - A falling loss does not show that a gradient is right.
# - Use central differences, float64, an epsilon near $10^{-6}$, a relative error, and untidy inputs.
# - A bug is smooth, and no epsilon cures it. At a kink, left and right disagree. Rounding grows as epsilon shrinks.
# - Read from the loss backwards, and check dx as well as the parameters.
#
# | where | call |
# |---|---|
# | this course | `course.gradient_check(layer, x)`, in `course/verify/` |
# | Keras | none of its own; on TensorFlow, `tf.test.compute_gradient(f, [x])` |
# | PyTorch | `torch.autograd.gradcheck(f, (x,))`, with `x` in float64 and `requires_grad=True` |

# %%
progress("gradient_checking")

# %% tags=["teacher"]
accuracies = [run.val_accuracy[-1] for run in runs.values()]
assert min(accuracies) > 0.92 and abs(accuracies[0] - accuracies[1]) < 0.025
assert 1e-3 < epsilons[np.argmin(typical_errors(central, np.float32))] < 0.04
assert 5e-7 < epsilons[np.argmin(typical_errors(central, np.float64))] < 5e-5
assert min(typical_errors(central, np.float64)) < 1e-10 < min(typical_errors(one_sided, np.float64))
for model in (lesson.suspect("A"), lesson.network(bug=True)):
    assert [name for name, error in errors(model, noisy).items() if error > 1e-5] == ["0.bias", "0.kernel", "x"]
assert max(errors(lesson.suspect("B"), noisy).values()) < 1e-5
assert rejected(np.float32, 1e-3, 1e-2) >= 3 and rejected(np.float64, 1e-6, 1e-5) == 0
assert min(clean["0.bias"], clean["x"]) > 1e-3 and max(clean["0.kernel"], clean["2.kernel"]) < 1e-5
assert report.passed and any(row.skipped for row in report.rows)
assert check_reversal(np.ones(3)) < 1e-8 and check_reversal(np.array([1.0, -2, 5])) > 0.1
assert diagnose_slope(np.square, 0.0, 0.0) == "kink"

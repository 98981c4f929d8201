# %% [markdown]
# # 15 · Why is it slow?
#
# The first rule of making a program fast is to measure it. Here is a small network, timed layer by layer on your
# machine, just now.
#
# This lesson is an elective. You need im2col (lesson 03) and the convolution's dW (lesson 04). Your times will differ
# from your neighbour's, and from run to run. On a busy machine, trust only large ratios.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave able to time code fairly, say what vectorising, compiling and threads each
# buy, explain a lost update, and write a threaded sum that gives the same bits every time.
#
# The core takes about 40 minutes: 12 for the four ways, 8 for threads, 8 for the race, and 12 for the cure. Collect the
# class's results for the race on the board. On one core or a crowded hub, threads gain nothing and the race may lose
# nothing. Make that the point: a test that passes does not show that there is no race. The explorers are simulations,
# and work everywhere. In the exercise, expect `[np.zeros(shape)] * shares`, and buffers appended as their jobs finish.

# %%
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
import numpy as np

import course
from course import explore, ops
from course.exercises import check, hint, progress, working
from course.lessons import speed as lesson

lesson.where_the_time_goes()

# %% [markdown]
# Compare the layer that has the most parameters with the layers that take the most time. A dense layer uses each weight
# once an image, and a convolution uses each at every position. So we will work on one job, a convolution's dW.
#
# ## One job, four ways (core)
#
# Each weight collects input times upstream gradient, over all images and positions:
#
# $$dW[i, j, c, f] = \sum_{n, r, s} x[n, r + i, s + j, c] \; dy[n, r, s, f]$$
#
# That is seven loops. This function adds the part of the images `lo` to `hi - 1` into `dw`.


# %%
def add_dw(x, dy, dw, lo, hi):
    for n in range(lo, hi):
        for r in range(dy.shape[1]):
            for s in range(dy.shape[2]):
                for i in range(dw.shape[0]):
                    for j in range(dw.shape[1]):
                        for c in range(dw.shape[2]):
                            for f in range(dw.shape[3]):
                                dw[i, j, c, f] += x[n, r + i, s + j, c] * dy[n, r, s, f]


# %%
N, SHAPE = 256, (3, 3, 4, 16)
rng = np.random.default_rng(0)
x, dy = rng.normal(size=(N, 16, 16, 4)), rng.normal(size=(N, 14, 14, 16))
per_image = 14 * 14 * np.prod(SHAPE)
print(f"{per_image:,} multiply-adds an image")

# %% [markdown]
# Other programs can slow a run down, but never speed it up. So we time several runs and keep the best. One image is
# quite enough for Python.


# %%
def seconds(job, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def dw_by(add, lo, hi):
    dw = np.zeros(SHAPE)
    add(x, dy, dw, lo, hi)
    return dw


# %%
an_image = {"Python loops": seconds(lambda: dw_by(add_dw, 0, 1))}
print(f"60,000 images would take {an_image['Python loops'] * 60_000 / 60:.0f} minutes, for one gradient of one layer.")

# %% [markdown]
# Hardly any of that is arithmetic. For each term, Python checks types, works out addresses, and wraps numbers in new
# objects. There are two ways out.
#
# **Vectorise.** Hand NumPy whole arrays, so that Python's overhead is paid once a call. For a fixed $i$ and $j$, the
# sum over images and positions is a matrix product, which NumPy passes to a highly tuned library called BLAS.


# %%
def add_dw_numpy(x, dy, dw, lo, hi):
    _, height, width, filters = dy.shape
    for i, j in np.ndindex(dw.shape[:2]):
        inputs = x[lo:hi, i : i + height, j : j + width]
        dw[i, j] += inputs.reshape(-1, x.shape[-1]).T @ dy[lo:hi].reshape(-1, filters)


# %% [markdown]
# **Compile.** numba turns the very same seven loops into machine code. It does so at the first call, once it has seen
# the types. Never let that call into a timing.

# %%
add_dw_numba = numba.njit(add_dw, nogil=True)
for call in ["first", "second"]:
    print(f"The {call} call: {1000 * seconds(lambda: dw_by(add_dw_numba, 0, 1), repeats=1):.2f} ms")

# %% [markdown]
# The fourth way is the course's own: lesson 04's matrix products, tuned and compiled with numba. It computes dx as
# well, so it does twice the work. A fast wrong answer is worth nothing, so we compare the results before the times.


# %%
def add_dw_course(x, dy, dw, lo, hi):
    dw += ops.conv_backward(dy[lo:hi], x[lo:hi], kernel=np.ones(SHAPE)).dkernel  # the kernel affects only dx


ways = {"NumPy": add_dw_numpy, "numba loops": add_dw_numba, "the course, with dx too": add_dw_course}
expected = dw_by(add_dw, 0, 2)
{name: np.allclose(dw_by(add, 0, 2), expected) for name, add in ways.items()}

# %%
with course.threads(1):
    an_image |= {name: seconds(partial(dw_by, add, 0, N)) / N for name, add in ways.items()}
lesson.bars({name: 1e9 * t / per_image for name, t in an_image.items()}, "nanoseconds a multiply-add", log=True)

# %% [markdown]
# The axis is logarithmic. The large step is leaving the interpreter, by either door. The order of the other three
# depends on your machine, and on how many cores BLAS takes for itself. Compiled loops earn their place above all where
# there is no matrix product to call, as in pooling.
#
# ## When do threads pay? (core)
#
# A processor has several **cores**, and a **thread** is a line of work that can run on one of them. All threads see the
# same arrays. `in_threads` calls `job(0)`, `job(1)` and so on, on several threads, and waits until all have finished.


# %%
def in_threads(job, shares, threads=2):
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(job, range(shares)))


def one_against_two(add, images):
    """The milliseconds that the images take on one thread, and shared between two."""
    half = images // 2
    alone = seconds(lambda: dw_by(add, 0, images))
    shared = seconds(lambda: in_threads(lambda i: dw_by(add, i * half, (i + 1) * half), 2))
    return {"one thread": 1000 * alone, "two threads": 1000 * shared}


lesson.predict_python_threads(lambda: lesson.bars(one_against_two(add_dw, 2), "milliseconds"))

# %% [markdown]
# Now the compiled loops. Starting threads and waiting for them takes some time $h$, however small the job. At best, a
# job of length $T$ then takes $h + T/2$ on two cores, which is a gain only if $T > 2h$.

# %%
h = seconds(lambda: in_threads(lambda i: None, 2), repeats=10)
print(f"h is {1000 * h:.2f} ms, so threads cannot pay below about {2 * h / an_image['numba loops']:.0f} images.")
sizes = [2, 4, 8, 16, 32, 64, 128, 256]
results = [one_against_two(add_dw_numba, images) for images in sizes]
lines = {name: [result[name] for result in results] for name in results[0]}
explore.curves(lines, sizes, xlabel="images", ylabel="milliseconds", log="xy", marker="o")

# %% [markdown]
# Look for the size from which two threads stay below one. If there is none, no second core was free: threads share out
# cores, and cannot make more. The course keeps its threads waiting between jobs, to shrink $h$, and does small jobs on
# one thread.
#
# ## A race (core)
#
# Above, each thread had a `dw` of its own. Why not let both add into the same one? To see exactly what happens, we make
# every input 1, so that each entry of `dw` simply counts its terms.

# %%
ones_x, ones_dy = np.ones_like(x), np.ones_like(dy)


def race():
    dw = np.zeros(SHAPE)
    in_threads(lambda i: add_dw_numba(ones_x, ones_dy, dw, i * N // 2, (i + 1) * N // 2), 2)
    return dw


def five_races():
    terms = N * 14 * 14
    rows = [(terms, int(dw.min()), int(dw.max()), int((terms - dw).sum())) for dw in [race() for _ in range(5)]]
    return explore.table(["right count", "smallest entry", "largest entry", "updates lost in all"], rows)


lesson.predict_race(five_races)

# %% [markdown]
# Here is the same thing in slow motion. `total += 1` is two steps: read the total, and later write back what was read,
# plus 1. Threads A and B each do it twice. Try each order of turns. On a real machine, you do not get to choose.

# %%
lesson.race_explorer()

# %% [markdown]
# A result that depends on such timing is a **race**. dW invites one because every image adds to the same weights.
#
# ## The cure (core)
#
# Cut the batch into shares, give each a private buffer, and add the buffers afterwards. Is the result now the same
# every time?

# %%
buffers = [dw_by(add_dw_numba, lo, lo + N // 4) for lo in range(0, N, N // 4)]
totals = [sum(order) for order in itertools.permutations(buffers)]


def compare_orders():
    print("Different results:", len({total.tobytes() for total in totals}))
    print(f"Largest difference: {np.ptp(totals, axis=0).max():.1e}, in entries of up to {np.abs(totals).max():.0f}")


lesson.predict_order(compare_orders)

# %% [markdown]
# ### Exercise: the same bits every time
#
# Write the threaded sum so that timing cannot change it. You are given two functions:
#
# - `add(buffer, lo, hi)` adds the part of the samples `lo` to `hi - 1` into `buffer`.
# - `run(job, shares)` is like `in_threads`. It calls your `job(i)` for each share, in any order, and returns nothing.
#
# Share `i` starts at sample `count * i // shares`, and stops where the next would start. Add the shares' sums in the
# order 0, 1, 2, ... The checker's threads are simulated, and as unkind as real ones can be. In its verdict, `samples`
# holds what each sample adds, and `finishing` is the order in which the jobs ran.


# %%
def ordered_sum(add, shape, count, shares, run):
    """The sum over `count` samples, as a float64 array of the given shape."""
    ### BEGIN SOLUTION
    private = [np.zeros(shape) for _ in range(shares)]

    def job(i):
        add(private[i], count * i // shares, count * (i + 1) // shares)

    run(job, shares)
    return sum(private)
    ### END SOLUTION


# %%
check(ordered_sum)

# %% [markdown]
# Now on real threads. The number of shares stays at 8 while the number of threads changes. The course's convolution is
# built in the same way, so we try it too.

# %%
safe_sum, yours, ours = working(ordered_sum), [], []
for threads in (1, 2, 4):
    yours.append(safe_sum(partial(add_dw_numba, x, dy), SHAPE, N, 8, partial(in_threads, threads=threads)))
    with course.threads(threads):
        ours.append(dw_by(add_dw_course, 0, N))
for name, runs in [(safe_sum.label, yours), ("ops.conv_backward", ours)]:
    print(f"Same bits on 1, 2 and 4 threads? {all(np.array_equal(dw, runs[0]) for dw in runs)} for {name}.")

# %% [markdown]
# ## Layout (homework)
#
# Even compiled code can spend its time waiting for memory. This function adds up a matrix. We give it the same numbers
# twice: as they are stored, and as a transposed view (lesson 00), which makes it walk down the columns.


# %%
@numba.njit
def add_up(matrix):
    total = 0
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            total += matrix[i, j]
    return total


matrix = np.ones((2048, 2048), np.int64)
walks = {"along rows": matrix, "down columns": matrix.T}
print("Sums:", [add_up(view) for view in walks.values()])  # these first calls compile, once for each layout
lesson.bars({name: 1000 * seconds(partial(add_up, view)) for name, view in walks.items()}, "milliseconds")

# %% [markdown]
# The sum is the same, so why should the times differ? A processor can add several neighbouring numbers in one
# instruction. And it fetches memory in **lines** of neighbours, typically 64 bytes, into a small, fast **cache**.
# A read whose line is not there is a **miss**, and has to wait.
#
# Take a cache with room for a single line of 4 numbers.
# A read then misses whenever its line differs from the one before.

# %%
addresses = np.arange(64).reshape(8, 8)
misses = [int(np.sum(np.diff(walk.ravel() // 4, prepend=-1) != 0)) for walk in (addresses, addresses.T)]
print("Misses in 64 reads, along rows and down columns:", misses)

# %% [markdown]
# ### Exercise: a cache with more room
#
# Address `a` lies in line `a // line`. The cache starts empty and keeps up to `capacity` lines. To make room for a new
# one, it drops the line that has gone unread the longest.


# %%
def cache_misses(addresses, line, capacity):
    """For each address of a 1D array, in order: True if reading it misses, and False if it hits."""
    ### BEGIN SOLUTION
    kept, missed = [], []
    for wanted in addresses // line:
        missed.append(wanted not in kept)
        kept = [other for other in kept if other != wanted] + [wanted]
        kept = kept[-capacity:]
    return missed
    ### END SOLUTION


# %%
check(cache_misses)

# %% [markdown]
# Walk down the columns. How many lines must the cache keep before that is as good as the rows? Then set it back to 4,
# and try the tiles.

# %%
lesson.cache_explorer(working(cache_misses))

# %% [markdown]
# So let the innermost loop run along the last axis, and finish with one piece of data before fetching the next. In
# `add_dw` the innermost index is `f`, the last axis of both `dw` and `dy`. And the course's convolution works in tiles
# of a kind: it finishes one small chunk of the im2col matrix before it starts the next.
#
# ## How bad can a race be? (deeper)
#
# ### Exercise: the worst schedule
#
# A and B each add 1 three times, so the total should be 6. It is tempting to think that at least one thread's work must
# survive. Find an order of turns that ends with a total of 2. Edit the string here to try your ideas.

# %%
lesson.race_explorer("ABABABABABAB")


# %%
def worst_schedule():
    """A string of six As and six Bs. A thread's turns are read, write, read, write, read, write."""
    ### BEGIN SOLUTION
    return "A" + "BBBB" + "A" + "B" + "AAAA" + "B"
    ### END SOLUTION


# %%
check(worst_schedule)

# %% [markdown]
# ## Discussion
#
# **1.** We share a batch among threads by image. Why do `y` and `dx` need no private buffers? Would that still hold if
# we shared out the rows of one image?
#
# ### BEGIN SOLUTION
# Each image has its own part of `y` and `dx`, so no two threads write to one cell. Split by output rows, `y` is still
# safe, because a gather writes each cell once. `dx` is not: neighbouring windows overlap, and scatter into the same
# cells.
# ### END SOLUTION
#
# **2.** Why not make one share for each thread?
#
# ### BEGIN SOLUTION
# The cuts decide which numbers are added first, and so how the sum rounds. A laptop with 4 threads and a server with 16
# would then get different bits. Shares that depend only on the job's size keep the thread count out of the result.
# ### END SOLUTION
#
# **3.** A colleague's dW uses a shared buffer. It passes the gradient check, and the network learns. Is it right?
#
# ### BEGIN SOLUTION
# That does not show it. A check uses tiny inputs, on which one thread may finish before the next starts, and a gradient
# with some terms missing can still point downhill. Compare one thread with several on a large batch, on a machine with
# free cores. Even then a pass proves little, so ask of the code which cells each thread writes.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# Make `add_dw` as fast as you can with numba. Move the loop over `n` innermost, and see what that costs. Read
# `x[n, r + i, s + j, c]` once, outside the loop over `f`. Try float32. Predict each effect first, and compare each
# result with `expected`. Can you beat NumPy?
#
# ## What to remember
#
# - Measure first. Leave out the first call, keep the best of several, and check the answer.
# - Get the inner loops out of Python, by vectorising or by compiling, and let them follow the memory's order.
# - Threads pay for large jobs, on free cores, in code that lets go of Python's lock.
# - Threads must not add into the same cells. Use private buffers, fixed cuts and a fixed order.
#
# | where | compiled code | threads | repeatable sums |
# |---|---|---|---|
# | this course | `with course.backend("numba"):`, the default | `with course.threads(2):` | always |
# | Keras | `model.compile(jit_compile=True)` | set in its back end | set in its back end |
# | PyTorch | `torch.compile(model)` | `torch.set_num_threads(2)` | `torch.use_deterministic_algorithms(True)` |

# %%
progress("speed")

# %% tags=["teacher"]
# Nothing here depends on the clock, or on whether the race loses anything.
assert all(np.allclose(dw_by(add, 0, 2), expected) for add in ways.values())
add_dw_numba(ones_x, ones_dy, counts := np.zeros(SHAPE), 0, N)
assert (counts == N * 14 * 14).all() and race().max() <= N * 14 * 14
assert len(totals) == 24 and len({total.tobytes() for total in totals}) > 1 and np.ptp(totals, axis=0).max() < 1e-10
assert all(np.array_equal(dw, runs[0]) for runs in (yours, ours) for dw in runs) and np.allclose(yours[0], ours[0])
assert add_up(matrix) == add_up(matrix.T) and misses == [16, 64]
assert [sum(cache_misses(addresses.T.ravel(), 4, capacity)) for capacity in (1, 7, 8)] == [64, 64, 16]

# %% [markdown]
# # 00 · Does everything work here?
#
# Welcome. In this course you take a convolutional network apart, write each piece yourself, and watch how it learns.
# You need some Python, a little NumPy and the chain rule. You need no graphics card and no internet.
#
# Click the grey cell below, and press **Shift+Enter**. That runs it and moves on. Run every cell in this way, from top
# to bottom.

# %% [markdown] tags=["teacher"]
# **Teacher's note.** Students should leave with a working installation, able to use an explorer, a prediction and the
# checker, and able to say how `reshape` differs from `transpose`.
#
# The core takes about 35 minutes: 8 for the set-up check, 7 for the image as an array, 8 for reshape and transpose, 10
# for the exercise, and 2 for the map. Ask for the set-up check to be run at home beforehand, while there is a network
# to mend things with. Expect cells run out of order, a function edited but its cell not run again, and
# `transpose(0, 2, 3, 1)`, which is the way back. The red verdict on `first_try` is meant: say so before hands go up.

# %%
import numpy as np

from course import data, explore
from course.exercises import check, hint, progress, working
from course.lessons import start as lesson

cat = data.photo("chelsea")
lesson.same_numbers(cat)

# %% [markdown]
# These three pictures hold exactly the same numbers, and B and C even have the same shape. Each of those two was made
# from A by one line of NumPy, which raised no error. By the end of this lesson you will know what happened to C.
#
# If you see an error in place of the cats, run `python -m course doctor` in the terminal where you installed the
# course. It names the cause and the cure.
#
# ## Check the set-up (core)
#
# The same doctor works here. Every line should say `ok`, and a line that says `PROBLEM` comes with its cure. The first
# run may take a minute, because it compiles the course's inner loops and keeps them for later.

# %%
lesson.doctor()

# %% [markdown]
# One thing only you can check: that your browser draws the **explorers**, the pictures that answer back. Click the
# cat's nose, then the pupil of an eye. The numbers should change each time. If they do not, reload the page and run the
# cell again.

# %%
lesson.pixel_explorer(cat)

# %% [markdown]
# ## An image is an array (core)
#
# Those numbers are all that a network ever sees. Each pixel has three **channels**, its amounts of red, green and blue,
# from 0 for none to 1 for full. The array's axes are `[row, column, channel]`, and row 0 is at the top.

# %%
print("shape:", cat.shape, "  numbers:", cat.size, "  type:", cat.dtype)
print("the top left pixel:", cat[0, 0])

# %% [markdown]
# A colon keeps a whole axis, so `cat[:, :, 0]` is the red of every pixel. Alone, a channel is a grey picture. Which is
# brightest for a ginger cat?

# %%
explore.images({"red": cat[:, :, 0], "green": cat[:, :, 1], "blue": cat[:, :, 2]})

# %% [markdown]
# A network takes several images at once, a **batch**, stacked along a new first axis. So its input has four axes,
# `[N, H, W, C]`: images, height, width and channels. Grey images keep a channel axis of length 1. To make a batch of
# one image, index with `None`, which adds an axis.

# %%
digits = data.digits().x[:8]
print("eight digits:", digits.shape, "  one cat:", cat[None].shape)
explore.images(digits, [f"digits[{n}]" for n in range(8)])

# %% [markdown]
# ## Reshape or transpose? (core)
#
# An array is read like a page, with the last axis running fastest. This is called **row-major** order, and `ravel`
# lists the numbers in it. There are two ways to give an array another shape.
#
# Below is your first **prediction**. Choose an answer and commit to
# it, and only then does the experiment run. Nobody marks these, and a wrong guess is the kind that you will remember.

# %%
a = np.arange(6).reshape(2, 3)


def both_ways():
    results = {"a": a, "a.reshape(3, 2)": a.reshape(3, 2), "a.transpose(1, 0)": a.transpose(1, 0)}
    for code, result in results.items():
        print(f"{code:18} reads as {result.ravel()}")
    return explore.row(*(explore.grid(result, code) for code, result in results.items()))


lesson.predict_reshape(both_ways)

# %% [markdown]
# Now the same two on a photograph. The arguments of
# `transpose` are the old axes, in their new order. For the cat, `(1, 0, 2)` means columns, then rows, then channels.

# %%
turned = cat.transpose(1, 0, 2)
rewrapped = cat.reshape(451, 300, 3)
print(turned.shape, rewrapped.shape)
explore.images({"transposed": turned, "reshaped": rewrapped})

# %% [markdown]
# There are B and C. The reshape poured rows of 451 pixels into rows of 300, so pixels that lay one above the other have
# been torn apart. Mistakes in this field are often like this one: the shape is right, nothing complains, and the
# numbers are in the wrong places. That is why we will draw everything.
#
# Use `reshape` to join neighbouring axes or to split one, and `transpose` to change their order.
#
# ## Channels last, channels first (core)
#
# Memory is one long line, so an image has to be laid out in some order. This course and Keras put the **channels
# last**, `[N, H, W, C]`. PyTorch puts the **channels first** within each image, `[N, C, H, W]`.
#
# Here is an image of six pixels. Click R1, G1 and B1, the three colours of one pixel, and see where they are stored.
# Then switch the layout. What lies side by side now?

# %%
lesson.memory_explorer()

# %% [markdown]
# ### Exercise: from one layout to the other
#
# Convert a batch from channels last to channels first. Here is a first try, which is **wrong on purpose**, so that you
# can meet the checker. (`name` says which exercise it answers, and `strict=False` that it is allowed to fail.)


# %%
def first_try(x):
    n, h, w, c = x.shape
    return x.reshape(n, c, h, w)


verdict = check(first_try, name="channels_first", strict=False)

# %% [markdown]
# Read the verdict from the top. The checker ran the function on small cases, recognised the mistake, and drew the
# smallest case that fails.
#
# Now it is your turn. Replace the line `raise NotImplementedError` with your answer, run that cell, and then run the
# check below it. Do both again after every change. You may try as often as you like.


# %%
def channels_first(x):
    """y [N, C, H, W] for x [N, H, W, C], such that y[n, c, i, j] is x[n, i, j, c]."""
    ### BEGIN SOLUTION
    return x.transpose(0, 3, 1, 2)
    ### END SOLUTION


# %%
check(channels_first)

# %% [markdown]
# Stuck? Hints come in stages, and none gives the answer away.

# %%
hint(channels_first)

# %% [markdown]
# An unsolved exercise never stops a lesson. `working` gives your function once it passes, and the course's until then.
# With the channels first, an image is a stack of three grey pictures. Compare them with what `first_try` makes.

# %%
convert = working(channels_first)
explore.column(
    explore.images(np.asarray(convert(cat[None]))[0], ["red", "green", "blue"], title=convert.label),
    explore.images(first_try(cat[None])[0], ["not red", "not green", "not blue"], title="first_try"),
)

# %% [markdown]
# ## Whose numbers are they? (homework)
#
# One more habit of NumPy will matter in every lesson.


# %%
def paint_the_eye():
    photo = cat.copy()
    eye = photo[85:145, 135:210]
    eye[:] = 0
    return explore.images({"photo": photo})


lesson.predict_view(paint_the_eye)

# %% [markdown]
# An array is a block of memory and a recipe for reading it. A **view** is a new recipe for the same block, so it costs
# next to nothing to make. Which of these are views?

# %%
made = {
    "cat[85:145]": cat[85:145],
    "cat.transpose(2, 0, 1)": cat.transpose(2, 0, 1),
    "cat.reshape(-1, 3)": cat.reshape(-1, 3),  # -1 means: work this length out for me
    "cat.transpose(1, 0, 2).reshape(-1, 3)": cat.transpose(1, 0, 2).reshape(-1, 3),
    "cat[[85, 86]]": cat[[85, 86]],
    "cat * 1": cat * 1,
}
shares = {code: np.shares_memory(cat, array) for code, array in made.items()}
explore.table(["expression", "is a"], [(code, "view" if shared else "copy") for code, shared in shares.items()])

# %% [markdown]
# Slices and transposes are views. Arithmetic makes a copy, and so does indexing with a list. A reshape is a view when
# it can be, and otherwise copies without telling you. So a function that writes into its argument may change an array
# far away, and the checker will not pass one that does.
#
# ## The map of the course (core)
#
# A network computes its answer in a **forward pass**. A **backward pass** then works out how each number in it should
# change to make the answer better. One idea runs through all that follows: *a forward pass gathers, and its backward
# pass scatters along the same routes.*
#
# | part | lessons |
# |---|---|
# | The idea | [01 backpropagation](01_backprop.ipynb) |
# | Convolution | [02 filters](02_convolution.ipynb), [03 as one matrix product](03_im2col.ipynb) |
# | Its backward pass | [04 where the gradient goes](04_conv_backward.ipynb) |
# | Pooling | [05 what it keeps](05_pooling.ipynb), [06 who gets the gradient](06_argmax_routing.ipynb) |
# | A whole network | [07 the loss](07_softmax.ipynb), [08 checking gradients](08_gradient_checking.ipynb) |
# | Learning | [09 training](09_training.ipynb), [10 stability](10_stability.ipynb) |
# | New images | [11 generalisation](11_generalisation.ipynb) |
# | Making images larger | [12 upsampling](12_upsampling.ipynb), [13 checkerboards](13_checkerboards.ipynb) |
# | Electives | [14 frameworks' conventions](14_conventions.ipynb), [15 speed](15_speed.ipynb) |
# | On your own | [16 the clinic](16_clinic.ipynb), [17 the capstone](17_capstone.ipynb) |
#
# Sections marked *core* are for class, *homework* for afterwards, and *deeper* for the curious. Every lesson runs by
# itself. If one gets into a muddle, choose **Kernel → Restart Kernel and Run All Cells**, which keeps what you wrote.
#
# The notation stays the same throughout. Come back to it when you need it.
#
# | we write | for |
# |---|---|
# | `x`, `y` | the input and the output of a **layer**, one step of a network |
# | `kernel` or $W$, `bias` or $b$ | the numbers that a layer learns |
# | $L$ | the **loss**: one number that says how wrong the network is |
# | `dx`, `dy`, `dW` | the **gradients** $\partial L / \partial x$ and so on. `dx` has the shape of `x`. |
# | `[N, H, W, C]`; `OH`, `OW` | the shape of a batch; the height and width of an output |
# | `k`, `stride`, `pad` | a sliding window's size, its step, and the border added to its input |
# | blue, orange | negative and positive numbers, in pictures |
# | green, purple, red | what a forward pass reads, where a gradient goes, and a fault |
#
# ## Discussion
#
# **1.** `first_try` gives the right answer for the eight digits. Why? What does that say about choosing test inputs?
#
# ### BEGIN SOLUTION
# They have one channel, and moving an axis of length 1 does not change the order of the numbers. An input can be too
# simple to show a fault. A good one has different numbers everywhere, and axes of different lengths above 1.
# ### END SOLUTION
#
# **2.** The picture called "not red" shows little but fur. Where in the cat do its numbers come from?
#
# ### BEGIN SOLUTION
# From the top third. The reshape cuts the line of numbers into three equal parts and calls each a channel. With the
# channels last, the first third of that line holds all three colours of the first 100 rows.
# ### END SOLUTION

# %% [markdown]
# ## Challenge
#
# Cut `cat[:, :450]` into tiles of 50 by 50 pixels, as one batch of shape `[54, 50, 50, 3]`, with two reshapes, one
# transpose and no loop. Look at them with `explore.images(tiles, columns=9)`. Then put the cat together again.
#
# ## What to remember
#
# - A batch of images is an array `[N, H, W, C]`.
# - `reshape` keeps the order of the numbers, and `transpose` changes the order of the axes.
# - The right shape proves little. Look at the numbers, or draw them.
# - A slice is a view. Copy it before you write into it, unless you mean to change the original.
#
# | where | layout | to the other one |
# |---|---|---|
# | this course | channels last | `course.ops.to_nchw(x)`, and back with `from_nchw` |
# | Keras | channels last, by default | `keras.ops.transpose(x, axes)` |
# | PyTorch | channels first | `x.permute(*axes)`; its `transpose` swaps just two axes |

# %%
progress("start")

# %% tags=["teacher"]
assert verdict.mistake == "reshapes"
assert cat.shape == (300, 451, 3) and turned.shape == rewrapped.shape and not np.array_equal(turned, rewrapped)
assert np.array_equal(np.sort(turned, axis=None), np.sort(rewrapped, axis=None))
assert cat.mean(axis=(0, 1)).argmax() == 0
assert a.reshape(3, 2)[0].tolist() == [0, 1] and a.transpose(1, 0)[0].tolist() == [0, 3]
assert list(shares.values()) == [True, True, True, False, False, False]
assert np.array_equal(first_try(digits), channels_first(digits))
assert np.array_equal(first_try(cat[None])[0, 0].ravel(), cat[:100].ravel())
assert cat[:, :450].reshape(6, 50, 9, 50, 3).transpose(0, 2, 1, 3, 4).reshape(-1, 50, 50, 3).shape == (54, 50, 50, 3)

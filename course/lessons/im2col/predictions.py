"""The questions of lesson 03. The notebook supplies each experiment."""

from collections.abc import Callable

from course.explore import Prediction


def predict_column(experiment: Callable[[], object]) -> Prediction:
    shifted = "the whole cat, in one channel, slightly shifted"
    return Prediction(
        "A row of `cols` is one patch. Reshape one column of `cols` into an image instead. What does it show?",
        ["one enlarged patch", "stripes, with no cat to be seen", shifted, "the cat's edges"],
        answer=shifted,
        reason="A column holds the same place in every window, and the windows visit the whole image. So a convolution "
        "is also a weighted sum of shifted copies of its input. Subtract two copies, and edges appear.",
        result=experiment,
    )


def predict_import(experiment: Callable[[], object]) -> Prediction:
    only_one = "right with one channel, wrong with three"
    return Prediction(
        "We multiply our `cols` by their weights, merely transposed. What comes out?",
        ["a shape error", "right both times", only_one, "wrong both times"],
        answer=only_one,
        reason="With one channel, `c, kh, kw` and `kh, kw, c` are the same order, so a test on grey images passes. "
        "With three, most weights meet the wrong number and nothing raises: the filter for horizontal edges "
        "now finds vertical ones.",
        result=experiment,
    )

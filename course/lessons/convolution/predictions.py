"""The questions of lesson 02. The notebook supplies each experiment."""

from collections.abc import Callable

from course.explore import Prediction


def predict_parameters(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "This layer has four 3×3 filters, and reads a 100×150 colour photograph. How many parameters does it have?",
        ["40", "108", "112", "more than a million"],
        answer="112",
        reason="A filter has 3 × 3 weights for each of 3 channels, and one bias: (27 + 1) × 4. The size of the image "
        "does not come into it, because every position uses the same weights.",
        result=experiment,
    )


def predict_last_row(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "A 3×3 kernel of ones crosses a 6×6 image at stride 2, with no padding. We add 99 to the image's bottom row. "
        "Which outputs change?",
        ["all of them", "the bottom row", "none", "none, because these sizes raise an error"],
        answer="none",
        reason="The windows start at rows 0 and 2, so they end at row 4. One more would start at row 4 and need a row "
        "6. The size formula rounds down, and row 5 is dropped without a warning. So is column 5.",
        result=experiment,
    )


def predict_dot(experiment: Callable[[], object]) -> Prediction:
    turned = "the F, turned half a circle"
    return Prediction(
        "The kernel is a letter F, and the image is a single 1 among zeros. What does `filter_2d` return?",
        ["a single dot", "the F, upright", "the F, mirrored left to right", turned],
        answer=turned,
        reason="The first window to reach the dot touches it with the kernel's bottom right corner, and the last with "
        "its top left. So the output lists the weights backwards, along both axes.",
        result=experiment,
    )

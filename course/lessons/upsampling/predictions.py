"""The predictions of lesson 12. They are here so that the notebook does not hold their answers."""

from collections.abc import Callable

from course.explore import Prediction


def predict_taps(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "Lanczos-3 reaches 3 pixels to each side. At most how many inputs have a weight other than 0 in one output?",
        ["3", "6", "7", "It depends on the factor"],
        answer="6",
        reason="An output lies between two inputs, so it finds three on each side and none in the middle. Code often "
        "loops over seven, but then one weight is 0. If it lands on an input, it reads that one alone.",
        result=experiment,
    )


def predict_overshoot(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "Lanczos-3 at factor 4 overshoots a step. Which makes that much smaller: a finer output (factor 32), or a "
        "wider kernel (Lanczos-5)?",
        ["The finer output", "The wider kernel", "Either", "Neither"],
        answer="Neither",
        reason="The factor only says how densely we sample one and the same curve. And a wider kernel has deeper "
        "negative lobes, so it overshoots a little more.",
        result=experiment,
    )


def predict_bicubic(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "Both are called bicubic. On the photograph, how far apart do they get, in grey levels out of 255?",
        [
            "Only by rounding",
            "About 1 level",
            "More than 5 levels, at the border only",
            "More than 5 levels, inside too",
        ],
        answer="More than 5 levels, inside too",
        reason="A different `a` is a different kernel, with deeper lobes, so every sharp edge comes out "
        "differently. A network trained with one is being given other inputs when it is run with the other.",
        result=experiment,
    )

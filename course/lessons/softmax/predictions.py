"""The questions of lesson 07. Each takes the notebook's experiment, and runs it once the student has committed."""

from collections.abc import Callable
from typing import Any

from course.explore import Prediction


def predict_overflow(experiment: Callable[[], Any]) -> Prediction:
    """How soon does exp overflow?"""
    return Prediction(
        "Networks compute in float32, whose largest value is about 3e38. Which is the smallest of these scores that "
        "breaks `naive_softmax` there?",
        ["10", "100", "500", "1000"],
        answer="100",
        reason="The limit is the logarithm of the largest float, which is only about 89. Even float64 gives out at "
        "about 710, so more digits are no cure.",
        result=experiment,
    )


def predict_first_loss(experiment: Callable[[], Any]) -> Prediction:
    """What does groundless confidence cost?"""
    return Prediction(
        "We multiply the last layer's weights by 30. The network makes the very same guesses. What is its loss?",
        ["lower: it is surer of its lucky guesses", "still near ln K", "many times ln K", "NaN"],
        answer="many times ln K",
        reason="Being sure and right saves ln K at most, while being sure and wrong costs without limit. So a first "
        "loss far above ln K says that the scores are too large, or that the loss is summed and not averaged.",
        result=experiment,
    )


def predict_push(experiment: Callable[[], Any]) -> Prediction:
    """Why not the squared error?"""
    return Prediction(
        "The right class falls further and further behind. Under the squared error, its score's gradient...",
        ["grows without limit", "levels off", "fades to 0"],
        answer="fades to 0",
        reason="A probability near 0 hardly moves when its score does, so the worst mistakes get almost no correction. "
        "In cross-entropy the logarithm's slope, 1/p, makes up for exactly that.",
        result=experiment,
    )


def predict_twice(experiment: Callable[[], Any]) -> Prediction:
    """What does a second softmax do?"""
    return Prediction(
        "A model ends in a softmax, and is certain of the right class out of ten. Its probabilities go to "
        "our loss, which treats them as scores. What is the loss?",
        ["0", "about 1.5", "ln 10", "NaN"],
        answer="about 1.5",
        reason="Read as scores, a 1 and nine 0s give the right class e / (e + 9), which is under a quarter. No model "
        "can do better, so the loss stalls there, and nothing crashes. This course's models refuse the pairing when "
        "you set them up for training.",
        result=experiment,
    )

"""The questions of lesson 01. Each takes the notebook's experiment, and runs it once the student has committed."""

from collections.abc import Callable
from typing import Any

from course.explore import Prediction


def predict_branches(experiment: Callable[[], Any]) -> Prediction:
    """What does a value that is used twice receive?"""
    return Prediction(
        "The first path alone would give x a gradient of 3, and the second alone 4. What does a nudge measure?",
        ["3.5, their mean", "4, the larger", "7, their sum", "12, their product"],
        answer="7, their sum",
        reason="One nudge travels down both paths at once, and both changes arrive in the loss. Branches add.",
        result=experiment,
    )


def predict_no_mask(experiment: Callable[[], Any]) -> Prediction:
    """How far does a fault in one backward step spread?"""
    return Prediction(
        "Suppose that ReLU's backward pass lets every gradient through. Which gradients come out wrong?",
        ["none: ReLU has no weights", "those of W1 and b1", "those of W2 and b2", "all four"],
        answer="those of W1 and b1",
        reason="The backward pass reaches W2 and b2 before it meets the ReLU, so they are safe. Everything nearer the "
        "input inherits the fault. Nothing raises an error, and every shape is right: only a nudge can tell.",
        result=experiment,
    )


def predict_step(experiment: Callable[[], Any]) -> Prediction:
    """How far can a gradient be trusted?"""
    return Prediction(
        "We take one step against the gradient, at ever larger rates. What happens to the loss after that step?",
        ["the larger the rate, the lower the loss", "it falls to 0 and stays there", "it falls, and then rises"],
        answer="it falls, and then rises",
        reason="The gradient is the slope here, and says nothing about how soon that slope changes. Its promise, the "
        "dashed line, holds only for small steps.",
        result=experiment,
    )

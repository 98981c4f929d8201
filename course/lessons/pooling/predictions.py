"""The predictions of lesson 05. They are here so that the notebook does not hold their answers."""

from collections.abc import Callable

from course.explore import Prediction


def predict_shift(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "The maps move one pixel to the right. By how much does their 2×2 max pooling change?",
        ["Not at all", "By about 5%", "By about 20%", "By more than 50%"],
        answer="By more than 50%",
        reason="Half of the columns cross into the next window. Pooling softens the change, and larger windows soften "
        "it more, but only the one window that covers everything removes it.",
        result=experiment,
    )


def predict_corner(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "Every pixel is −9. We pad with one ring of zeros, and pool with 3×3 windows. What do max and average give in "
        "a corner?",
        ["−9 and −9", "0 and −9", "0 and −4", "−9 and −4"],
        answer="0 and −4",
        reason="A corner window holds four pixels and five zeros. A zero wins the maximum, and the average is −36/9. "
        "Both report a feature that the image does not have.",
        result=experiment,
    )


def predict_shuffle(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "We shuffle the positions of the feature map at random. Which global pooling notices?",
        ["Max", "Average", "Both", "Neither"],
        answer="Neither",
        reason="Neither a maximum nor a mean depends on the order of its terms. Whatever a network needs to know about "
        "arrangement must already be in the channels before it pools globally.",
        result=experiment,
    )

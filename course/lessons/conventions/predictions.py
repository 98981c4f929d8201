"""The predictions of lesson 14. They are here so that the notebook does not hold their answers."""

from collections.abc import Callable

from course.explore import Prediction


def predict_full(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        'With 6 cells and a kernel of 3, a "full" convolution has 8 outputs. How many has MXNet\'s "full" pooling, '
        "with a window of 3, stride 1 and `pad=0`?",
        ["4", "5", "6", "8"],
        answer="4",
        reason='The two share only a word. A "full" convolution pads by k − 1 on each side. "Full" pooling only rounds '
        "the size up, and at stride 1 there is nothing to round.",
        result=experiment,
    )


def predict_negative(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "Legacy MXNet max-pools −3 −1 −4 −2 −6 −5 with window 3, stride 2 and `pad=1`. What is its first output, "
        "and which input gets that output's gradient?",
        ["−1, and the −1 gets it", "−3, and the −3 gets it", "0, and the −1 gets it", "0, and no input gets it"],
        answer="0, and no input gets it",
        reason="Its padding is real zeros, and 0 beats every negative number. The gradient goes to the winner, which "
        "is not part of the input. In Keras and PyTorch, padding can never win a maximum.",
        result=experiment,
    )


def predict_port(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        'A 3×3 convolution with stride 2 and `padding="same"` is ported from Keras to PyTorch as `padding=1`, with the '
        "same weights. On a 28×28 digit with a black border, how do the two outputs compare?",
        ["They are equal", "Their shapes differ", "They differ only at the border", "They differ all along the stroke"],
        answer="They differ all along the stroke",
        reason="Both are 14×14. But Keras pads only at the bottom and the right here, so every one of its windows lies "
        "a pixel further down and to the right than PyTorch's.",
        result=experiment,
    )


def predict_nan(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "The window is 1, NaN, 9, NaN. What does the search with `value > best` take for its maximum?",
        ["1", "9", "The first NaN", "The last NaN"],
        answer="9",
        reason="Every comparison with NaN is false, so a NaN never replaces the best so far, and vanishes from the "
        "output. PyTorch uses the second test. It keeps NaN, and routes the gradient to the last one.",
        result=experiment,
    )

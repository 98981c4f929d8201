"""The predictions of lesson 10. They are here so that the notebook does not hold their answers."""

from collections.abc import Callable

from course.explore import Prediction


def predict_large(experiment: Callable[[], object]) -> Prediction:
    answer = "It starts in the hundreds, falls fast, and the network learns nothing"
    return Prediction(
        "Every weight is drawn from N(0, 1), with deviation 1. What does the loss do?",
        ["It is NaN within a few steps", "It starts high, and the network soon catches up", answer, "It never moves"],
        answer=answer,
        reason="Huge scores make confident errors, but a stable softmax keeps them finite. The quickest way down is to "
        "silence the network, so the first large steps push nearly every ReLU below zero. The loss then sinks towards "
        "ln 10, the price of a blind guess.",
        result=experiment,
    )


def predict_equal(experiment: Callable[[], object]) -> Prediction:
    answer = "Zeros learn nothing; 0.02 learns, with all its filters alike"
    return Prediction(
        "In one network every weight starts at 0, and in another at 0.02. What happens?",
        ["Neither learns anything", "Both learn, with all their filters alike", "Both learn as usual", answer],
        answer=answer,
        reason="A kernel's gradient is its input times what comes back through the later kernels. With zeros, one of "
        "those is always 0, so no kernel moves. With 0.02 they move, but equal filters get equal gradients and stay "
        "equal: each layer has in effect one filter. The last layer's columns do part, as their labels differ.",
        result=experiment,
    )


def predict_rate(experiment: Callable[[], object]) -> Prediction:
    answer = "A spike, and then a flat line near ln 10"
    return Prediction(
        "We start from good weights, and raise the learning rate from 0.02 to 1. What does the loss do?",
        ["It grows until it is NaN", answer, "It swings wildly for ever", "It falls faster, with more noise"],
        answer=answer,
        reason="It starts to blow up, as on the parabola. But the huge steps throw the ReLUs far below zero, where "
        "they pass no gradient, and so they never return. A rate that is too high can end in a calm, flat curve.",
        result=experiment,
    )


def predict_stalled(experiment: Callable[[], object]) -> Prediction:
    answer = "A: tiny weights. B: low rate. C: high rate"
    return Prediction(
        "One run started from tiny weights, one had too low a rate, and one too high a rate. Which is which?",
        [
            "A: low rate. B: high rate. C: tiny weights",
            "A: low rate. B: tiny weights. C: high rate",
            answer,
            "A: tiny weights. B: high rate. C: low rate",
        ],
        answer=answer,
        reason="A's gradients are tiny, because its weights pass little forward or back. B's are large, and its steps "
        "too short to use them. C's are zero, because a high rate killed its ReLUs. Even there the last bias has a "
        "gradient, so the total norm in the whole logs below cannot tell A from C, once C's spike is over.",
        result=experiment,
    )

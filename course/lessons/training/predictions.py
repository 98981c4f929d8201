"""The predictions of lesson 09. They are here so that the notebook does not hold their answers."""

from collections.abc import Callable

from course.explore import Prediction


def predict_sorted(experiment: Callable[[], object]) -> Prediction:
    answer = "A lower loss on most batches, and a far worse accuracy"
    return Prediction(
        "The same digits, once each, but sorted: all the 0s, then all the 1s, and so on. Compared with the shuffled "
        "run, what do we get?",
        [
            "The same result: the gradients add up to the same total",
            "A higher loss on most batches, and a far worse accuracy",
            answer,
            "A lower loss on most batches, and a better accuracy",
        ],
        answer=answer,
        reason='While only 3s arrive, "always say 3" is a perfect rule, so the loss of a typical batch is tiny. Each '
        "new class brings a spike and overwrites the last. A batch must be a fair sample, or its gradient belongs to "
        "another problem.",
        result=experiment,
    )


def predict_scrambled(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "We train both networks afresh on the scrambled digits, and test them on digits scrambled in the same way. "
        "Which loses accuracy?",
        ["Both fall to chance", "Only the dense network", "Only the convolutional network", "Neither"],
        answer="Only the convolutional network",
        reason="A dense layer has a weight for every pixel and no idea which are neighbours, so scrambling only "
        "renames its weights. A convolution bets that neighbours belong together, and that a pattern means the same "
        "everywhere. The bet is why it wins on real images, and why it loses here.",
        result=experiment,
    )

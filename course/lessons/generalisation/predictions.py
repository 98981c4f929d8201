"""The predictions of lesson 11. They are here so that the notebook does not hold their answers."""

from collections.abc import Callable

from course.explore import Prediction


def predict_random_labels(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "We deal the labels out at random, so that an image says nothing about its label, and train as before. What "
        "accuracy does the network reach on its training images?",
        ["About 10%", "About 30%", "About 60%", "Over 90%"],
        answer="Over 90%",
        reason="It has hundreds of weights for each image, and can learn them all by heart. So a perfect training "
        "score is no evidence that it has learnt anything about clothes.",
        result=experiment,
    )


def predict_leak(experiment: Callable[[], object]) -> Prediction:
    answer = "Much better than on the test images"
    return Prediction(
        "We train on three quarters of this pool, and validate on the rest. How does the validation accuracy look?",
        ["Much worse than on the test images", "About the same as on the test images", answer],
        answer=answer,
        reason="Nearly every validation image has a twin in the training set, so learning by heart pays. A leak "
        "flatters the score, and that is its danger: nobody hunts for a bug behind good news.",
        result=experiment,
    )


def predict_sorted_split(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "The images are sorted by label. We hold out the last fifth, and `fit` shuffles the rest as usual. What is "
        "the validation accuracy?",
        ["As good as ever", "A little lower", "About 10%, like a blind guess", "About 0%"],
        answer="About 0%",
        reason="The last fifth is two whole classes, which the network never meets. It learns that they are never "
        "the answer, and so does worse than guessing. Shuffling after the split is too late.",
        result=experiment,
    )

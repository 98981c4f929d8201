"""The predictions of lesson 17. They are here so that the notebook does not hold their answers."""

from collections.abc import Callable

from course.explore import Prediction


def predict_frozen_ladder(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "We freeze both convolutions at their random first weights, so that only the last layer learns. Which rungs "
        "of the ladder fail?",
        ["None", "Rung 2, the gradients", "Rung 3, ten samples", "Rungs 3 and 4, ten samples and five epochs"],
        answer="None",
        reason="The gradients are right, though never applied, and the last layer can memorise and learn alone. So "
        "seeing a network learn does not show that its convolutions do.",
        result=experiment,
    )


def predict_frozen_score(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "Now the frozen network gets the whole training run. How does its validation accuracy compare with that of "
        "the network whose filters learn?",
        ["It stays near 10%", "It reaches about half as much", "It ends less than 10 points behind", "It ends ahead"],
        answer="It ends less than 10 points behind",
        reason="Random filters already respond to edges and patches, and these small, centred pictures ask for little "
        "more. Another seed could move a validation gap this small, so look at the training curves too. It is the "
        "gradient check, and not the score, that shows your backward passes to be right.",
        result=experiment,
    )

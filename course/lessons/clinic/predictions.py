"""The predictions of lesson 16. They are here so that the notebook does not hold their answers."""

from collections.abc import Callable

from course.explore import Prediction, table
from course.lessons.clinic.faults import FAULTS
from course.lessons.clinic.figures import WAITING

RUNGS = ["Rung 1 alone", "Rung 2 alone", "Rungs 1 and 2", "Rungs 2 and 3", "Rungs 2, 3 and 4"]


def predict_healthy() -> Prediction:
    rows = [[letter, FAULTS[fault].what] for letter, fault in WAITING.items()]
    return Prediction(
        "Which of the four is the healthy one?",
        list(WAITING),
        answer="C",
        reason="Nothing in the curves says so. The best score is that of a network which has seen most of its "
        "examination paper, and two with a wrong convolution keep pace with the sound one.",
        result=lambda: table(["run", "what it has"], rows),
    )


def predict_offset(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "A convolution starts its windows at `(oh - pad)*stride`, not at `oh*stride - pad`, in both of its passes. "
        "Which rungs fail?",
        RUNGS,
        answer="Rung 1 alone",
        reason="The layer computes a shifted picture, and backward is the true gradient of that. A gradient check asks "
        "only whether the two passes agree with each other. The later layers learn to read the shifted picture.",
        result=experiment,
    )


def predict_assigning(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "The col2im of layer 3 has `=` where it needs `+=`, so most of its `dx` is overwritten. Which rungs fail?",
        RUNGS,
        answer="Rung 2 alone",
        reason="It memorises ten samples and it learns, since layers 3, 5 and 9 still get the right gradients. Read "
        "the finding: `3.kernel` is not on the list. A wrong `dx` shows in the layers before the culprit.",
        result=experiment,
    )

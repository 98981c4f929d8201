"""The predictions of lesson 06. They are here so that the notebook does not hold their answers."""

from collections.abc import Callable

from course.explore import Prediction


def predict_overlap(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "A 3×3 input has its largest value in the centre. It is max-pooled with 2×2 windows and stride 1, and the four "
        "outputs get the gradients 1, 2, 3 and 4. What gradient does the centre get?",
        ["1, from the first window", "10, the sum", "2.5, the mean", "4, from the last window"],
        answer="10, the sum",
        reason="The centre was copied into all four outputs. Nudge it and all four move, so their effects add.",
        result=experiment,
    )


def predict_erasing(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "We set every losing pixel of the digit to 0, which is three pixels in four, and pool again. What comes out?",
        ["Exactly the same output", "Nearly the same output", "A fainter digit", "A digit with holes in it"],
        answer="Exactly the same output",
        reason="No pixel is negative, so a loser set to 0 cannot overtake its winner, and the output is a copy of the "
        "winners. No later layer can tell these two images apart.",
        result=experiment,
    )


def predict_ties(experiment: Callable[[], object]) -> Prediction:
    return Prediction(
        "Each of the digit's 196 windows gets a gradient of 1, and we route by equality. What does `dx` sum to?",
        ["Less than 196: rounding makes some comparisons fail", "Exactly 196", "A little over 196", "Over 500"],
        answer="Over 500",
        reason="Most windows lie on the black background, where all four pixels equal the maximum and each gets the "
        "whole gradient. Rounding plays no part: the maximum is a copy of a pixel, so it compares equal.",
        result=experiment,
    )

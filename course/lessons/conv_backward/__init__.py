"""Lesson 04: where does a convolution's gradient go?"""

from course.lessons.conv_backward import exercises as exercises
from course.lessons.conv_backward.explorers import coverage_explorer, scatter_explorer
from course.lessons.conv_backward.figures import LETTER, hidden_filter, learning, stamps, there_and_back
from course.lessons.conv_backward.predictions import predict_blame, predict_order, predict_round_trip

__all__ = [
    "LETTER",
    "coverage_explorer",
    "hidden_filter",
    "learning",
    "predict_blame",
    "predict_order",
    "predict_round_trip",
    "scatter_explorer",
    "stamps",
    "there_and_back",
]

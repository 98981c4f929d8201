"""Lesson 02: what does a filter compute?"""

from course.lessons.convolution import exercises as exercises
from course.lessons.convolution.explorers import kernel_explorer, size_explorer, window_explorer
from course.lessons.convolution.figures import bank, three_filters
from course.lessons.convolution.predictions import predict_dot, predict_last_row, predict_parameters

__all__ = [
    "bank",
    "kernel_explorer",
    "predict_dot",
    "predict_last_row",
    "predict_parameters",
    "size_explorer",
    "three_filters",
    "window_explorer",
]

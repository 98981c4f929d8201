"""Lesson 01: what does a backward pass compute?"""

from course.lessons.backprop import exercises as exercises
from course.lessons.backprop.explorers import dense_explorer, neuron_explorer, threes_and_eights, two_ways
from course.lessons.backprop.predictions import predict_branches, predict_no_mask, predict_step

__all__ = [
    "dense_explorer",
    "neuron_explorer",
    "predict_branches",
    "predict_no_mask",
    "predict_step",
    "threes_and_eights",
    "two_ways",
]

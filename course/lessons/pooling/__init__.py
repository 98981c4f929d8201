"""Lesson 05: what does pooling keep?"""

from course.lessons.pooling import exercises as exercises
from course.lessons.pooling.explorers import field_explorer, photo_explorer, shift_explorer, window_explorer
from course.lessons.pooling.predictions import predict_corner, predict_shift, predict_shuffle

__all__ = [
    "field_explorer",
    "photo_explorer",
    "predict_corner",
    "predict_shift",
    "predict_shuffle",
    "shift_explorer",
    "window_explorer",
]

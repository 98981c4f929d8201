"""Lesson 12: why do sharp kernels ring?"""

from course.lessons.upsampling import exercises as exercises
from course.lessons.upsampling.explorers import kernel_explorer, lobe_explorer, photo_explorer, word
from course.lessons.upsampling.predictions import predict_bicubic, predict_overshoot, predict_taps

__all__ = [
    "kernel_explorer",
    "lobe_explorer",
    "photo_explorer",
    "predict_bicubic",
    "predict_overshoot",
    "predict_taps",
    "word",
]

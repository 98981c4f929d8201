"""Ways to find out whether a layer or a model is right."""

from course.verify import reference
from course.verify.gradients import gradient_check
from course.verify.rungs import ladder

__all__ = ["gradient_check", "ladder", "reference"]

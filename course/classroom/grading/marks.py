"""What grading finds out, and the exercises that it goes by."""

import importlib.util
import sys
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path

from course.errors import FileFormatError
from course.exercises.catalogue import EXERCISES, LESSONS, Exercise


@dataclass
class Mark:
    """`status` is passed, wrong, not attempted, missing or error. `html` is the verdict on the answer's `code`."""

    status: str
    mistake: str | None = None
    note: str = ""
    html: str = ""
    code: str = ""


@dataclass
class Student:
    """`marks` is by exercise, and `answers` holds the questions and written answers of each file."""

    name: str
    marks: dict[str, Mark] = field(default_factory=dict)
    answers: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def mark(self, exercise: Exercise) -> Mark:
        return self.marks.get(exercise.name, Mark("missing", note="No notebook with this exercise could be read."))

    @property
    def problems(self) -> list[str]:
        """Whatever the teacher should look at before trusting the marks."""
        return self.notes + [f"{name}: {mark.note}" for name, mark in self.marks.items() if mark.note]


def passes(marks: dict[str, Mark]) -> int:
    return sum(mark.status == "passed" for mark in marks.values())


def load_exercises(path: Path) -> list[Exercise]:
    """Import a teacher's file, under the name by which the notebooks import it, and return what it registers."""
    loader = SourceFileLoader(path.stem, str(path))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(path.stem, loader))
    module.__file__ = str(path)
    before = list(EXERCISES.values())
    sys.modules.setdefault(path.stem, module)
    sys.path.append(str(path.parent))
    try:
        loader.exec_module(module)
    except Exception as error:
        raise FileFormatError(f"Could not load the exercises in {path}. {type(error).__name__}: {error}") from error
    added = [each for each in EXERCISES.values() if each not in before and not each.origin.startswith(LESSONS)]
    if not added:
        raise FileFormatError(f"{path} registers no exercise. It should call course.exercises.register.")
    return added

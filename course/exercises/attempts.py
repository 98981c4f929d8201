"""Run an answer on one case, and survive whatever it does."""

import copy
import dis
import inspect
import io
import linecache
import traceback
import warnings
from contextlib import AbstractContextManager, nullcontext, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np

from course.exercises.borrowing import code_of
from course.exercises.catalogue import Answer, Case, Exercise
from course.exercises.comparing import freeze

MOST_CHARACTERS = 600


@dataclass
class Attempt:
    """What happened: a frozen result or an error in words, the arguments that were changed, and what was printed."""

    result: Any = None
    error: str | None = None
    unwritten: bool = False
    changed: tuple[str, ...] = ()
    printed: str = ""


class _Beginning(io.StringIO):
    """Keeps only the beginning of what is printed."""

    def write(self, text: str) -> int:
        room = MOST_CHARACTERS - self.tell()
        if room >= 0:
            super().write(text if len(text) <= room else text[:room] + " ...")
        return len(text)


def attempt(exercise: Exercise, answer: Answer, case: Case, watching: AbstractContextManager | None = None) -> Attempt:
    """The answer gets its own copy of the arguments. Only an interrupt gets out of here."""
    arguments, printed, outcome = copy.deepcopy(case.arguments), _Beginning(), Attempt()
    try:
        with redirect_stdout(printed), redirect_stderr(printed), np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with watching or nullcontext():
                outcome.result = freeze(exercise.call(answer, arguments))
    except KeyboardInterrupt as interrupt:
        note = f"Interrupted with {case}. Can every loop end?{_their_line(interrupt, answer)}"
        raise KeyboardInterrupt(note) from None
    except (Exception, SystemExit) as error:
        outcome.unwritten = isinstance(error, NotImplementedError)
        summary = f"{type(error).__name__}: {str(error)[:MOST_CHARACTERS]}".removesuffix(": ")
        outcome.error = summary + (_their_line(error, answer) or _how_it_is_called(exercise, error))
    outcome.changed = tuple(name for name, value in case.arguments.items() if _changed(value, arguments[name]))
    outcome.printed = printed.getvalue()
    return outcome


def _their_line(error: BaseException, answer: Answer) -> str:
    """The innermost line that belongs to the answer's own notebook or file."""
    steps, own = list(traceback.walk_tb(error.__traceback__)), code_of(answer)
    home = next((frame.f_globals for frame, _ in steps if frame.f_code in own), None)
    for frame, number in reversed(steps):
        if frame.f_globals is home:
            line = linecache.getline(frame.f_code.co_filename, number or 0).strip()[:200]
            return f"\nIn {frame.f_code.co_name}, line {number}:  {line}".rstrip(": ")
    return ""


def _how_it_is_called(exercise: Exercise, error: BaseException) -> str:
    if exercise.run or not isinstance(error, TypeError):
        return ""
    names = [name for name in inspect.signature(exercise.reference).parameters if name in exercise.cases[0].arguments]
    return f"\nThe checker calls {exercise.name}({', '.join(names)})."


def _changed(before: Any, after: Any) -> bool:
    if isinstance(before, dict):
        return list(before) != list(after) or _changed(list(before.values()), list(after.values()))
    if isinstance(before, list | tuple):
        return len(before) != len(after) or any(map(_changed, before, after))
    if isinstance(before, np.ndarray | int | float):
        return np.shape(before) != np.shape(after) or np.asarray(before).tobytes() != np.asarray(after).tobytes()
    return False


def is_empty(answer: Answer) -> bool:
    """Is its whole body `pass`, `...` or a docstring? For a class, is that so of all but its constructor?"""
    idle = {"NOP", "LOAD_CONST", "RETURN_CONST", "RETURN_VALUE"}
    bodies = [dis.get_instructions(code) for code in code_of(answer) if code.co_name != "__init__"]
    steps = [step for body in bodies for step in body if step.opname != "RESUME"]
    return bool(steps) and all(step.opname in idle and step.argval in (None, ...) for step in steps)

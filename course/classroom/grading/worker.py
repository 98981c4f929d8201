"""The process that runs one notebook's answers. It reads `job.json`, and writes a file for each exercise in turn."""

import ast
import importlib
import json
import linecache
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from course.classroom.grading.marks import Mark, load_exercises
from course.classroom.grading.selection import Statement, needed_for
from course.exercises.catalogue import Exercise, find
from course.exercises.judging import judge

IN_CASE_DELETED = """
import numpy as np
import course
from course import layers
from course.exercises import check, working
from course.layers import Layer
"""


def parse(code: dict[str, str]) -> tuple[list[Statement], dict[str, str]]:
    """The statements of all the cells, and the syntax error that lost each name of a cell that is no Python."""
    statements: list[Statement] = []
    errors: dict[str, str] = {}
    for number, source in code.items():
        cell = f"<cell {number}>"
        try:
            python = TransformerManager().transform_cell(re.sub(r"\A\s*%%(time|capture)\b.*", "", source))
            linecache.cache[cell] = (len(python), None, python.splitlines(keepends=True), cell)
            statements += [Statement(node, cell) for node in ast.parse(python, cell).body]
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            names = re.findall(r"^\s*(?:def|class) +(\w+)", source, re.MULTILINE)
            errors |= dict.fromkeys(names, f"Its cell does not run. {type(error).__name__}: {error}")
    return statements, errors


def without_spare_stubs(statements: list[Statement]) -> list[Statement]:
    """A blank copy of a cell must not hide the one that was filled in."""
    written = {name for each in statements if each.is_definition and not each.is_stub for name in each.binds}
    return [each for each in statements if not (each.is_stub and each.binds <= written)]


def answer_name(exercise: str, statements: list[Statement]) -> str:
    """The exercise's own name, unless only `check(other, name="exercise")` leads to something written."""
    if any(exercise in each.binds and not each.is_stub for each in statements):
        return exercise
    pattern = rf"check\((\w+), name='{exercise}'\)"
    return [exercise, *(name for each in statements for name in re.findall(pattern, each.text))][-1]


def as_when_checked(name: str, statements: list[Statement]) -> list[Statement]:
    """Up to the check of the last definition. Later cells reuse names, so they only supply what is still missing."""
    binding = [index for index, each in enumerate(statements) if name in each.binds]
    written = [index for index in binding if statements[index].is_definition and not statements[index].is_stub]
    last = (written or binding)[-1]
    after = list(enumerate(statements))[last:]
    checks = [index for index, each in after if re.search(rf"\bcheck\({name}\b", each.text)]
    same_cell = [index for index, each in after if each.code.co_filename == statements[last].code.co_filename]
    end = checks[0] if checks else same_cell[-1]
    chosen = statements[: last + 1] + [each for each in statements[last + 1 : end + 1] if name not in each.binds]
    bound = {bound for each in chosen for bound in each.binds}
    for each in statements[end + 1 :]:
        if each.binds - bound and (each.is_import or not each.binds & bound):
            chosen.append(each)
            bound |= each.binds
    return chosen


def run(statements: list[Statement], namespace: dict[str, Any]) -> dict[Statement, str]:
    """Run them all, and return the errors of those that failed."""
    errors = {}
    for statement in statements:
        try:
            exec(statement.code, namespace)
        except (Exception, SystemExit) as error:
            where = f"Line {statement.node.lineno} of {statement.code.co_filename.strip('<>')}"
            errors[statement] = f"{where} raised {type(error).__name__}: {error}"[:400]
    return errors


def mark(exercise: Exercise, statements: list[Statement], syntax_errors: dict[str, str]) -> Mark:
    name = answer_name(exercise.name, statements)
    binding = [each for each in statements if name in each.binds]
    if name in syntax_errors and all(each.is_stub for each in binding):
        return Mark("error", note=syntax_errors[name])
    if not binding:
        return Mark("missing", note=f"The notebook does not define {name}.")

    namespace: dict[str, Any] = {"__name__": "__main__"}
    exec(IN_CASE_DELETED, namespace)
    needed = needed_for(name, as_when_checked(name, statements))
    failed = run(needed, namespace)
    errors = " ".join(list(run(list(failed), namespace).values())[:3])  # a second try, for cells out of order
    if not callable(namespace.get(name)):
        return Mark("error", note=errors or f"{name} is not a function or a class.")
    verdict = judge(exercise, namespace[name])
    status = "passed" if verdict.passed else "wrong" if verdict.attempted else "not attempted"
    notes = [] if verdict.passed else [errors]
    if sum(each.is_definition for each in binding) > 1:
        notes.append(f"{name} is written more than once, and the last one was judged.")
    code = [each for each in needed if name in each.binds][-1].as_written() if verdict.attempted else ""
    return Mark(status, verdict.mistake, " ".join(notes).strip(), verdict._repr_html_(), code)


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_bytes())
    if job["teacher"]:
        load_exercises(Path(job["teacher"]))
    for module in job["modules"]:
        importlib.import_module(module)
    exercises = [find(name) for name in job["exercises"]]
    sys.path.append(str(Path.cwd()))  # last, so that a student's own random.py hides nothing
    (folder / "ready").touch()
    statements, syntax_errors = parse(job["code"])
    statements = without_spare_stubs(statements)
    for index, exercise in enumerate(exercises):
        result = mark(exercise, statements, syntax_errors)
        (folder / "unfinished").write_text(json.dumps(asdict(result)), encoding="utf-8")
        (folder / "unfinished").replace(folder / f"{index}.json")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

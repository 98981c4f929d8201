"""Grading the real lessons: a generated class with known mistakes, and nbgrader."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import pytest

from course.classroom.cli import main
from course.classroom.lab import jupyter_environment
from course.classroom.source import ANSWER_STUB

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
LESSON = "06_argmax_routing.ipynb"
ANSWER = """def max_pool_backward(x, dy, k, stride):
    dx = np.zeros(x.shape)
    for i, j in np.ndindex(dy.shape):
        best, winner = -np.inf, (i * stride, j * stride)
        for row in range(i * stride, i * stride + k):
            for column in range(j * stride, j * stride + k):
                if x[row, column] > best:
                    best, winner = x[row, column], (row, column)
        dx[winner] += dy[i, j]
    return dx
"""
EDITS = {
    "right": ("", ""),
    "assigns": ("+=", "="),
    "last_tie": ("> best", ">= best"),
    "zero_start": ("-np.inf", "0"),
    "unknown": ("return dx", "return dx + 1"),
    "endless": ("return dx", "while True: pass"),
}
CLASS = ["right"] * 13 + ["assigns"] * 8 + ["last_tie"] * 4 + ["zero_start"] * 2 + ["unknown"] * 2 + ["endless"]


def load(folder):
    return json.loads((ROOT / folder / LESSON).read_bytes())


def save(notebook, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook), encoding="utf-8")


def marks(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def handin(kind, habit):
    """The student's copy with one exercise and the questions answered, saved with one of five habits."""
    notebook = load("notebooks")
    cells = notebook["cells"]
    exercise = next(cell for cell in cells if cell["id"] == "exercise-max_pool_backward")
    blank = dict(exercise)
    exercise["source"] = ANSWER.replace(*EDITS[kind])
    for cell in cells:
        cell["source"] = "".join(cell["source"]).replace(ANSWER_STUB, f"I think {kind}.")
        if cell["id"].startswith("check-"):
            cell["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "Passed: all cases pass."}]
    if habit == 1:  # an editor that keeps no metadata
        notebook["metadata"] = {"colab": {}, "kernelspec": {"name": "conda-env-py"}}
        notebook["cells"] = [{"cell_type": cell["cell_type"], "source": cell["source"]} for cell in cells]
    elif habit == 2:
        cells.append(blank)
    elif habit == 3:
        cells.insert(0, cells.pop(cells.index(exercise)))
        cells.insert(0, {"cell_type": "code", "source": "1 / 0"})
    elif habit == 4:
        notebook["cells"] = [cell for cell in cells if "check" not in cell["source"] or cell["cell_type"] != "code"]
    return notebook


def test_a_class_of_thirty(tmp_path):
    for number, kind in enumerate(CLASS):
        name = f"élève {number:02}" + (".ipynb" if number % 2 else "/my copy.ipynb")
        save(handin(kind, number % 5), tmp_path / "class" / name)
    assert main(["grade", str(tmp_path / "class"), "--seconds", "10"]) == 0

    out = tmp_path / "class-grades"
    for number, (kind, row) in enumerate(zip(CLASS, marks(out / "marks.csv"), strict=True)):
        named = f"max_pool_backward: {kind}" if kind in ("assigns", "last_tie", "zero_start") else ""
        assert (row["student"], row["passed"], row["mistakes"]) == (
            f"élève {number:02}",
            str(int(kind == "right")),
            named,
        )
        assert bool(row["problems"]) == (kind == "endless")
        feedback = (out / "feedback" / f"{row['student']}-feedback.html").read_text(encoding="utf-8")
        assert set(re.findall("<blockquote>(.*?)</blockquote>", feedback, re.DOTALL)) == {f"I think {kind}."}
    page = (out / "class.html").read_text(encoding="utf-8")
    ranking = re.findall(r"<td>(\d+)</td><td><code>max_pool_backward</code></td><td><b>(\w+)</b>", page)
    assert [(name, int(count)) for count, name in ranking] == Counter(CLASS).most_common(4)[1:]
    assert "43%" in page


def test_every_lesson_gets_full_marks_solved_and_none_blank(tmp_path):
    for student, folder in [("blank", "notebooks"), ("solved", "solutions")]:
        shutil.copytree(ROOT / folder, tmp_path / "class" / student, ignore=shutil.ignore_patterns("*.py"))
    assert main(["grade", str(tmp_path / "class"), "--seconds", "60"]) == 0
    blank, solved = marks(tmp_path / "class-grades" / "marks.csv")
    assert (blank["passed"], blank["problems"]) == ("0", "")
    assert (solved["passed"], solved["problems"]) == (solved["out of"], "")
    sources = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "notebooks").glob("*.ipynb"))
    assert set(re.findall(r'"id": "check-(\w+)"', sources)) <= set(solved)


def test_nbgrader_autograde(tmp_path):
    def nbgrader(*arguments):
        command = [sys.executable, "-m", "nbgrader", *arguments]
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])  # nbgrader starts `alembic`
        subprocess.run(command, cwd=tmp_path, env=os.environ | jupyter_environment() | {"PATH": path}, check=True)

    save(load("notebooks"), tmp_path / "source/week" / LESSON)
    nbgrader("generate_assignment", "week", "--ClearSolutions.enabled=False")
    notebook = json.loads((tmp_path / "release/week" / LESSON).read_bytes())
    assert [cell["source"] for cell in notebook["cells"]] == [cell["source"] for cell in load("notebooks")["cells"]]
    save(notebook, tmp_path / "submitted/blank/week" / LESSON)
    solutions = {cell["id"]: cell["source"] for cell in load("solutions")["cells"]}
    for cell in notebook["cells"]:
        if cell["id"].startswith("exercise-"):
            cell["source"] = solutions[cell["id"]]
    save(notebook, tmp_path / "submitted/solved/week" / LESSON)
    nbgrader("autograde", "week", "--ExecutePreprocessor.timeout=300")
    nbgrader("export")

    checks = [cell["metadata"]["nbgrader"] for cell in notebook["cells"] if cell["id"].startswith("check-")]
    scores = {row["student_id"]: float(row["score"]) for row in marks(tmp_path / "grades.csv")}
    assert scores == {"blank": 0, "solved": sum(check["points"] for check in checks)} and scores["solved"] > 0

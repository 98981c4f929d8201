"""`course grade`, on a teacher's own exercises and untidy hand-ins."""

import csv
import json
import os
import subprocess
import sys

import pytest

from course.classroom.cli import main
from course.classroom.grading import handins, reports, worker
from course.classroom.grading.marks import Student
from course.exercises import Case, catalogue, register

TEACHER = """
import numpy as np
from course.exercises import Case, Mistake, register

cases = [Case(x=np.array([1.0, -3.0]))]
register("doubled", lambda x: 2 * x, cases=cases, mistakes=[Mistake("squares", "squaring", "Twice?", lambda x: x * x)])
register("negated", lambda x: -x, cases=cases)
"""
RIGHT, WRONG = "def doubled(x):\n    return x + x", "def doubled(x):\n    return x**2"
STUB, NEGATED = "def doubled(x):\n    raise NotImplementedError", "def negated(x):\n    return 0 - x"


def notebook(*cells):
    cells = [
        {"cell_type": "code", "source": cell.splitlines(True)} if isinstance(cell, str) else cell for cell in cells
    ]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"name": "other"}}, "nbformat": 4})


def text(source, **metadata):
    return {"cell_type": "markdown", "source": source, "metadata": metadata}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def grade(tmp_path, files, *options):
    write(tmp_path / "in", files)
    write(tmp_path, {"week3.py": TEACHER})
    command = [sys.executable, "-m", "course", "grade", "in", "--exercises", "week3.py", *options]
    narrow_terminal = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run(command, cwd=tmp_path, env=narrow_terminal, capture_output=True, text=True)
    assert result.returncode == 0 and "Grading: 100%" in result.stderr, result.stderr
    with (tmp_path / "in-grades" / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ([RIGHT], "passed"),
        ([STUB], "not attempted"),
        (["x = 1"], "missing"),
        ([RIGHT, STUB], "passed"),
        ([WRONG, RIGHT], "passed"),
        ([RIGHT, WRONG], "wrong"),
        ([RIGHT + "\n    raise NotImplementedError", STUB], "passed"),
        (["1 / 0", "this is no Python", "while True: pass", "import absent", RIGHT], "passed"),
        (["%matplotlib inline\n!echo hello\n" + RIGHT + "\ndoubled??"], "passed"),
        (["%%time\n" + RIGHT], "passed"),
        (["def doubled(x:\n    return"], "error"),
        ([STUB, "def doubled(x:\n    return"], "error"),
        (["def doubled(x):\n    return np.multiply(x, 2)"], "passed"),
        (["def doubled(x):\n    return twice(x)", "check(doubled)", "def twice(x):\n    return 2 * x"], "passed"),
        (["@cached\n" + RIGHT, "def cached(f):\n    return f"], "passed"),
        (["k = 2", "def doubled(x):\n    return k * x", "check(doubled)", "for k in range(9): pass"], "passed"),
        (["t = {}\nt['k'] = []\nt['k'].append(2)", "def doubled(x):\n    return t['k'][0] * x"], "passed"),
        (["from math import *", "def doubled(x):\n    return sqrt(4) * x"], "passed"),
        (["def doubled(x: Undefined):\n    return 2 * x"], "passed"),
        ([WRONG, "doubled = working(doubled)", "check(doubled)"], "wrong"),
        (["def mine(x):\n    return 2 * x", 'check(mine, name="doubled")'], "passed"),
        ([STUB, "doubled = lambda x: 2 * x"], "passed"),
        (["doubled = 3"], "error"),
    ],
)
def test_finding_the_answer_among_the_cells(cells, status):
    register("doubled", lambda x: 2 * x, cases=[Case(x=3)])
    exercise = catalogue.EXERCISES["doubled"]
    try:
        statements, errors = worker.parse(dict(enumerate(cells)))
        assert worker.mark(exercise, worker.without_spare_stubs(statements), errors).status == status
    finally:
        del catalogue.EXERCISES["doubled"]


def test_students_are_found_among_clutter(tmp_path):
    names = ["a/deep/x.IPYNB", "a/.ipynb_checkpoints/x.ipynb", "a/._x.ipynb", "Zoe\u0308/x.ipynb", "c/essay.pdf"]
    write(tmp_path, {f"export/{name}": "" for name in names} | {"__MACOSX/x.ipynb": "", "export/notes.txt": ""})
    students, strays = handins.find_handins(tmp_path)
    assert {name: [path.name for path in paths] for name, paths in students.items()} == {
        "a": ["x.IPYNB"],
        "c": [],
        "Zoë": ["x.ipynb"],
    }
    assert [path.name for path in strays] == ["notes.txt"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_and_line_ends_make_no_difference(tmp_path, encoding):
    write(tmp_path, {"x.ipynb": notebook("a = 1\r\nb = 2").encode(encoding)})
    assert handins.read_notebook(tmp_path / "x.ipynb").code == {1: "a = 1\nb = 2"}


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"cells": [1]}', '{"cells": [{"source": 1}]}', b"\xff\x00\x80"])
def test_a_damaged_notebook_is_a_clear_error(tmp_path, content):
    write(tmp_path, {"x.ipynb": content})
    with pytest.raises(handins.FileFormatError, match="could not be read"):
        handins.read_notebook(tmp_path / "x.ipynb")


def test_names_stay_text(tmp_path):
    names = ["=1+1", "a;@b", "<img src=x>", "Ana", "ANA", "con", "李雷", "a/b#c"]
    reports.write(tmp_path, "<i>", [Student(name) for name in names], [], [])
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["student"] for row in csv.DictReader(file)] == ["'=1+1", "a;'@b", *names[2:]]
    page = (tmp_path / "class.html").read_text(encoding="utf-8")
    assert "<img" not in page and "&lt;img src=x&gt;" in page and "李雷" in page
    assert len({path.name.casefold() for path in (tmp_path / "feedback").iterdir()}) == len(names)


def test_bad_requests_are_refused_and_nothing_is_overwritten(tmp_path, capsys):
    write(tmp_path, {"in/a.ipynb": notebook(RIGHT), "old/marks.csv": "mine", "bad.py": "1 / 0", "none.py": ""})
    for arguments, message in [
        ([tmp_path / "absent"], "is not a folder"),
        ([tmp_path / "old"], "found none"),
        ([tmp_path / "in", "--output", tmp_path / "old"], "nothing is overwritten"),
        ([tmp_path / "in", "--exercises", tmp_path / "bad.py"], "ZeroDivisionError"),
        ([tmp_path / "in", "--exercises", tmp_path / "none.py"], "registers no exercise"),
        ([tmp_path / "in", "--jobs", "0"], "above zero"),
    ]:
        assert main(["grade", *map(str, arguments)]) == 1
        assert message in capsys.readouterr().err
    assert (tmp_path / "old/marks.csv").read_text() == "mine" and not (tmp_path / "in-grades").exists()


def test_the_help_warns_that_it_is_no_sandbox(capsys):
    with pytest.raises(SystemExit):
        main(["grade", "--help"])
    assert "it is no sandbox" in " ".join(capsys.readouterr().out.split())


def test_a_small_class(tmp_path):
    answer = text("Because <b>ties</b>.", nbgrader={"solution": True})
    files = {
        "Zoë.ipynb": notebook("import week3", WRONG, NEGATED, text("Intro.\n\n**1.** Why <hr> `x**2`?"), answer),
        "ben/renamed.ipynb": notebook(
            "from helper import two", "def doubled(x):\n    open('litter', 'w')\n    return two * x"
        ),
        "ben/helper.py": "two = 2",
        "cüt.ipynb": notebook(RIGHT)[:40],
    }
    rows = grade(tmp_path, files)
    assert {name: (row["doubled"], row["negated"], row["mistakes"]) for name, row in rows.items()} == {
        "Zoë": ("0", "1", "doubled: squares"),
        "ben": ("1", "0", ""),
        "cüt": ("0", "0", ""),
    }
    assert "cüt.ipynb could not be read" in rows["cüt"]["problems"]
    feedback = (tmp_path / "in-grades/feedback/Zoë-feedback.html").read_text(encoding="utf-8")
    assert "<p><strong>1.</strong> Why &lt;hr&gt; <code>x**2</code>?</p>\n<blockquote>Because &lt;b&gt;ties" in feedback
    assert "by squaring" in feedback and f"<pre>{WRONG}\n</pre>" in feedback
    assert "<b>squares</b>: squaring" in (tmp_path / "in-grades/class.html").read_text(encoding="utf-8")
    after = {path.relative_to(tmp_path / "in").as_posix(): path for path in (tmp_path / "in").rglob("*.*")}
    assert {name: path.read_text(encoding="utf-8") for name, path in after.items()} == files
    assert not list(tmp_path.rglob("litter"))


@pytest.mark.slow
def test_a_loop_a_crash_or_a_leak_costs_one_exercise(tmp_path):
    bodies = {
        "loop": "while True: print('again')",
        "crash": "import os; os._exit(3)",
        "leak": "kept = [np.ones(10**7) for _ in range(12)]\n    while True: pass",
    }
    files = {f"{name}.ipynb": notebook(f"def doubled(x):\n    {body}", NEGATED) for name, body in bodies.items()}
    files |= {"two/a.ipynb": notebook(STUB), "two/b.ipynb": notebook(WRONG, NEGATED)}
    rows = grade(tmp_path, files, "--seconds", "8", "--megabytes", "600")
    assert {(row["doubled"], row["negated"]) for row in rows.values()} == {("0", "1")}
    for name, problem in {"loop": "8 seconds", "crash": "status 3", "leak": "600 MB", "two": "two/b.ipynb"}.items():
        assert problem in rows[name]["problems"]

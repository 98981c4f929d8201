"""The three things that grading writes: marks.csv, a page of feedback for each student, and class.html."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from markdown_it import MarkdownIt

from course.classroom.grading.marks import Mark, Student, passes
from course.exercises import showing
from course.exercises.catalogue import Exercise

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color-scheme: light }
h2 { margin-top: 2rem } body > div { margin: 1rem 0; overflow-x: auto } small { color: #555 }
table { border-collapse: collapse } th, td { text-align: left; vertical-align: top; padding: .35rem 1rem .35rem 0 }
tr { border-bottom: 1px solid #ddd } meter { width: 4rem } a { color: #0b5cad }
pre { overflow-x: auto; margin: .3rem 0; padding: .5rem 1rem; background: #f5f6f8 } summary { cursor: pointer }
blockquote { white-space: pre-wrap; overflow-wrap: anywhere; margin: 0; padding: .5rem 1rem; background: #f3f3f3 }
"""
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
PLAIN_MARKDOWN = MarkdownIt("zero").enable(["backticks", "emphasis"])  # no HTML, links or pictures
OTHER_STATUSES = ("wrong", "not attempted", "missing", "error")


def write(out: Path, title: str, students: list[Student], exercises: list[Exercise], notes: list[str]) -> None:
    (out / "feedback").mkdir()
    links = {}
    for student, file in zip(students, _file_names(students), strict=True):
        _write_page(out / "feedback" / file, f"Feedback for {student.name}", _feedback(student, exercises))
        links[student.name] = f'<a href="feedback/{quote(file)}"><bdi>{escape(student.name)}</bdi></a>'
    _write_csv(out / "marks.csv", students, exercises)
    problems = [escape(note) for note in notes]
    problems += [f"{links[student.name]}: {escape(problem)}" for student in students for problem in student.problems]
    sections = [
        f'<p>Students: {len(students)}. The marks are also in <a href="marks.csv">marks.csv</a>.</p>',
        f"<h2>Commonest mistakes</h2>{_mistakes(students, exercises, links)}",
        f"<h2>Pass rates</h2>{_pass_rates(students, exercises)}",
        f"<h2>To look at</h2><ul>{''.join(f'<li>{problem}</li>' for problem in problems)}</ul>" if problems else "",
        f"<h2>Students</h2>{_everyone(students, exercises, links)}",
    ]
    _write_page(out / "class.html", f"How the class did: {title}", sections)


def _file_names(students: list[Student]) -> list[str]:
    """Names that every system accepts, and that differ by more than letter case."""
    names: dict[str, str] = {}
    for student in students:
        name = re.sub(r"[^\w -]", "_", student.name)[:50] + "-feedback"
        while name.casefold() in names:
            name += "_"
        names[name.casefold()] = f"{name}.html"
    return list(names.values())


def _write_page(path: Path, title: str, sections: Iterable[str]) -> None:
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"<title>{escape(title)}</title><style>{STYLE}</style>"
    )
    body = "\n".join([f"<h1>{escape(title)}</h1>", *sections])
    page = f'<!doctype html>\n<html lang="en"><head>{head}</head>\n<body>{body}</body></html>\n'
    path.write_text(page, encoding="utf-8", errors="replace")


def _write_csv(path: Path, students: list[Student], exercises: list[Exercise]) -> None:
    """With a byte order mark, which Excel needs in order to read UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["student", "passed", "out of", *(each.name for each in exercises), "mistakes", "problems"])
        for student in students:
            points = [int(student.mark(exercise).status == "passed") for exercise in exercises]
            mistakes = " | ".join(f"{name}: {mark.mistake}" for name, mark in student.marks.items() if mark.mistake)
            problems = " | ".join(student.problems)
            writer.writerow([_text(student.name), sum(points), len(points), *points, mistakes, _text(problems)])


def _text(value: str) -> str:
    """An apostrophe before whatever a spreadsheet would take for a formula, even where it splits at semicolons."""
    return re.sub(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@])", r"\1'", value)


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The cells are HTML already."""
    lines = ["".join(f"<th>{cell}</th>" for cell in head), *("".join(f"<td>{c}</td>" for c in row) for row in rows)]
    return "<div><table>" + "\n".join(f"<tr>{line}</tr>" for line in lines) + "</table></div>"


def _mistakes(students: list[Student], exercises: list[Exercise], links: dict[str, str]) -> str:
    """Wrong answers that match nothing in the catalogue come last: they are the ones worth reading."""
    who = defaultdict(list)
    for exercise in exercises:
        for student in students:
            if (mark := student.mark(exercise)).status == "wrong":
                who[exercise, mark.mistake].append(links[student.name])
    rows = []
    for (exercise, name), names in sorted(who.items(), key=lambda item: (item[0][1] is None, -len(item[1]))):
        known = [each for each in exercise.mistakes if each.name == name]
        words = [
            f"<b>{escape(m.name)}</b>: {showing.inline(m.what)}<br><small>{showing.inline(m.question)}</small>"
            for m in known
        ]
        what = words[0] if words else "<i>wrong in some other way</i>"
        folded = f"<details><summary>names</summary>{'<br>'.join(names)}</details>"
        rows.append([len(names), f"<code>{exercise.name}</code>", what, folded])
    return _table(["students", "exercise", "mistake", "who"], rows) if rows else "<p>No answer gave a wrong result.</p>"


def _pass_rates(students: list[Student], exercises: list[Exercise]) -> str:
    rows = []
    for exercise in exercises:
        statuses = [student.mark(exercise).status for student in students]
        passed = statuses.count("passed")
        rate = f'<meter value="{passed}" max="{len(students)}"></meter>&nbsp;{passed / len(students):.0%}'
        rows.append(
            [
                escape(exercise.lesson),
                f"<code>{exercise.name}</code>",
                rate,
                passed,
                *map(statuses.count, OTHER_STATUSES),
            ]
        )
    return _table(["lesson", "exercise", "pass rate", "passed", *OTHER_STATUSES], rows)


def _everyone(students: list[Student], exercises: list[Exercise], links: dict[str, str]) -> str:
    def cell(mark: Mark) -> str:
        return "✓" if mark.status == "passed" else f"<small>{escape(mark.mistake or mark.status)}</small>"

    rows = [[links[each.name], passes(each.marks), *(cell(each.mark(e)) for e in exercises)] for each in students]
    return _table(["student", "passed", *(f"<code>{exercise.name}</code>" for exercise in exercises)], rows)


def _feedback(student: Student, exercises: list[Exercise]) -> Iterable[str]:
    yield f"<p>Exercises passed: {passes(student.marks)} of {len(exercises)}.</p>{showing.paragraphs(student.notes)}"
    for exercise in exercises:
        mark = student.mark(exercise)
        yield mark.html
        if mark.code:
            shown = "" if mark.status == "passed" else " open"
            yield f"<details{shown}><summary>The code that was judged</summary><pre>{escape(mark.code)}</pre></details>"
        if mark.note:
            yield showing.box(showing.NEUTRAL, f"<b>{exercise.name}</b>{showing.paragraphs([mark.note])}")
    for file, answers in student.answers.items():
        if answers:
            yield f"<h2>Written answers in {escape(file)}</h2>"
        for question, answer in answers:
            yield f"<p>{PLAIN_MARKDOWN.renderInline(question)}</p>"
            yield f"<blockquote>{escape(answer) or '<i>No answer.</i>'}</blockquote>"

"""Verdicts and notes as HTML for a notebook, and as text for a terminal."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from course.exercises import pictures

PASSED, FAILED, NEUTRAL = "#009e73", "#d55e00", "#888888"


def _running_cell() -> int | None:
    """The number of the running notebook cell, or None outside IPython."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell.execution_count if shell else None


class Shown:
    """Shows itself at once, and so not a second time when it is also the cell's last value."""

    _shown_in: int | None = None

    def _repr_html_(self) -> str:
        raise NotImplementedError

    def _show(self) -> None:
        self._shown_in = _running_cell()
        if self._shown_in is None:
            print(self)
        else:
            self._display()

    def _display(self) -> None:
        from IPython.display import display

        display({"text/plain": str(self), "text/html": self._repr_html_()}, raw=True)

    def _ipython_display_(self, **options: Any) -> None:
        if self._shown_in != _running_cell():
            self._display()


@dataclass
class Note(Shown):
    text: str
    html: str

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


def box(colour: str, html: str) -> str:
    """The classes keep MathJax away from a student's dollar signs."""
    style = f"border-left:5px solid {colour};background:{colour}14;padding:6px 12px;line-height:1.5"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{html}</div>'


def inline(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def paragraphs(lines: Sequence[str]) -> str:
    return "".join(f'<div style="margin:3px 0;white-space:pre-wrap">{inline(line)}</div>' for line in lines)


def table(rows: dict[str, str]) -> str:
    cell = '<td style="text-align:left">'
    body = "".join(
        f"<tr>{cell}<code>{escape(key)}</code></td>{cell}{escape(text)}</td></tr>" for key, text in rows.items()
    )
    return f'<table style="margin:4px 0;font-size:inherit">{body}</table>'


def _folded(title: str, html: str) -> str:
    return f'<details><summary style="cursor:pointer;display:list-item">{title}</summary>{html}</details>'


def as_html(
    name: str, colour: str, lines: list[str], panels: list[pictures.Panel], printed: str, hints: Sequence[str]
) -> str:
    """Each hint is folded inside the one before it."""
    html = f"<b>{escape(name)}</b>{paragraphs(lines)}{pictures.as_html(panels)}"
    if printed:
        html += _folded("What your code printed in this case", f"<pre>{escape(printed)}</pre>")
    folded = ""
    for number in range(len(hints), 0, -1):
        folded = _folded(f"Hint {number} of {len(hints)}", paragraphs([hints[number - 1]]) + folded)
    return box(colour, html + folded)


def as_text(name: str, lines: list[str], panels: list[pictures.Panel], printed: str, hints: Sequence[str]) -> str:
    parts = [f"{name}: {lines[0]}", *lines[1:], *map(pictures.as_text, panels)]
    if printed:
        parts.append(f"Your code printed:\n{printed.rstrip()}")
    if hints:
        parts.append(f"For a hint: hint({name})")
    return "\n".join(parts)

"""Lessons are files named `NN_topic`. This finds them by what a person would type."""

from collections.abc import Sequence
from pathlib import Path

from course.errors import ArgumentError, FileAccessError


def find_lessons(folder: Path, suffix: str, wanted: Sequence[str] = ()) -> list[Path]:
    """The lessons of `folder` in order: all of them, or those wanted, as `6`, `06`, `06_topic`, `topic` or a path."""
    lessons = sorted(folder.glob(f"[0-9][0-9]_*{suffix}"))
    if not lessons:
        raise FileAccessError(f"Expected lessons named like 06_topic{suffix} in {folder.resolve()}, but found none.")
    return sorted({_pick(lessons, name) for name in wanted}) or lessons


def label(stem: str) -> str:
    """`06_argmax_routing` as it is shown in a link."""
    return stem.replace("_", " ")


def _pick(lessons: list[Path], name: str) -> Path:
    typed = Path(name.strip()).stem.lower().zfill(2)
    matches = [path for path in lessons if typed in (path.stem.lower(), path.stem[:2], path.stem[3:].lower())]
    if len(matches) != 1:
        names = ", ".join(path.stem for path in matches or lessons)
        raise ArgumentError(f"Expected one lesson called {name!r}, but found {len(matches)}. Choose from: {names}.")
    return matches[0]

"""The command line. Each command imports its own tools when it runs, so that `doctor` works where others cannot."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from course.errors import CourseError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status."""
    parser = _parser()
    options, rest = parser.parse_known_args(arguments, Namespace())
    if rest and options.run is not _lab:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    options.rest = rest
    try:
        return options.run(options) or 0
    except (CourseError, OSError) as error:
        print(f"course {options.command}: {error}", file=sys.stderr)
        return 1


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="python -m course", description="What happens inside a convolutional network.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    lab = commands.add_parser(
        "lab",
        help="open the lessons in JupyterLab",
        usage="python -m course lab [FOLDER] [--fresh LESSONS] [JupyterLab's options]",
        description="Copy the lessons into FOLDER (~/convnet-notebooks if none is given) and open JupyterLab there. "
        "No file is ever overwritten. Other options, such as --port 9000 or --no-browser, go to JupyterLab.",
        allow_abbrev=False,
    )
    lab.add_argument("--fresh", metavar="LESSONS", help="put a new copy of these lessons beside yours: 06, or 06,12")
    lab.set_defaults(run=_lab)

    build = commands.add_parser(
        "build",
        help="make the notebooks from their sources",
        description="From solutions/NN_topic.py in the current folder, write a notebook to solutions/ and notebooks/.",
    )
    build.add_argument("lessons", nargs="*", metavar="LESSON", help="a number or a name; all lessons if none is given")
    build.set_defaults(run=_build)
    return parser


def _lab(options: Namespace) -> None:
    from course.classroom.lab import lab

    lab(options.rest, options.fresh.split(",") if options.fresh else ())


def _build(options: Namespace) -> None:
    from course.classroom.build import build

    build(Path.cwd(), options.lessons)

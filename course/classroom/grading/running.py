"""Runs a notebook's worker within limits of time and memory. When one exercise stops it, a new one does the rest."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import psutil

from course.classroom.grading.marks import Mark
from course.exercises.catalogue import LESSONS, Exercise

SECONDS_TO_START = 120
ONE_THREAD = dict.fromkeys(("COURSE_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1")


@dataclass
class Runner:
    """`seconds` is for each exercise, and `megabytes` for the whole process. Setting `cancelled` ends every run."""

    seconds: float
    megabytes: float
    teacher: Path | None
    cancelled: Event = field(default_factory=Event)

    def run(self, code: dict[int, str], exercises: Sequence[Exercise], modules: Sequence[Path]) -> dict[str, Mark]:
        """Mark the exercises. `modules` are the student's own .py files, which the code may import."""
        marks: list[Mark] = []
        while len(marks) < len(exercises) and not self.cancelled.is_set():
            with TemporaryDirectory(prefix="course-grade-", ignore_cleanup_errors=True) as scratch:
                marks += self._run_once(Path(scratch), code, exercises[len(marks) :], modules)
        return {exercise.name: mark for exercise, mark in zip(exercises, marks, strict=False)}

    def _run_once(
        self, folder: Path, code: dict[int, str], exercises: Sequence[Exercise], modules: Sequence[Path]
    ) -> list[Mark]:
        job = {
            "code": code,
            "exercises": [exercise.name for exercise in exercises],
            "modules": [exercise.origin for exercise in exercises if exercise.origin.startswith(LESSONS)],
            "teacher": self.teacher and str(self.teacher),
        }
        (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
        (folder / "work").mkdir()
        for module in modules:
            with suppress(OSError):  # if the answer needs it, its import will fail and be reported
                shutil.copyfile(module, folder / "work" / module.name)
        process = psutil.Popen(
            [sys.executable, "-P", "-m", "course.classroom.grading.worker", str(folder)],
            cwd=folder / "work",
            env=os.environ | ONE_THREAD | {"MPLBACKEND": "Agg", "PYTHONUTF8": "1", "NBGRADER_EXECUTION": ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        marks: list[Mark] = []
        try:
            trouble = self._wait_for(folder / "ready", process, SECONDS_TO_START)
            while not trouble and len(marks) < len(exercises):
                result = folder / f"{len(marks)}.json"
                if not (trouble := self._wait_for(result, process, self.seconds)):
                    marks.append(Mark(**json.loads(result.read_bytes())))
        finally:
            for each in _family(process):
                with suppress(psutil.Error):
                    each.kill()
            process.wait()
        return marks + [Mark("error", note=trouble)] if trouble else marks

    def _wait_for(self, path: Path, process: psutil.Popen, seconds: float) -> str:
        """Nothing once the file is there, or else why it never will be."""
        deadline = time.monotonic() + seconds
        while True:
            status = process.poll()
            if path.exists():
                return ""
            if status is not None:
                return f"Python died while running it, with exit status {status}."
            if _megabytes(process) > self.megabytes:
                return f"It was stopped for using over {self.megabytes:g} MB of memory."
            if time.monotonic() > deadline or self.cancelled.wait(0.1):
                return f"It was stopped after {seconds:g} seconds. Can every loop end?"


def _family(process: psutil.Process) -> list[psutil.Process]:
    """With its children: on Windows, a virtual environment's python.exe only launches the real one."""
    with suppress(psutil.Error):
        return [*process.children(recursive=True), process]
    return []


def _megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return sum(each.memory_info().rss for each in _family(process)) / 1e6
    return 0

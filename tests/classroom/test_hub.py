import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from traitlets.config import Config

HUB = Path(__file__).parents[2] / "hub"


def test_by_default_the_hub_is_on_loopback_and_admits_only_the_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COURSE_HUB_URL", raising=False)
    monkeypatch.setattr(subprocess, "run", lambda *args, **kwargs: None)
    (tmp_path / "students.txt").write_bytes(b"\xef\xbb\xbfs01\r\ns02 \r\n\r\n")
    config = runpy.run_path(str(HUB / "jupyterhub_config.py"), {"get_config": Config})["c"]
    assert config.JupyterHub == {"bind_url": "http://127.0.0.1:8000"}
    assert config.Authenticator == {"allowed_users": {"s01", "s02"}, "allow_existing_users": False}


@pytest.mark.slow
def test_two_students_run_a_lesson_on_one_thread_and_compile_nothing():
    result = subprocess.run([sys.executable, HUB / "rehearse.py", "--students", "2"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    heading, *rows, _ = (line.split() for line in result.stdout.splitlines())
    students = [dict(zip(heading, row, strict=True)) for row in rows]
    assert [(row["student"], row["threads"], row["compiled"]) for row in students] == [
        ("student1", "1", "0"),
        ("student2", "1", "0"),
    ]

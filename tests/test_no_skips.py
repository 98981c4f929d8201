import os
import shutil
import subprocess
import sys
from pathlib import Path

SKIPPING = {
    "test_whole_file.py": "import pytest\npytest.importorskip('no_such_package')",
    "test_one.py": "import pytest\ndef test_passes(): pass\ndef test_skips(): pytest.skip()",
}


def test_a_skip_fails_in_ci_and_only_there(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    for name, text in SKIPPING.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors"]
    for ci, status, summary in [("", 0, "1 passed, 2 skipped"), ("true", 1, "1 failed, 1 passed, 1 error")]:
        env = os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert (result.returncode, summary in result.stdout) == (status, True), result.stdout

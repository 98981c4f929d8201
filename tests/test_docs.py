"""The ```python blocks of each page run, in order, in a process and a folder of their own. ```py blocks do not."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import course

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def code(page):
    """Each line keeps its number, so that a traceback points into the page."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + textwrap.dedent(block[1])
    return script


@pytest.mark.parametrize(
    "page", list(filter(code, [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])), ids=lambda p: p.name
)
def test_the_code_of_a_page_runs(page, tmp_path):
    script = tmp_path / f"{page.name}.py"
    script.write_text(code(page), encoding="utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode(errors="replace")


@pytest.mark.parametrize("module", ["layers", "ops", "optimizers", "losses", "callbacks", "verify"])
def test_the_reference_has_every_public_name(module):
    text = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    names = [re.sub("[123]D", "{1,2,3}D", name) for name in getattr(course, module).__all__]
    assert [name for name in names if not re.search(rf"[`.]{re.escape(name)}\b", text)] == []

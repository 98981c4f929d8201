"""The example scripts, run as programs on tiny data sets that any working network learns."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from data_files import write_cifar_folder, write_idx_folder

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        return float(re.search(r"Test accuracy: ([\d.]+)%", capsys.readouterr().out)[1])

    return run


def bands(count, *shape):
    """Noise with a bright band, whose height in the image is the class."""
    images = np.random.default_rng(count).integers(0, 60, (count, *shape), dtype=np.uint8)
    labels = np.arange(count, dtype=np.uint8) % 3
    for image, label in zip(images, labels, strict=True):
        image[9 * label + 2 : 9 * label + 8] = 255
    return images, labels


def test_the_fashion_example_learns(run, tmp_path):
    write_idx_folder(tmp_path, bands(120, 28, 28), bands(30, 28, 28))
    assert run("fashion_mnist.py", tmp_path) > 90


def test_the_cifar_example_learns(run, tmp_path):
    write_cifar_folder(tmp_path, *bands(96, 32, 32, 3))
    assert run("cifar10.py", tmp_path, "--epochs", 8) > 90


@pytest.mark.parametrize("script", ["fashion_mnist.py", "cifar10.py"])
def test_a_wrong_folder_ends_with_a_message_and_no_traceback(run, tmp_path, script):
    with pytest.raises(SystemExit, match="has n"):
        run(script, tmp_path)

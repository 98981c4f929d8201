import numpy as np
import pytest

from course import ops
from course.exercises import check, working
from course.explore import Cell
from course.lessons import im2col as lesson


def test_an_entry_names_the_pixel_that_it_copies():
    explorer = lesson.numbers_explorer()
    explorer.controls["stride"].value, explorer.controls["pad"].value = 2, 1
    explorer.controls["cell"].value = Cell("cols", 4, 3)
    assert "output (1, 1)" in explorer.caption and "`x[1, 2, 1]`" in explorer.caption
    explorer.controls["cell"].value = Cell("cols", 0, 0)
    assert "a zero of the padding" in explorer.caption


@pytest.mark.parametrize(("at", "copies"), [((0, 0), 1), ((0, 1), 2), ((1, 1), 4)])
def test_a_pixel_has_a_copy_for_each_window(at, copies):
    explorer = lesson.numbers_explorer()
    explorer.controls["cell"].value = Cell("channel 1", *at)
    assert f": {copies}, one for each window" in explorer.caption


def test_an_entry_of_the_photograph_names_its_pixel_and_colour():
    photo = np.random.default_rng(0).random((8, 10, 3))
    explorer = lesson.photo_explorer(photo, working(lambda *_: None, name="im2col"))
    explorer.controls["patch"].value = Cell("photo", 3, 2)
    explorer.controls["entry"].value = Cell("cols", 1, 20)
    assert "Row 33 " in explorer.caption and "the blue of pixel (4, 2)" in explorer.caption
    assert ops.im2col(photo[None], 3, 1, 1)[33, 20] == photo[4, 2, 2]


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ([4, 5, 7, 8, 40, 50, 70, 80], "all of channel 0"),
        ([4, 40, 5, 50, 6, 60, 7, 77], "entry is number 4"),
        ([4, 40], "length 2"),
        ([[4, 40], [5, 50]], "one flat list"),
    ],
)
def test_a_wrong_row_gets_advice_and_not_the_answer(row, advice, capsys):
    assert not check(lambda: row, name="row_by_hand", strict=False).passed
    feedback = capsys.readouterr().out
    assert advice in feedback and "expected" not in feedback.lower() and "7 70 8 80" not in " ".join(feedback.split())


@pytest.mark.slow
def test_the_other_column_order_is_that_of_pytorch():
    import torch

    x = np.random.default_rng(0).normal(size=(1, 5, 6, 2))
    theirs = torch.nn.functional.unfold(torch.tensor(x).permute(0, 3, 1, 2), 3, padding=1, stride=2)[0]
    ours = lesson.exercises.im2col(x[0], 3, 2, 1)
    assert np.array_equal(ours.reshape(-1, 3, 3, 2).transpose(3, 1, 2, 0).reshape(18, -1), theirs)

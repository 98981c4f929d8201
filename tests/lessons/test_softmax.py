import numpy as np
import pytest

from course.exercises import check
from course.lessons import softmax as lesson


def test_the_explorer_shows_the_loss_of_the_chosen_class():
    explorer = lesson.loss_explorer()
    assert "−ln 0.259 = 1.35" in explorer.caption
    explorer.controls["label"].value = "cat"
    assert "−ln 0.705 = 0.349" in explorer.caption


def test_a_loss_by_logaddexp_in_a_loop_passes():
    def softmax_cross_entropy(logits, labels):
        totals = [np.logaddexp.reduce(z) for z in logits]
        rows = [
            np.exp(z - total) - (np.arange(len(z)) == c) for z, total, c in zip(logits, totals, labels, strict=True)
        ]
        return np.mean(totals - logits[range(len(labels)), labels]), [row / len(labels) for row in rows]

    assert check(softmax_cross_entropy).passed


def test_clipping_is_named_as_a_floor():
    def softmax_cross_entropy(logits, labels):
        p, onehot = np.exp(logits - logits.max(axis=1, keepdims=True)), np.eye(logits.shape[1])[labels]
        p /= p.sum(axis=1, keepdims=True)
        return -np.sum(onehot * np.log(p.clip(1e-7))) / len(p), (p - onehot) / len(p)

    assert check(softmax_cross_entropy).mistake == "floor_1e-07"


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, 1000])
def test_the_references_agree_with_pytorch(scale):
    import torch
    from torch.nn import functional

    rng = np.random.default_rng(0)
    logits, labels = scale * rng.normal(size=(6, 4)), rng.integers(4, size=6)
    for ours, theirs, z, target in [
        (lesson.exercises.softmax_cross_entropy, functional.cross_entropy, logits, labels),
        (
            lesson.exercises.binary_cross_entropy,
            functional.binary_cross_entropy_with_logits,
            logits[:, 0],
            labels % 2.0,
        ),
    ]:
        leaf = torch.tensor(z, requires_grad=True)
        (loss := theirs(leaf, torch.tensor(target))).backward()
        assert ours(z, target).loss == pytest.approx(loss.item())
        np.testing.assert_allclose(ours(z, target).dlogits, leaf.grad, atol=1e-12)

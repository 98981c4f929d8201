"""The questions of lesson 04. The notebook supplies each experiment."""

from collections.abc import Callable

from course.explore import Prediction


def predict_round_trip(experiment: Callable[[], object]) -> Prediction:
    counted = "9 times the image, but less at its border"
    return Prediction(
        "Unfold an image into 3×3 windows at stride 1, with no padding, and fold the result straight back. "
        "What do you get?",
        ["the image itself", "a blurred image", counted, "9 times the image, everywhere"],
        answer=counted,
        reason="Every copy of a pixel returns to that pixel, so nothing blurs. The copies add up, one for each window "
        "that covers it: 9 in the middle, but only 1 in a corner. So col2im is not the inverse of im2col.",
        result=experiment,
    )


def predict_blame(experiment: Callable[[], object]) -> Prediction:
    earlier = "the first layer's, whose code is right"
    return Prediction(
        "The second layer has `=` in its col2im. Which weights get a wrong gradient?",
        ["the second layer's, where the bug is", earlier, "both layers'", "neither layer's"],
        answer=earlier,
        reason="A layer's own `dw` is `cols.T @ dy`, and never goes through its col2im. Only its `dx` does, and that "
        "is the upstream gradient of the layer before. Test the faulty layer's weights alone, and you find nothing.",
        result=experiment,
    )


def predict_order(experiment: Callable[[], object]) -> Prediction:
    consistent = "only the one that uses the other order in both passes"
    return Prediction(
        "One layer uses the other column order in both passes, and one in its forward pass alone. Which learns?",
        ["neither", consistent, "only the one whose backward pass keeps our order", "both"],
        answer=consistent,
        reason="The same order in both passes only renames the weights. Its curve lies exactly on ours, though its "
        "filter looks scrambled when read our way. When the passes disagree, weights get one another's gradients: "
        "the loss falls at first, and then grows.",
        result=experiment,
    )

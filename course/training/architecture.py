"""A model's layers as plain JSON data, and back. Only known classes are ever made from it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from course import layers
from course.errors import ArgumentError
from course.layers import Layer
from course.training.stack import Stack

Description = dict[str, Any]


def describe(layer: Layer) -> Description:
    description: Description = {"type": layer.name, "lr_scale": float(layer.lr_scale)}
    if isinstance(layer, Stack):
        if not layer._is_plain():
            raise ArgumentError(f"{layer.name} changes how Sequential runs, which a file cannot hold. Subclass Layer.")
        members = [describe(member) for member in layer.layers]
        return description | {"type": "Sequential", "seed": layer.seed, "layers": members}
    config = layer.get_config()
    if layer._ours and callable(config.get("kernel_initializer")):
        config["kernel_initializer"] = "zeros"  # the saved weights take the place of whatever it gave
    config = {key: _encode(value, f"The argument {key} of {layer.name}") for key, value in config.items()}
    return description | {"custom": not layer._ours, "config": config}


def rebuild(description: Description, model_class: type[Stack], custom: dict[str, type[Layer]]) -> Any:
    name = description["type"]
    if "layers" in description:
        members = [rebuild(member, model_class, custom) for member in description["layers"]]
        layer: Layer = model_class(members, description["seed"])
    else:
        known = custom if description["custom"] else {name: getattr(layers, name) for name in layers.__all__}
        if name not in known:
            raise ArgumentError(
                f"The saved model has a layer {name!r} that is not the library's.\n"
                f"Define or import its class, and pass it: course.load(path, custom_layers=[{name}])."
            )
        layer = known[name](**{key: _decode(value) for key, value in description["config"].items()})
    layer.lr_scale = float(description["lr_scale"])
    return layer


def leaf_types(description: Description, path: str = "") -> list[tuple[str, str]]:
    """The place and the type of each layer that is not itself a model."""
    if "layers" not in description:
        return [(path[:-1], description["type"])]
    return [leaf for i, member in enumerate(description["layers"]) for leaf in leaf_types(member, f"{path}{i}.")]


def by_name(custom_layers: Any) -> dict[str, type[Layer]]:
    classes = list(custom_layers) if isinstance(custom_layers, Iterable) else [None]
    if not all(isinstance(item, type) and issubclass(item, Layer) for item in classes):
        raise ArgumentError(f"custom_layers must be a list of Layer classes, like [MyLayer], not {custom_layers!r}.")
    return {item.__name__: item for item in classes}  # type: ignore[misc, union-attr]


def _encode(value: Any, name: str) -> Any:
    """JSON has no tuples, so a tuple and a dict each go inside an object that says which it is."""
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biuf" and value.ndim <= 1:
        value = value.tolist()
    if isinstance(value, list | tuple):
        items = [_encode(item, name) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encode(item, name) for key, item in value.items()}}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise ArgumentError(
        f"{name} is a {type(value).__name__}, but only numbers, text, and lists, tuples or dicts of them can be saved."
        "\nGive the layer a get_config() that returns such arguments."
    )


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if isinstance(value, dict) and "tuple" in value:
        return tuple(_decode(value["tuple"]))
    if isinstance(value, dict):
        return {key: _decode(item) for key, item in value["dict"].items()}
    return value

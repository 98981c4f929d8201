"""Saved models: one safetensors file, with the architecture in its metadata. docs/saved-models.md has the format."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from course.arguments import MAX_BYTES, Array, Shape
from course.errors import CourseError, FileAccessError, FileFormatError, ShapeError, StateError, TooLargeError
from course.training import architecture
from course.training.stack import Stack

Model = TypeVar("Model", bound=Stack)
PathLike = str | os.PathLike[str]

FORMAT, VERSION = "convnet-course", 1


def save(model: Stack, path: PathLike) -> None:
    """Writes beside the target and then renames, so that a failure leaves the previous file whole."""
    if not model.built:
        raise StateError("The model has no weights to save yet. Train it, or call model.build((None, 28, 28, 1)).")
    shape, dtype = (None, *model._built_for[0][1:]), model._built_for[1]
    record = {
        "architecture": architecture.describe(model),
        "input_shape": shape,
        "output_shapes": _output_shapes(model, shape),
        "dtype": dtype.name,
    }
    metadata = {"format": FORMAT, "format_version": str(VERSION), "model": json.dumps(record)}
    tensors = {key: np.array(array, order="C") for key, array in _arrays(model).items()}  # strides are not saved
    _check_file_size(sum(array.nbytes for array in tensors.values()), "The model")
    target = Path(path).expanduser().resolve()
    partial = target.parent / f".{uuid.uuid4().hex}.partial"
    try:
        with partial.open("wb") as file:
            file.write(safetensors.numpy.save(tensors, metadata))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise FileAccessError(
            f"Could not save to {target}: {error.strerror}. Name a file in a folder that exists and has room."
        ) from error
    finally:
        if partial.exists():
            partial.unlink()


def load(path: PathLike, model_class: type[Model], custom_layers: Any) -> Model:
    custom = architecture.by_name(custom_layers)
    record, tensors = _read(path)
    with _well_formed(path):
        model = architecture.rebuild(record["architecture"], model_class, custom)
        model.build(record["input_shape"], record["dtype"])
        _compare(model, record, tensors)
    for place, layer in model._leaves():
        for kind in ("params", "state"):
            arrays = getattr(layer, kind)
            for key, array in arrays.items():
                saved = tensors[f"{kind}.{place}.{key}"]
                if saved.dtype == array.dtype:
                    array[...] = saved
                else:  # a layer of another precision than its model
                    arrays[key] = saved.copy()
    return model


def load_weights(model: Stack, path: PathLike) -> None:
    record, tensors = _read(path)
    with _well_formed(path):
        _compare_types(model, record)
        trial = model._twin()
        if not trial.built:
            trial.build(record["input_shape"], record["dtype"])
        _compare(trial, record, tensors)
    if not model.built:
        model.build(record["input_shape"], record["dtype"])
    for key, array in _arrays(model).items():
        array[...] = tensors[key]


def _read(path: PathLike) -> tuple[dict[str, Any], dict[str, Array]]:
    source = Path(path).expanduser()
    if not source.is_file():
        raise FileAccessError(f"There is no file {source.resolve()}. Give the path that model.save was given.")
    _check_file_size(source.stat().st_size, str(source))
    try:
        with safetensors.safe_open(source, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise FileFormatError(
                    f"{source} is a safetensors file, but not one that model.save wrote. Read another program's "
                    "weights with safetensors.numpy.load_file, and copy them into model.params."
                )
            with _well_formed(source):
                if (version := int(metadata["format_version"])) > VERSION:
                    raise FileFormatError(
                        f"{source} has format version {version}, but this release reads up to {VERSION}. "
                        "Update convnet-course."
                    )
                return json.loads(metadata["model"]), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise FileFormatError(
            f"{source} is cut short, or is not a safetensors file ({error}). Copy it again, or save the model again."
        ) from error
    except OSError as error:
        raise FileAccessError(f"Could not read {source}: {error}. Check its permissions.") from error


@contextmanager
def _well_formed(path: PathLike) -> Iterator[None]:
    try:
        yield
    except CourseError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise FileFormatError(
            f"The model that {path} describes cannot be made ({type(error).__name__}: {error}). The file is damaged, "
            "or a layer of your own has changed its arguments since it was saved."
        ) from error


def _compare_types(model: Stack, record: dict[str, Any]) -> None:
    ours = [(place, layer.name) for place, layer in model._leaves()]
    saved = architecture.leaf_types(record["architecture"])
    for pair in zip_longest(ours, saved):
        if pair[0] != pair[1]:
            here, there = (f"layer {leaf[0]} ({leaf[1]})" if leaf else "nothing" for leaf in pair)
            raise _mismatch(f"The model has {here} where the file has {there}; {len(ours)} layers against {len(saved)}")


def _compare(model: Stack, record: dict[str, Any], tensors: dict[str, Array]) -> None:
    """Layer by layer, so that the first mismatch is the one named. A layer without parameters has an output shape."""
    arrays, shape = _arrays(model), tuple(record["input_shape"])
    for (place, layer), saved_shape in zip(model._leaves(), record["output_shapes"], strict=True):
        for key in sorted(arrays | tensors):
            if key.startswith((f"params.{place}.", f"state.{place}.")):
                here, there = (f"shape {side[key].shape}" if key in side else "none" for side in (arrays, tensors))
                if here != there:
                    name = key.rpartition(".")[2]
                    raise _mismatch(f"For its {name}, layer {place} ({layer.name}) has {here} and the file has {there}")
        if (shape := layer.output_shape(shape)) != tuple(saved_shape):
            raise _mismatch(f"Layer {place} ({layer.name}) gives shape {shape}, and the file's {tuple(saved_shape)}")


def _mismatch(difference: str) -> ShapeError:
    return ShapeError(f"{difference}.\nNothing was loaded. Use the layers that were saved; course.load rebuilds them.")


def _arrays(model: Stack) -> dict[str, Array]:
    return {f"{kind}.{key}": array for kind in ("params", "state") for key, array in getattr(model, kind).items()}


def _output_shapes(model: Stack, shape: Shape) -> list[Shape]:
    return [shape := layer.output_shape(shape) for _, layer in model._leaves()]


def _check_file_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"{name} takes {size / 2**30:.1f} GiB, but a saved model can take at most 2 GiB.")

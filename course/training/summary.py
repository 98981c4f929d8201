"""A model's table of layers, shapes and sizes."""

from dataclasses import dataclass
from typing import NamedTuple

from course.arguments import Shape, shape_of
from course.errors import StateError
from course.optimizers import trainable_params
from course.tables import Tabular
from course.training.stack import Stack


class Row(NamedTuple):
    layer: str
    output_shape: Shape
    trainable: int
    not_trainable: int  # running statistics, and the parameters of frozen layers
    bytes: int


@dataclass(repr=False)
class Summary(Tabular):
    rows: list[Row]
    trainable: int
    not_trainable: int
    trainable_bytes: int
    bytes: int

    def _table(self) -> tuple[list[str], list[list[str]], list[str]]:
        rows = [[row.layer, str(row.output_shape), *[f"{count:,}" for count in row[2:]]] for row in self.rows]
        total = (
            f"Trainable: {self.trainable:,} ({self.trainable_bytes:,} bytes). "
            f"Not trainable: {self.not_trainable:,} ({self.bytes - self.trainable_bytes:,} bytes)."
        )
        return ["layer", "output shape", "trainable", "not trainable", "bytes"], rows, [total]


def summarize(model: Stack, input_shape: Shape | None) -> Summary:
    if input_shape is None and not model.built:
        raise StateError("The model has seen no input yet. Give its shape, as in model.summary((None, 28, 28, 1)).")
    shape = (None, *model._built_for[0][1:]) if input_shape is None else shape_of("input_shape", input_shape)
    if not model.built:
        model = model._twin()  # looking must not settle the dtype or the channels
        model.build(shape)
    trained = {id(value): value for _, value, _, _ in trainable_params(model)}
    rows = []
    for path, layer in model._leaves():
        shape, arrays = layer.output_shape(shape), [*layer.params.values(), *layer.state.values()]
        trainable = sum(array.size for array in arrays if id(array) in trained)
        others = sum(array.size for array in arrays) - trainable
        rows.append(Row(f"{path} {layer.name}", shape, trainable, others, sum(array.nbytes for array in arrays)))
    trainable, others, size = (sum(row[i] for row in rows) for i in (2, 3, 4))  # type: ignore[misc]
    return Summary(rows, trainable, others, sum(array.nbytes for array in trained.values()), size)

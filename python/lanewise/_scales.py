"""What the shapes of scale_a and scale_b mean, and the layouts that the kernels read them in."""

import math
from typing import Any

from ._core import SCALE_BLOCK, BadInput
from ._frameworks import Framework, Look, Shape
from ._product import packed_strides


def scaling_of(a: Shape, b: Shape, scale_a: Shape | None, scale_b: Shape | None) -> str:
    """The scales' granularity, from the shapes. Beside row scales, the other operand may have one scale, or none."""
    given = [None if shape is None else tuple(shape) for shape in (scale_a, scale_b)]
    single = [shape is None or math.prod(shape) == 1 for shape in given]
    if all(single):
        return "tensor"
    if len(b) != 2:
        raise BadInput(f"b is {tuple(b)}, but with row or block scales it must be one matrix.")
    rows, blocks = wanted_shapes("row", a, b), wanted_shapes("block", a, b)
    if all(one or shape == wanted for one, shape, wanted in zip(single, given, rows, strict=True)):
        return "row"
    if tuple(given) == blocks:
        return "block"
    raise BadInput(
        f"scale_a is {given[0]} and scale_b is {given[1]}, but they must be single values, row scales of {rows[0]} and "
        f"{rows[1]}, or block scales of {blocks[0]} and {blocks[1]}."
    )


def wanted_shapes(scaling: str, a: Shape, b: Shape) -> tuple[Shape, Shape]:
    if scaling == "row":
        return (*a[:-1], 1), (1, b[-1])
    deep, wide = (-(-size // SCALE_BLOCK) for size in b)
    return (*a[:-1], deep), (deep, wide)


def are_laid_out(shapes: tuple[Shape, Shape], scale_a: Look | None, scale_b: Look | None) -> bool:
    """Each has no gaps, and k contiguous."""
    wanted = packed_strides(shapes[0]), packed_strides(shapes[1][::-1])[::-1]
    return all(
        look is not None
        and tuple(look[0]) == shape
        and all(size <= 1 or mine == theirs for size, mine, theirs in zip(shape, look[1], strides, strict=True))
        for look, shape, strides in zip((scale_a, scale_b), shapes, wanted, strict=True)
    )


def laid_out(framework: Framework, shapes: tuple[Shape, Shape], scale_a: Any, scale_b: Any) -> tuple[Any, Any]:
    of_a, of_b = (
        framework.empty(shape, packed_strides(shape), framework.dtype("float32"))
        for shape in (shapes[0], shapes[1][::-1])
    )
    for copy, scale in ((of_a, scale_a), (of_b.T, scale_b)):
        copy[...] = 1 if scale is None else scale.reshape(()) if math.prod(scale.shape) == 1 else scale
    return of_a, of_b.T

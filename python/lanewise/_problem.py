"""From tensors to the problem that they pose, or to a sentence about why they pose none."""

import math
from typing import NamedTuple

from ._core import CHUNK_BYTES, PACKED, BadInput, held_type, input_types, layout_name
from ._frameworks import DTYPE_NAMES
from ._tensor import Tensor

INPUT_DTYPES = {name: DTYPE_NAMES[name] for name in input_types() if held_type(name) == name}


class Problem(NamedTuple):
    """All that decides a plan, under the names of _core.make_problem's arguments."""

    sizes: tuple[int, ...]  # m, n, k and batches.
    dtype: str
    out: str
    layout: str
    lds: tuple[int, ...]  # Of A, B, C and D, as the strides are.
    strides: tuple[int, ...]
    alignment: int
    alpha: float  # 1, or 2 for any other: a run brings the real alpha and beta.
    beta: float  # 0, or 1 for any other.
    bias: bool
    activation: str


def require_one_gpu(tensors: list[Tensor]) -> int:
    first = tensors[0]
    for tensor in tensors:
        if tensor.gpu < 0:
            raise BadInput(f"{tensor.name} is not on an NVIDIA GPU; move it to one, as .cuda() does.")
        if tensor.gpu != first.gpu:
            raise BadInput(f"{first.name} is on GPU {first.gpu} but {tensor.name} is on GPU {tensor.gpu}; move one.")
    return first.gpu


def shape_of_product(a: Tensor, b: Tensor) -> tuple[int, ...]:
    for tensor in (a, b):
        if len(tensor.shape) not in (2, 3):
            raise BadInput(f"{tensor.name} is {tensor.shape}; reshape it to a matrix, or a batch of them with 3 axes.")
        if tensor.dtype not in INPUT_DTYPES:
            taken = ", ".join(INPUT_DTYPES.values())
            raise BadInput(f"{tensor.name} holds {tensor.array.dtype}, but gemm takes one of {taken}.")
    if a.dtype != b.dtype:
        raise BadInput(f"a holds {a.array.dtype} but b holds {b.array.dtype}; convert one.")
    if a.shape[-1] != b.shape[-2]:
        hint = "; for a linear layer's weight, pass its transpose" if a.shape[-1] == b.shape[-1] else ""
        raise BadInput(f"a is {a.shape} and b is {b.shape}, but a's columns must match b's rows{hint}.")
    if a.batches != b.batches and 1 not in (a.batches, b.batches):
        raise BadInput(f"a has {a.batches} matrices and b has {b.batches}; give as many of each, or one to share.")
    batch = (b.batches if a.batches == 1 else a.batches,) if 3 in (len(a.shape), len(b.shape)) else ()
    return (*batch, a.shape[-2], b.shape[-1])


def require_fit(tensor: Tensor, shapes: list[tuple[int, ...]], result: Tensor) -> None:
    if tensor.shape not in shapes:
        wanted = " or ".join(map(str, dict.fromkeys(shapes)))
        raise BadInput(f"{tensor.name} is {tensor.shape}, but for this product it must be {wanted}.")
    if tensor.dtype != result.dtype:
        raise BadInput(f"{tensor.name} holds {tensor.array.dtype}, but the result holds {result.array.dtype}.")


def _spacing(tensor: Tensor | None, contiguous_axis: int, d: Tensor) -> tuple[int, int]:
    """Its ld and batch stride. Without gaps they are 0 and PACKED, as in the problems that `lanewise tune` stores."""
    if tensor is None:
        return 0, PACKED
    pitch = tensor.pitch(contiguous_axis) or 0
    packed = d.batches == 1 or tensor.batch_stride == pitch * tensor.shape[-3 - contiguous_axis]
    return 0 if pitch == tensor.shape[contiguous_axis] else pitch, PACKED if packed else tensor.batch_stride


def problem_of(
    a: Tensor,
    b: Tensor,
    c: Tensor | None,
    d: Tensor,
    *,
    dtype: str,
    scales: bool,
    adds_c: bool,
    bias: bool,
    activation: str,
) -> Problem:
    """A and B have whole rows or columns, and C and D whole rows. Where both are whole, k counts as contiguous."""
    a_axis, b_axis = -1 if a.pitch(-1) is not None else -2, -2 if b.pitch(-2) is not None else -1
    spacings = [_spacing(a, a_axis, d), _spacing(b, b_axis, d), _spacing(c, -1, d), _spacing(d, -1, d)]
    return Problem(
        sizes=(*d.shape[-2:], a.shape[-1], d.batches),
        dtype=dtype,
        out=d.dtype,
        layout=layout_name(a_axis == -1, b_axis == -1),
        lds=tuple(ld for ld, _ in spacings),
        strides=tuple(stride for _, stride in spacings),
        alignment=math.gcd(CHUNK_BYTES, a.address, b.address, d.address),
        alpha=2.0 if scales else 1.0,
        beta=1.0 if adds_c else 0.0,
        bias=bias,
        activation=activation,
    )

"""The shape and dtype of a product, or a sentence about why tensors have none. Sizes may be torch.compile's symbols."""

import functools
from itertools import zip_longest
from typing import Any, NamedTuple

from . import _core
from ._core import BadInput
from ._frameworks import DTYPE_NAMES, Framework, Shape

_PTX_NAMES = {held: name for name, held in DTYPE_NAMES.items()}
_INPUTS = [name for name in _core.input_types() if _core.held_type(name) == name]


class Kind(NamedTuple):
    """What a product asks for beyond its tensors."""

    f32tc: bool = False
    gated: bool = False
    invariant: bool = False
    sparse: bool = False
    compressed_n: int = -1  # If b is the bytes of compressed weights, their columns.


PLAIN = Kind()


@functools.cache
def types_of(framework: Framework, a: Any, b: Any, out: Any, tf32: bool) -> tuple[str, str, Any]:
    """From the dtypes of a, b and the result, if that is given: PTX's names for a's and the result's, and the result's
    dtype."""
    names = ptx_name("a", a), ptx_name("b", b)
    if a != b and set(names) != {"e4m3", "e5m2"}:
        raise BadInput(f"a holds {a} but b holds {b}; convert one.")
    inputs = "tf32" if tf32 and names[0] == _core.held_type("tf32") else names[0]
    result = framework.dtype(DTYPE_NAMES[_core.usual_output(inputs)] if out is None else out)
    if _ptx_name(result) not in _core.output_types():
        raise BadInput(f"the result cannot hold {result}; use one of {_listed(_core.output_types())}.")
    return inputs, _ptx_name(result), result


def ptx_name(name: str, dtype: Any) -> str:
    """Of an input's dtype."""
    if _ptx_name(dtype) not in _INPUTS:
        raise BadInput(f"{name} holds {dtype}, but gemm takes one of {_listed(_INPUTS)}.")
    return _ptx_name(dtype)


def _ptx_name(dtype: Any) -> str:
    return _PTX_NAMES.get(str(dtype).removeprefix("torch."), "")


def _listed(names: list[str]) -> str:
    return ", ".join(DTYPE_NAMES[name] for name in names)


def shape_of_product(a: Shape, b: Shape) -> Shape:
    a, b = tuple(a), tuple(b)
    if len(a) < 2 or len(b) < 2:
        name, shape = ("a", a) if len(a) < 2 else ("b", b)
        raise BadInput(f"{name} is {shape}; reshape it to a matrix, or a batch of them.")
    if a[-1] != b[-2]:
        hint = "; for a linear layer's weight, pass its transpose" if a[-1] == b[-1] else ""
        raise BadInput(f"a is {a} and b is {b}, but a's columns must match b's rows{hint}.")
    if len(b) == 2:
        return (*a[:-1], b[-1])
    batch = []
    for left, right in zip_longest(a[-3::-1], b[-3::-1], fillvalue=1):
        if left != 1 and right != 1 and left != right:
            raise BadInput(
                f"along a batch axis a has {left} matrices and b has {right}; give as many of each, or one to share."
            )
        batch.append(right if left == 1 else left)
    return (*reversed(batch), a[-2], b[-1])


def shape_of_result(a: Shape, b: Shape, gated: bool) -> Shape:
    shape = shape_of_product(a, b)
    if gated and shape[-1] % 2:
        raise BadInput(f"b has {shape[-1]} columns, but gated takes the gate's and then as many of up.")
    return (*shape[:-1], shape[-1] // 2) if gated else shape


def packed_strides(shape: Shape) -> Shape:
    strides = [1]
    for size in shape[:0:-1]:
        strides.append(strides[-1] * (size or 1))
    return tuple(strides[::-1])


def require_fit(name: str, shape: Shape, dtype: Any, result_shape: Shape, result_dtype: Any, gated: bool) -> None:
    """Of c, bias or out."""
    shape, wanted = tuple(shape), (result_shape[-1] * (2 if gated else 1),) if name == "bias" else result_shape
    fits = shape == wanted
    if name == "c" and not fits and 2 <= len(shape) <= len(wanted) and shape[-2:] == wanted[-2:]:
        fits = all(mine == 1 or mine == theirs for mine, theirs in zip(shape[::-1], wanted[::-1], strict=False))
    if not fits:
        shared = ", or share its batch axes" if name == "c" and len(wanted) > 2 else ""
        raise BadInput(f"{name} is {shape}, but for this product it must be {wanted}{shared}.")
    if dtype != result_dtype:
        raise BadInput(f"{name} holds {dtype}, but the result holds {result_dtype}.")

"""What the GEMM needs from PyTorch or CuPy: a tensor's layout, memory, and the current device and stream."""

import functools
import sys
from collections.abc import Hashable
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from . import _ahead, _core
from ._core import CHUNK_BYTES

# From PTX's names to those of both packages.
DTYPE_NAMES = {
    "bf16": "bfloat16",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "s8": "int8",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "s32": "int32",
}

Shape = tuple[int, ...]
# All of a tensor that decides a plan: its shape, strides in elements, dtype, GPU (-1 for none), and address modulo
# CHUNK_BYTES. Every call builds these, and a plain tuple is several times quicker to build than a named one.
Look = tuple[Shape, Shape, Any, int, int]


class Framework(Hashable, Protocol):
    byte: Any  # The dtype of a workspace.

    def look(self, array: Any) -> Look: ...

    def address(self, array: Any, /) -> int: ...

    def dtype(self, dtype: Any) -> Any:
        """The package's own object for a dtype or its name."""

    def empty(self, shape: Shape, packed_strides: Shape, dtype: Any, /) -> Any:
        """Memory on the current GPU that is not reused before the current stream's work on it is done."""

    def plan(self, gpu: int, problem: _core.Problem, /) -> _core.Plan: ...

    def note_write(self, array: Any) -> None:
        """Tells the package that a kernel wrote the array, as its own operations in place would."""

    def current_gpu(self) -> int: ...

    def on_gpu(self, gpu: int) -> AbstractContextManager[object]: ...

    def stream(self, gpu: int, /) -> int: ...


class OnGpu:
    def plan(self, gpu: int, problem: _core.Problem) -> _core.Plan:
        return _core.make_plan(gpu, problem, _ahead.before_loading)


class Cupy(OnGpu):
    byte = np.uint8

    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def look(self, array: Any) -> Look:
        strides = tuple([stride // array.itemsize for stride in array.strides])
        return array.shape, strides, array.dtype, array.device.id, array.data.ptr % CHUNK_BYTES

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def dtype(self, dtype: Any) -> Any:
        return np.dtype(dtype)

    def empty(self, shape: Shape, packed_strides: Shape, dtype: Any) -> Any:
        return self.cupy.empty(shape, dtype=dtype)

    def note_write(self, array: Any) -> None:
        """CuPy keeps no versions."""

    def current_gpu(self) -> int:
        return int(self.cupy.cuda.runtime.getDevice())

    def on_gpu(self, gpu: int) -> Any:
        return self.cupy.cuda.Device(gpu)

    def stream(self, gpu: int) -> int:
        return int(self.cupy.cuda.get_current_stream().ptr)


_cupy_framework = functools.cache(Cupy)


def require_tensors(kind: type, *arrays: object) -> None:
    for name, array in zip(("b", "c", "bias", "out", "scale_a", "scale_b"), arrays, strict=False):
        if not isinstance(array, kind) and (array is not None or name == "b"):
            raise TypeError(f"{name} is a {type(array).__name__}, but it must be a tensor of the same package as a.")


def cupy_framework(a: object, *others: object) -> Framework:
    """CuPy is not imported here: whoever has one of its arrays has done that."""
    cupy = sys.modules.get("cupy")
    if cupy is None or not isinstance(a, cupy.ndarray):
        name = f"{type(a).__module__}.{type(a).__qualname__}"
        raise TypeError(f"gemm takes PyTorch or CuPy tensors on a GPU, but a is a {name}.")
    require_tensors(cupy.ndarray, *others)
    return _cupy_framework(cupy)

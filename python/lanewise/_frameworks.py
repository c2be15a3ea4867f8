"""What the GEMM needs from PyTorch or CuPy beyond DLPack: memory, copies, and the current device and stream."""

import sys
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ._core import BadInput

DTYPE_NAMES = {
    "bf16": "bfloat16",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "s8": "int8",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "s32": "int32",
    "u8": "uint8",
}


class Framework(Protocol):
    def owns(self, array: object) -> bool: ...

    def export(self, array: Any) -> object:
        """A DLPack capsule. No stream waits for another, since the GEMM runs on the current one."""

    def on_gpu(self, gpu: int) -> AbstractContextManager[object]: ...

    def stream(self, gpu: int) -> int: ...

    def empty(self, shape: tuple[int, ...], dtype: Any, gpu: int) -> Any:
        """Memory that is not reused before the current stream's work on it is done."""

    def dtype(self, name: str) -> Any: ...


class Torch:
    def __init__(self, torch: Any) -> None:
        self.torch = torch

    def owns(self, array: object) -> bool:
        return isinstance(array, self.torch.Tensor)

    def export(self, array: Any) -> object:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise BadInput("gemm records no gradient, so call it under torch.no_grad(), or detach its tensors.")
        if array.is_neg():
            raise BadInput("gemm cannot take a lazily negated view; call its resolve_neg().")
        return self.torch.utils.dlpack.to_dlpack(array.detach())

    def on_gpu(self, gpu: int) -> Any:
        return self.torch.cuda.device(gpu)

    def stream(self, gpu: int) -> int:
        return int(self.torch.cuda.current_stream(gpu).cuda_stream)

    def empty(self, shape: tuple[int, ...], dtype: Any, gpu: int) -> Any:
        return self.torch.empty(shape, dtype=dtype, device=self.torch.device("cuda", gpu))

    def dtype(self, name: str) -> Any:
        return getattr(self.torch, DTYPE_NAMES[name])


class Cupy:
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def owns(self, array: object) -> bool:
        return isinstance(array, self.cupy.ndarray)

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=-1)

    def on_gpu(self, gpu: int) -> Any:
        return self.cupy.cuda.Device(gpu)

    def stream(self, gpu: int) -> int:
        return int(self.cupy.cuda.get_current_stream().ptr)

    def empty(self, shape: tuple[int, ...], dtype: Any, gpu: int) -> Any:
        return self.cupy.empty(shape, dtype=dtype)

    def dtype(self, name: str) -> Any:
        return DTYPE_NAMES[name]


def framework_of(array: object) -> Framework:
    """Neither package is imported here: whoever has one of its tensors has done that."""
    for package, kind in (("torch", Torch), ("cupy", Cupy)):
        if (module := sys.modules.get(package)) and (framework := kind(module)).owns(array):
            return framework
    name = f"{type(array).__module__}.{type(array).__qualname__}"
    raise TypeError(f"gemm takes PyTorch or CuPy tensors on a GPU, but a is a {name}.")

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


def float8_name(array: Any) -> str:
    """PTX's name for the array's dtype if that is one of its fp8 types, and otherwise empty."""
    held = str(array.dtype).removeprefix("torch.")
    return next((name for name in ("e4m3", "e5m2") if DTYPE_NAMES[name] == held), "")


class Framework(Protocol):
    def owns(self, array: object) -> bool: ...

    def export(self, array: Any) -> object:
        """A DLPack capsule. No stream waits for another, since the GEMM runs on the current one."""

    def note_write(self, array: Any) -> None:
        """Tells the package that a kernel wrote the array, as its own operations in place would."""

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
        if self.torch.autograd.forward_ad.unpack_dual(array).tangent is not None:
            raise BadInput("gemm records no gradient, so it cannot take a dual tensor; pass its primal.")
        if array.is_neg():
            raise BadInput("gemm cannot take a lazily negated view; call its resolve_neg().")
        array = array.detach()
        # PyTorch up to 2.9 has no DLPack for float8.
        if array.is_floating_point() and array.element_size() == 1:
            array = array.view(self.torch.uint8)
        return self.torch.utils.dlpack.to_dlpack(array)

    def note_write(self, array: Any) -> None:
        # Autograd then refuses a backward pass that needs the old values.
        if not array.is_inference():
            self.torch.autograd.graph.increment_version(array)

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

    def note_write(self, array: Any) -> None:
        """CuPy keeps no versions."""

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

"""From the arguments of a Triton launch to a kernel's parameters, and the host memory that they point into."""

import contextlib
import ctypes
import gc
import struct
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._core import BadInput, Unavailable

FLOAT_TYPES = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "fp64": "f64", "fp8e4nv": "e4m3", "fp8e5": "e5m2"}
# Triton's compiler numbers three of a tensor map's types otherwise than the driver does.
MAP_TYPES = {8: 10, 9: 8, 10: 9}
MAP_TF32 = 11
# Memory moves to where a GPU's allocator would put it, but keeps the alignment that Triton specialises kernels for.
KEPT_ALIGNMENT = 16
LEAST_POINTER = 1 << 20


class Array:
    """A NumPy array, as Triton wants a tensor."""

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self.array = array
        self.dtype = array.dtype.name

    def data_ptr(self) -> int:
        return int(self.array.ctypes.data)


def as_tensor(value: Any) -> Any:
    return Array(value) if isinstance(value, np.ndarray) else value


@dataclass
class Memory:
    """All that a tensor is a view of. A kernel that leaves it is out of bounds."""

    start: int
    size: int
    name: str
    type: str = "b8"
    shape: tuple[int, int, int] = (0, 0, 0)
    by_columns: bool = False
    address: int = 0

    def holds(self, pointer: int) -> bool:
        return self.start <= pointer < self.start + max(self.size, 1)


def _memory_of(tensor: Any, name: str) -> Memory:
    if isinstance(tensor, Array):
        whole = tensor.array
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        if not whole.flags.writeable:
            raise BadInput(f"{name} is a read-only array, and a kernel may store to it; give a copy.")
        steps = [(length - 1) * stride for length, stride in zip(whole.shape, whole.strides, strict=True)]
        size = sum(map(abs, steps)) + whole.itemsize if whole.size else 0
        memory = Memory(whole.ctypes.data + sum(step for step in steps if step < 0), size, name)
        shape, strides, item = tensor.array.shape, tensor.array.strides, tensor.array.itemsize
    elif hasattr(tensor, "untyped_storage"):
        if tensor.device.type != "cpu":
            raise BadInput(f"{name} is on {tensor.device}, and the emulator takes tensors on the CPU.")
        memory = Memory(tensor.untyped_storage().data_ptr(), tensor.untyped_storage().nbytes(), name)
        shape, item = tensor.shape, tensor.element_size()
        strides = tuple(stride * item for stride in tensor.stride())
    elif hasattr(tensor, "base"):  # What triton.reinterpret gives.
        return _memory_of(as_tensor(tensor.base), name)
    else:
        raise BadInput(f"{name} is a {type(tensor).__name__}, and the emulator takes CPU tensors and NumPy arrays.")
    if len(shape) == 2 and memory.size == shape[0] * shape[1] * item and item in strides and 0 not in strides:
        memory.by_columns = strides[1] != item
        memory.shape = (shape[0], shape[1], shape[0 if memory.by_columns else 1])
    return memory


def _scalar(kind: str, value: Any) -> bytes:
    if kind == "bf16":
        return struct.pack("<f", value)[2:]
    if kind in FLOAT_TYPES:
        return np.array(value, f"float{kind[2:]}").tobytes()
    size = max(int(kind[1:]) // 8, 1)
    return (int(value) % (1 << 8 * size)).to_bytes(size, "little")


def _live_tensors() -> list[Any]:
    torch = sys.modules.get("torch")
    found = [one for one in gc.get_objects() if issubclass(type(one), torch.Tensor)] if torch else []
    return [one for one in found if torch._C._has_storage(one) and one.device.type == "cpu"]  # type: ignore[union-attr]


class Arguments:
    def __init__(self, descriptors: list[dict[str, Any]] | None) -> None:
        self.descriptors = iter(descriptors or [])
        self.memories: list[Memory] = []
        self.parameters: list[Callable[[], bytes]] = []  # These wait until the memories have their addresses.
        self.integers: list[np.ndarray[Any, Any]] = []  # Any of them may be a pointer.

    def add(self, name: str, kind: Any, value: Any) -> None:
        if isinstance(kind, tuple):
            for index, (own_kind, own) in enumerate(zip(kind, value, strict=True)):
                self.add(f"{name}[{index}]", own_kind, own)
        elif kind.startswith("tensordesc"):
            self.add_descriptor(name, kind[len("tensordesc<") : kind.index("[")], value)
        elif kind.startswith("*") and value is not None and not isinstance(value, int):
            address = self.locate(name, kind.lstrip("*k"), value)
            self.parameters.append(lambda: _scalar("u64", address()))
        elif kind != "constexpr":
            packed = _scalar("u64", value or 0) if kind.startswith("*") else _scalar(kind, value)
            self.parameters.append(lambda: packed)
            if kind not in FLOAT_TYPES and len(packed) > 2:
                self.integers.append(np.array([int.from_bytes(packed, "little")], np.uint64))

    def locate(self, name: str, element: str, tensor: Any) -> Callable[[], int]:
        """Notes a tensor's memory. The result gives the tensor's address, once that is known."""
        own = _memory_of(tensor, name)
        own.type = FLOAT_TYPES.get(element, "u8" if element[1:] == "1" else element.replace("i", "s"))
        if own.start == 0:
            return lambda: 0
        memory = next((one for one in self.memories if (one.start, one.size) == (own.start, own.size)), own)
        if memory is own:
            self.memories.append(own)
        elif (memory.type, memory.shape) != (own.type, own.shape):
            memory.type, memory.shape = memory.type if memory.type == own.type else "b8", (0, 0, 0)
        if element in ("i64", "u64"):
            self.integers.append(np.frombuffer(ctypes.string_at(own.start, own.size // 8 * 8), np.uint64))
        return lambda: int(memory.address + tensor.data_ptr() - memory.start)

    def add_descriptor(self, name: str, element: str, descriptor: Any) -> None:
        shape, strides = list(descriptor.shape), list(descriptor.strides)
        fills_nan = descriptor.padding == "nan"
        rounds = getattr(descriptor, "round_f32_to_tf32", None)
        compiled = next(self.descriptors, None)
        if compiled is None:  # Before sm_90, a descriptor is a pointer and sizes.
            self.add(name, "*" + element, as_tensor(descriptor.base))
            self.add(name, ("i64",) * 2 * len(shape) + ("i1",), (*shape, *strides, fills_nan))
            if rounds is not None:
                self.add(name, "i1", rounds)
        elif compiled.get("is_im2col") or compiled["fp4_padded"]:
            raise Unavailable(f"{name}: the emulator lacks im2col descriptors, and those of padded fp4.")
        else:
            address = self.locate(name, element, as_tensor(descriptor.base))
            kind = MAP_TF32 if rounds else MAP_TYPES.get(compiled["elem_type"], compiled["elem_type"])
            steps = [stride * compiled["elem_size"] for stride in strides[-2::-1]]
            rest = (shape[::-1], steps, compiled["block_size"][::-1], compiled["swizzle"], fills_nan)
            self.parameters.append(lambda: _core.tensor_map(kind, address(), *rest))
        self.add(name, ("i32",) * len(shape) + ("i64",) * len(shape), (*shape, *strides))

    def keep_pointed_to(self) -> None:
        """A kernel may be given pointers as integers, as a grouped GEMM is. What they point to must not move."""
        pointers = np.unique(np.concatenate([np.zeros(0, np.uint64), *self.integers]))
        pointers = pointers[pointers >= LEAST_POINTER]
        if pointers.size == 0:
            return
        others = [_memory_of(one, "") for one in _live_tensors()]
        for memory in [*self.memories, *others]:
            first, end = np.searchsorted(pointers, np.array([memory.start, memory.start + memory.size], np.uint64))
            known = next((one for one in self.memories if one.holds(memory.start)), None)
            if first == end or (known is not None and known is not memory):
                continue
            memory.address = memory.start
            if known is None:
                self.memories.append(
                    Memory(memory.start, memory.size, f"tensor{len(self.memories)}", address=memory.start)
                )

    @contextlib.contextmanager
    def placed_on(self, gpu: _core.EmulatedGpu) -> Iterator[list[bytes]]:
        """Each memory moves far from the others, so that a stray pointer lands in none. Gives the parameters."""
        self.keep_pointed_to()
        with contextlib.ExitStack() as stack:
            for one in self.memories:
                one.address = one.address or gpu.reserve(one.size) + one.start % KEPT_ALIGNMENT
                gpu.adopt(one.start, one.size, one.address, one.name, one.type, one.shape, one.by_columns)
                stack.callback(gpu.release, one.address)
            yield [parameter() for parameter in self.parameters]

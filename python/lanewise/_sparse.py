"""2:4 sparse weights."""

import sys
from dataclasses import dataclass
from typing import Any

from . import _core
from ._core import BadInput
from ._frameworks import Framework, cupy_framework
from ._product import ptx_name


@dataclass(frozen=True, eq=False)
class SparseWeights:
    """What `compress` makes, and `gemm` takes as `b`. The format may change between releases, so store the matrix."""

    data: Any
    """The kept values and their metadata, as bytes on the GPU."""
    shape: tuple[int, int]
    dtype: Any


def compress(b: Any) -> SparseWeights:
    """Compresses a [k, n] matrix on a GPU, such as a linear layer's `weight.T`, to 9/16 of its size, or 5/8 for float8.

    Of every four neighbours along k, at most two may be nonzero. Raises BadInput with the first place where more are:
    nothing is pruned. It waits for the current stream.
    """
    framework: Framework
    if (torch := sys.modules.get("torch")) is not None and isinstance(b, torch.Tensor):
        import lanewise._torch

        framework, b = lanewise._torch.framework, b.detach().resolve_neg()
    elif hasattr(b, "__cuda_array_interface__"):
        framework = cupy_framework(b, b)
    else:
        raise BadInput(f"compress takes a PyTorch or CuPy matrix on a GPU, but b is a {type(b).__name__}.")
    shape, strides, dtype, gpu, _ = framework.look(b)
    if len(shape) != 2 or gpu < 0:
        raise BadInput(f"b is {tuple(shape)}, but compress takes one [k, n] matrix on an NVIDIA GPU.")
    k, n = shape
    size = _core.compressed_bytes(n, k, ptx_name("b", dtype))
    with framework.on_gpu(gpu):
        if strides != (1, k):
            columns = framework.empty((n, k), (k, 1), dtype)
            columns[...] = b.T
            b = columns
        data = framework.empty((size,), (1,), framework.byte)
        _core.compress(
            gpu, n, k, ptx_name("b", dtype), framework.address(b), framework.address(data), framework.stream(gpu)
        )
    return SparseWeights(data, (k, n), dtype)

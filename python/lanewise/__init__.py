"""Layouts and bit-exact references for NVIDIA's tensor cores on numpy arrays, and a GEMM on PyTorch or CuPy tensors."""

import sys
from pathlib import Path

from . import _core
from ._core import BadInput, Unavailable
from ._emulate import KernelFault, emulate
from ._gemm import gemm
from ._model import Layout, evaluate, forms, layout
from ._predict import predict
from ._sparse import SparseWeights, compress

__all__ = [
    "BadInput",
    "KernelFault",
    "Layout",
    "SparseWeights",
    "Unavailable",
    "compress",
    "emulate",
    "evaluate",
    "forms",
    "gemm",
    "include_dir",
    "layout",
    "predict",
]
__version__: str = _core.version

_core.use_python_path([str(folder) for folder in sys.path])


def include_dir() -> Path:
    """The folder to give nvcc or NVRTC, so that kernels of your own can include `<lanewise/…>`."""
    return Path(__file__).parent / "include"

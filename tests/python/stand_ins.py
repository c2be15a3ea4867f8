"""The host in a GPU's place, so that all of lanewise.gemm but the kernel runs anywhere."""

import contextlib
import ctypes
import math
import re
import sys

import numpy as np
from lanewise import _core, _eager, _frameworks

DTYPES = {"f16": np.float16, "f32": np.float32, "tf32": np.float32, "f64": np.float64, "s8": np.int8, "s32": np.int32}
ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "silu": lambda x: x / (1 + np.exp(-x)),
}


class OnHost:
    def current_gpu(self):
        return 0

    def on_gpu(self, gpu):
        return contextlib.nullcontext()

    def stream(self, gpu):
        return 0


class Numpy(OnHost, _frameworks.Cupy):
    def __init__(self, gpu=0):
        super().__init__(np)
        self.gpu = gpu

    def look(self, array):
        strides = tuple(stride // array.itemsize for stride in array.strides)
        return array.shape, strides, array.dtype, self.gpu, self.address(array) % _core.CHUNK_BYTES

    def address(self, array):
        return array.ctypes.data


class HostPlan:
    """Computes a problem from its description and raw addresses, as gemm/config/problem.hpp defines its fields."""

    workspace_bytes = 32

    def __init__(self, gpu, problem, before_loading):
        head, *details = str(problem).split(", ")
        *sizes, self.dtype, self.layout, out = re.fullmatch(
            r"(\d+)x(\d+)x(\d+) (\w+) (\w+)(?: -> )?(\w*)", head
        ).groups()
        self.sizes, self.out = [int(size) for size in sizes], out or self.dtype
        self.details = dict(re.sub(r"(\d+) batches", r"batches \1", text).partition(" ")[::2] for text in details)

    def view(self, address, name, dtype, rows, cols, order="t"):
        lines, length = (rows, cols) if order == "t" else (cols, rows)
        pitch = int(self.details.get(f"ld{name}", length))
        stride = 0 if name == "bias" else int(self.details.get(f"stride_{name}", lines * pitch))
        steps = np.array([stride, pitch, 1]) * np.dtype(DTYPES[dtype]).itemsize
        first = np.frombuffer((ctypes.c_char * int(steps[2])).from_address(address or id(self)), DTYPES[dtype])
        matrices = np.lib.stride_tricks.as_strided(first, (int(self.details.get("batches", 1)), lines, length), steps)
        return matrices if order == "t" else matrices.swapaxes(1, 2)

    def run(self, a, b, c, d, bias, workspace, stream, alpha, beta, *scales):
        assert (alpha != 1, beta != 0) == ("alpha" in self.details, "beta" in self.details)
        assert workspace
        assert (a | b | d) % int(self.details.get("alignment", _core.CHUNK_BYTES)) == 0
        m, n, k = self.sizes
        left = self.view(a, "a", self.dtype, m, k, self.layout[0])
        right = self.view(b, "b", self.dtype, k, n, self.layout[1])
        result = self.view(d, "d", self.out, m, n)
        # Row by row, so that an output which overlaps an input does harm, as it would on a GPU.
        for row in range(m):
            x = alpha * (left[:, row : row + 1].astype(np.float64) @ right.astype(np.float64))[:, 0]
            if beta:
                x += beta * self.view(c, "c", self.out, m, n)[:, row]
            if "bias" in self.details:
                x += self.view(bias, "bias", self.out, 1, n)[0]
            for name in ACTIVATIONS.keys() & self.details.keys():
                x = ACTIVATIONS[name](x)
            result[:, row] = x


def numpy_stands_in(monkeypatch):
    """For CuPy."""
    framework = Numpy()
    monkeypatch.setitem(sys.modules, "cupy", np)
    monkeypatch.setattr(_frameworks, "_cupy_framework", lambda cupy: framework)
    plan_on_host(monkeypatch)
    return framework


def torch_stands_in(monkeypatch):
    """Its tensors on the CPU, for those on a GPU."""
    import torch
    from lanewise import _torch

    class CpuTorch(OnHost, _torch.Torch):
        empty = staticmethod(torch._C._dynamo.guards._empty_strided_cpu)

        def look(self, array):
            shape, strides, dtype, _, offset = super().look(array)
            return shape, strides, dtype, 0, offset

    monkeypatch.setattr(_torch, "framework", CpuTorch())
    plan_on_host(monkeypatch)


def plan_on_host(monkeypatch):
    monkeypatch.setattr(_core, "make_plan", HostPlan)
    _eager.call_for.cache_clear()

"""The host in a GPU's place, so that all of lanewise.gemm but the kernel runs anywhere."""

import contextlib
import ctypes

import numpy as np
from lanewise import _core, _frameworks, _gemm

DTYPES = {"f16": np.float16, "f32": np.float32, "tf32": np.float32, "f64": np.float64, "s8": np.int8, "s32": np.int32}


class OnHost:
    def on_gpu(self, gpu):
        return contextlib.nullcontext()

    def stream(self, gpu):
        return 0


class Numpy(OnHost, _frameworks.Cupy):
    def export(self, array):
        return array.__dlpack__()


class CpuTorch(OnHost, _frameworks.Torch):
    def empty(self, shape, dtype, gpu):
        return self.torch.empty(shape, dtype=dtype)


class HostPlan:
    """Computes a problem from raw addresses, as gemm/problem.hpp defines its fields."""

    workspace_bytes = 32

    def __init__(self, gpu, problem):
        _core.make_problem(**problem._asdict())
        self.problem = problem

    def view(self, address, index, dtype, rows, cols, order="t"):
        lines, length = (rows, cols) if order == "t" else (cols, rows)
        pitch, stride, batches = self.problem.lds[index] or length, self.problem.strides[index], self.problem.sizes[3]
        steps = np.array([lines * pitch if stride == -1 else stride, pitch, 1]) * np.dtype(DTYPES[dtype]).itemsize
        first = np.frombuffer((ctypes.c_char * int(steps[2])).from_address(address or id(self)), DTYPES[dtype])
        matrices = np.lib.stride_tricks.as_strided(first, (batches, lines, length), steps)
        return matrices if order == "t" else matrices.swapaxes(1, 2)

    def run(self, a, b, c, d, bias, workspace, stream, alpha, beta):
        p = self.problem
        assert (alpha == 1, beta == 0) == (p.alpha == 1, p.beta == 0)
        m, n, k, _ = p.sizes
        assert workspace
        assert a % p.alignment == b % p.alignment == d % p.alignment == 0
        left, right = self.view(a, 0, p.dtype, m, k, p.layout[0]), self.view(b, 1, p.dtype, k, n, p.layout[1])
        # Row by row, so that an output which overlaps an input does harm, as it would on a GPU.
        for row in range(m):
            x = alpha * (left[:, row : row + 1].astype(np.float64) @ right.astype(np.float64))[:, 0]
            if p.beta:
                x += beta * self.view(c, 2, p.out, m, n)[:, row]
            if p.bias:
                x += self.view(bias, 3, p.out, 1, n)[0]
            self.view(d, 3, p.out, m, n)[:, row] = {"none": x, "relu": np.maximum(x, 0)}[p.activation]


def stand_in(monkeypatch, framework):
    read_dlpack = _core.read_dlpack
    monkeypatch.setattr(_core, "read_dlpack", lambda capsule: read_dlpack(capsule) | {"gpu": 0})
    monkeypatch.setattr(_gemm, "framework_of", lambda array: framework)
    monkeypatch.setattr(_gemm, "_plan", HostPlan)

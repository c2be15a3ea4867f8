"""A linear layer on PyTorch tensors, through the GEMM's C interface: python3 torch_linear.py build/liblanewise.so"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p, sizeof
from typing import Any


def fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


# These three follow gemm/c_api.h.
class Problem(ctypes.Structure):
    _fields_ = fields(
        (c_size_t, "size"),
        (c_int64, "m n k batches"),
        (c_char_p, "dtype out_dtype layout"),
        (c_int64, "lda ldb ldc ldd stride_a stride_b stride_c stride_d"),
        (c_double, "alpha beta"),
        (c_int32, "alignment scaled bias residual"),
        (c_char_p, "activation source epilogue combine_a combine_b"),
        (c_int32, "a_count b_count"),
        (c_void_p, "inputs"),
        (c_size_t, "input_count"),
    )


class Arguments(ctypes.Structure):
    _fields_ = fields(
        (c_size_t, "size"), (c_void_p, "a b c d workspace bias residual scale_a scale_b inputs more_a more_b")
    )


class Info(ctypes.Structure):
    _fields_ = fields(
        (c_size_t, "size"),
        (c_char_p, "name atoms"),
        (c_size_t, "workspace_bytes"),
        (c_int32, "blocks threads cluster_blocks shared_bytes"),
    )


class Gemm:
    """One plan. `settings` are the fields of a problem, and calls take tensors by the names of the arguments."""

    def __init__(self, library: str, gpu: int = 0, **settings: float | bytes) -> None:
        self._library = ctypes.CDLL(library)
        self._library.lw_last_error.restype = c_char_p
        self._plan = c_void_p()
        problem = Problem()
        self._check(self._library.lw_gemm_problem_init(byref(problem), c_size_t(sizeof(Problem))))
        for name, value in settings.items():
            setattr(problem, name, value)
        self._check(self._library.lw_gemm_plan_create(byref(self._plan), gpu, byref(problem), None))
        self.info = Info(size=sizeof(Info))
        self._check(self._library.lw_gemm_plan_info(self._plan, byref(self.info)))

    def __call__(self, stream: int, **tensors: Any) -> None:
        arguments = Arguments(size=sizeof(Arguments), **{name: t.data_ptr() for name, t in tensors.items()})
        self._check(self._library.lw_gemm_run(self._plan, byref(arguments), c_void_p(stream)))

    def close(self) -> None:
        self._library.lw_gemm_plan_destroy(self._plan)
        self._plan = c_void_p()

    def _check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self._library.lw_last_error().decode())


def main(library: str) -> int:
    import torch  # type: ignore[import-not-found]

    torch.manual_seed(1)
    m, n, k = 1000, 50257, 768
    x, weight, bias = (torch.randn(shape, device="cuda", dtype=torch.bfloat16) for shape in ((m, k), (n, k), (n,)))
    y = torch.full((m, n), float("nan"), device="cuda", dtype=torch.bfloat16)
    linear = Gemm(library, torch.cuda.current_device(), m=m, n=n, k=k, dtype=b"bf16", bias=1, activation=b"gelu")
    workspace = torch.empty(linear.info.workspace_bytes, device="cuda", dtype=torch.uint8)

    # A run only launches, so PyTorch can capture it like any operation of its own.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        linear(torch.cuda.current_stream().cuda_stream, a=x, b=weight, bias=bias, d=y, workspace=workspace)
    graph.replay()

    expected = torch.nn.functional.gelu(x.double() @ weight.double().T + bias.double())
    wrong = int((~torch.isclose(y.double(), expected, rtol=2**-8, atol=2e-3)).sum())
    print(f"{linear.info.name.decode()}\n{wrong} of {y.numel()} elements are wrong")
    linear.close()
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else "build/liblanewise.so"))

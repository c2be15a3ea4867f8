"""lanewise.gemm. Inputs are small whole numbers, so every result is exact."""

import contextlib
import subprocess
import sys
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

import lanewise as lw
import numpy as np
import pytest
from lanewise import _ahead, _core, _eager, _frameworks
from stand_ins import HostPlan, Numpy, numpy_stands_in, torch_stands_in

M, N, K = 72, 40, 56


class Backend(NamedTuple):
    put: Callable[[np.ndarray], Any]
    get: Callable[[Any], np.ndarray]

    def draw(self, *shape, dtype="float16"):
        return self.put(np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype))

    def exact(self, array):
        return self.get(array).astype(np.float64)


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


@pytest.fixture(params=["host-numpy", "host-torch", "gpu-torch", "gpu-cupy"])
def backend(request, monkeypatch):
    if request.param.startswith("gpu"):
        request.getfixturevalue("gpu")
    package = pytest.importorskip(request.param.split("-")[1])
    if request.param == "host-numpy":
        numpy_stands_in(monkeypatch)
        return Backend(np.array, np.array)
    if request.param == "gpu-cupy":
        return Backend(package.asarray, package.asnumpy)
    if request.param == "host-torch":
        torch_stands_in(monkeypatch)
    device = "cuda" if request.param == "gpu-torch" else "cpu"
    return Backend(lambda array: package.tensor(array, device=device), lambda tensor: tensor.cpu().numpy().copy())


OPERANDS = {
    "linear layer": lambda draw: (draw(M, K), draw(N, K).T),
    "row-major": lambda draw: (draw(M, K), draw(K, N)),
    "column-major": lambda draw: (draw(K, M).T, draw(N, K).T),
    "unaligned slices": lambda draw: (draw(M + 2, K + 5)[1:-1, 3 : 3 + K], draw(N, K + 1)[:, 1:].T),
    "every other element": lambda draw: (draw(2 * M, 2 * K)[::2, ::2], draw(2 * N, K)[::2].T),
    "one row and column": lambda draw: (draw(K, 3).T[1:2], draw(K, 5)[:, 2:3]),
    "k of 1": lambda draw: (draw(M, 1), draw(1, N)),
    "k of 0": lambda draw: (draw(M, 0), draw(0, N)),
    "no rows": lambda draw: (draw(0, K), draw(K, N)),
    "batches": lambda draw: (draw(3, M, K), draw(3, N, K).swapaxes(1, 2)),
    "shared weight": lambda draw: (draw(3, M, K), draw(N, K).T),
    "shared a": lambda draw: (draw(1, M, K), draw(3, N, K).swapaxes(1, 2)),
    "interleaved heads": lambda draw: (draw(M, 3, K).swapaxes(0, 1), draw(N, 3, K).swapaxes(0, 1).swapaxes(1, 2)),
    "two batch axes": lambda draw: (draw(2, 3, M, K), draw(2, 3, K, N)),
    "heads within sequences": lambda draw: (draw(2, M, 3, K).swapaxes(1, 2), draw(2, K, 3, N).swapaxes(1, 2)),
    "grouped queries": lambda draw: (draw(2, 2, 3, 8, K), draw(2, 2, 1, K, N)),
    "each shares an axis": lambda draw: (draw(2, 1, 8, K), draw(3, K, N)),
    "a weight for each head": lambda draw: (draw(2, 3, 8, K), draw(3, K, N)),
    "sliced sequences": lambda draw: (draw(2, 3, 9, K)[:, :, :5], draw(N, K).T),
    "no batches": lambda draw: (draw(0, 3, M, K), draw(1, K, N)),
}


@pytest.mark.parametrize("case", OPERANDS)
def test_strides_are_honoured(backend, case):
    a, b = OPERANDS[case](backend.draw)
    d = lw.gemm(a, b)
    assert (type(d), d.dtype) == (type(a), a.dtype)
    np.testing.assert_array_equal(backend.exact(d), backend.exact(a) @ backend.exact(b), strict=True)


def scrambled(random, shape):
    """An array of that shape whose axes may be permuted, stepped, reversed, padded or repeated."""
    if random.random() < 0.3:
        return random.integers(-3, 4, shape).astype(np.float32)
    order = random.permutation(len(shape)) if random.random() < 0.5 else np.arange(len(shape))
    steps = random.choice([1, 1, 1, 1, 1, 1, 2, -1], len(shape))
    room = np.multiply(shape, abs(steps)) + (random.random(len(shape)) < 0.2)
    whole = random.integers(-3, 4, room[order]).astype(np.float32).transpose(np.argsort(order))
    return whole[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, shape))]


def test_any_batch_axes_and_strides_match_matmul(monkeypatch):
    numpy_stands_in(monkeypatch)
    random = np.random.default_rng(0)

    def operand(batch, *matrix):
        kept = [size if random.random() < 0.6 else 1 for size in batch[random.integers(len(batch) + 1) // 2 :]]
        array = scrambled(random, (*kept, *matrix))
        return np.broadcast_to(array, (*batch, *matrix)) if random.random() < 0.15 else array

    for _ in range(1500):
        batch, (m, n, k) = random.integers(1, 4, random.integers(4)), random.integers(1, 5, 3)
        m = 256 if random.random() < 0.03 else m
        a, b = operand(batch, m, k), operand(batch, k, n)
        expected = a @ b
        c = operand(expected.shape[:-2], m, n) if random.random() < 0.5 else None
        out = scrambled(random, expected.shape) if random.random() < 0.5 else None
        np.testing.assert_array_equal(lw.gemm(a, b, c, out=out), expected if c is None else expected + c, strict=True)


PROBLEMS = {
    "a shared weight": (lambda new: (new(4, 3, 16, K), new(N, K).T), "192x40x56 f16 tn", 0),
    "an expanded weight": (lambda new: (new(3, 8, K), np.broadcast_to(new(K, N), (3, K, N))), "24x40x56 f16 tt", 0),
    "last tokens": (lambda new: (new(3, 16, K)[:, -1:], new(N, K).T), "3x40x56 f16 tn, lda 896", 0),
    "grouped queries": (lambda new: (new(2, 2, 3, 8, K), new(2, 2, 1, K, N)), "24x40x56 f16 tt, 4 batches", 0),
    "short slices": (lambda new: (new(3, 16, K)[:, :8], new(N, K).T), "24x40x56 f16 tn", 1),
    "tall slices": (lambda new: (new(3, 300, K)[:, :256], new(N, K).T), "256x40x56 f16 tn, 3 batches, stride_a", 0),
}


@pytest.mark.parametrize("case", PROBLEMS)
def test_batches_that_share_b_are_folded_into_m(monkeypatch, case):
    operands, problem, copies = PROBLEMS[case]
    numpy_stands_in(monkeypatch)
    planned, copied, packed = [], [], _eager._packed
    monkeypatch.setattr(_core, "make_plan", lambda *given: planned.append(str(given[1])) or HostPlan(*given))
    monkeypatch.setattr(_eager, "_packed", lambda *given: copied.append(given[1]) or packed(*given))
    lw.gemm(*operands(lambda *shape: np.ones(shape, np.float16)))
    assert ([text[: len(problem)] for text in planned], len(copied)) == ([problem], copies)


@pytest.mark.parametrize(
    ("dtype", "tf32", "result"),
    [
        ("float32", False, "float32"),
        ("float32", True, "float32"),
        ("float64", False, "float64"),
        ("int8", False, "int32"),
    ],
)
def test_each_type_gives_its_usual_result(backend, dtype, tf32, result):
    a, b = backend.draw(M, K, dtype=dtype), backend.draw(N, K, dtype=dtype).T
    d = backend.get(lw.gemm(a, b, tf32=tf32))
    np.testing.assert_array_equal(d, (backend.exact(a) @ backend.exact(b)).astype(result), strict=True)


def test_the_epilogue_takes_strided_tensors(backend):
    a, b = backend.draw(2, M, K), backend.draw(N, K).T
    c, bias = backend.draw(N, M, dtype="float32").T, backend.draw(2 * N, dtype="float32")[::2]
    d = lw.gemm(a, b, c, alpha=0.5, beta=-2, bias=bias, activation="relu", out_dtype=c.dtype)
    a, b, c, bias = map(backend.exact, (a, b, c, bias))
    np.testing.assert_array_equal(backend.exact(d), np.maximum(0.5 * a @ b - 2 * c + bias, 0))


@pytest.mark.parametrize("window", [lambda x: x[1 : M + 1, 3 : N + 3], lambda x: x.T[:M, :N], lambda x: x[:M, :80:2]])
def test_out_is_written_and_nothing_around_it(backend, window):
    a, b, whole = backend.draw(M, K), backend.draw(N, K).T, backend.draw(96, 96)
    expected, out = backend.exact(whole), window(whole)
    window(expected)[...] = backend.exact(a) @ backend.exact(b)
    assert lw.gemm(a, b, out=out) is out
    np.testing.assert_array_equal(backend.exact(whole), expected)


def test_out_may_be_an_input(backend):
    a, b, c = backend.draw(M, K), backend.draw(K, K).T, backend.draw(M + 1, K)[1:]
    expected = backend.exact(a) @ backend.exact(b) + backend.exact(c)
    np.testing.assert_array_equal(backend.exact(lw.gemm(a, b, c, out=c)), expected)
    expected = backend.exact(a[:K]) @ backend.exact(b)
    np.testing.assert_array_equal(backend.exact(lw.gemm(a[:K], b, out=b.T)), expected)


def test_every_alpha_and_beta_share_one_plan(backend):
    _eager.call_for.cache_clear()
    a, b, c = backend.draw(M, K), backend.draw(N, K).T, backend.draw(M, N)
    for alpha, beta in [(0.5, 1), (2, -3), (0, 0.25), (-1, 2)]:
        expected = alpha * backend.exact(a) @ backend.exact(b) + beta * backend.exact(c)
        np.testing.assert_array_equal(backend.exact(lw.gemm(a, b, c, alpha=alpha, beta=beta)), expected)
    assert _eager.call_for.cache_info().misses == 1


def test_a_repeated_call_notices_other_addresses(backend):
    whole, b = backend.draw(2 * M * K + 8), backend.draw(K, K).T
    out = whole[M * K + 8 :].reshape(M, K)
    for start in (0, 1, 8, M * K - 40):  # Aligned, not aligned, aligned again, and overlapping out.
        a = whole[start : start + M * K].reshape(M, K)
        out[...] = 1
        expected = backend.exact(a) @ backend.exact(b)
        np.testing.assert_array_equal(backend.exact(lw.gemm(a, b, out=out)), expected)


def test_only_the_latest_plans_are_kept(monkeypatch):
    numpy_stands_in(monkeypatch)
    alive, whole = weakref.WeakSet(), np.ones((2, 5000))
    monkeypatch.setattr(HostPlan, "run", lambda plan, *arguments: alive.add(plan))
    for k in range(1, 4200):
        lw.gemm(whole[:, :k], whole[:, :k].T)
    assert len(alive) == 4096


def test_a_write_to_out_is_announced(monkeypatch):
    written = []
    monkeypatch.setattr(numpy_stands_in(monkeypatch), "note_write", written.append)
    a, out = np.ones((8, 8)), np.zeros((8, 8))
    lw.gemm(a, a, out=out)
    assert [id(array) for array in written] == [id(out)]


@pytest.mark.parametrize("backend", ["host-torch", "gpu-torch"], indirect=True)
@pytest.mark.parametrize("window", [lambda x: x, lambda x: x[8:, :N], lambda x: x.T])
def test_autograd_notices_that_out_was_overwritten(backend, window):
    saved = backend.draw(K, K)
    loss = (backend.draw(K, K).requires_grad_() * saved).sum()
    out = window(saved)
    lw.gemm(backend.draw(out.shape[0], 16), backend.draw(16, out.shape[1]), out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


MISTAKES = {
    "pass its transpose": lambda draw: lw.gemm(draw(M, K), draw(N, K)),
    "reshape it": lambda draw: lw.gemm(draw(K), draw(K, N)),
    "convert one": lambda draw: lw.gemm(draw(M, K), draw(K, N, dtype="float32")),
    "a holds .*int64": lambda draw: lw.gemm(draw(M, K, dtype="int64"), draw(K, N, dtype="int64")),
    "2 matrices and b has 3": lambda draw: lw.gemm(draw(2, M, K), draw(3, K, N)),
    r"bias is \(72,\).*\(40,\)": lambda draw: lw.gemm(draw(M, K), draw(K, N), bias=draw(M)),
    "bias holds .*float32": lambda draw: lw.gemm(draw(M, K), draw(K, N), bias=draw(N, dtype="float32")),
    "c is": lambda draw: lw.gemm(draw(M, K), draw(K, N), draw(N, M)),
    "out is": lambda draw: lw.gemm(draw(M, K), draw(K, N), out=draw(N, M)),
    "cannot hold .*int64": lambda draw: lw.gemm(draw(M, K), draw(K, N), out=draw(M, N, dtype="int64")),
    "cannot give a D of f64": lambda draw: lw.gemm(draw(M, K), draw(K, N), out=draw(M, N, dtype="float64")),
    "'swish' is not one of": lambda draw: lw.gemm(draw(M, K), draw(K, N), activation="swish"),
}


@pytest.mark.parametrize("sentence", MISTAKES)
def test_a_mistake_is_named(backend, sentence):
    with pytest.raises(lw.BadInput, match=sentence):
        MISTAKES[sentence](backend.draw)


def test_the_packages_lists_are_the_librarys(monkeypatch):
    assert set(_core.output_types()) <= _frameworks.DTYPE_NAMES.keys()
    numpy_stands_in(monkeypatch)
    activations = get_args(get_args(lw.gemm.__annotations__["activation"])[0])
    with pytest.raises(lw.BadInput, match=f"one of none, {', '.join(activations)}[.]"):
        lw.gemm(np.ones((8, 8)), np.ones((8, 8)), activation="swish")


def test_host_arrays_are_refused(monkeypatch):
    a = np.ones((8, 8), np.float16)
    with pytest.raises(TypeError, match=r"PyTorch or CuPy.*numpy\.ndarray"):
        lw.gemm(a, a)
    monkeypatch.setitem(sys.modules, "cupy", np)
    with pytest.raises(TypeError, match="b is a list"):
        lw.gemm(a, [[1]])
    monkeypatch.setattr(_frameworks, "_cupy_framework", lambda cupy: Numpy(gpu=-1))
    with pytest.raises(lw.BadInput, match="a is not on an NVIDIA GPU"):
        lw.gemm(a, a)


def test_neither_package_is_imported():
    script = "import lanewise, sys; print('torch' in sys.modules, 'cupy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "False False\n"


def test_planning_without_a_gpu_says_so(has_gpu):
    view = ((8, 8), (8, 1))
    problem = _core.make_problem(
        view, view, None, view, "f16", "f16", 16, False, False, "none", "", "", False, False, False
    )
    with contextlib.nullcontext() if has_gpu else pytest.raises(lw.Unavailable, match="NVIDIA GPU"):
        assert isinstance(_core.make_plan(0, problem, _ahead.before_loading), _core.Plan)


def whole_numbers(torch, *shape, dtype=None):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(-2, 3, shape, generator=generator).float().to(dtype or torch.bfloat16).cuda()


def test_a_linear_layer_matches_pytorch(torch):
    x, layer = whole_numbers(torch, 300, 768) / 8, torch.nn.Linear(768, 1003, device="cuda", dtype=torch.bfloat16)
    with torch.no_grad():
        y = lw.gemm(x, layer.weight.T, bias=layer.bias, activation="gelu")
        expected = torch.nn.functional.gelu(x.double() @ layer.weight.double().T + layer.bias.double())
    torch.testing.assert_close(y.double(), expected, rtol=2**-8, atol=1e-4)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_fp8_gives_bfloat16(torch, name):
    if torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("this GPU has no fp8")
    a, b = (whole_numbers(torch, rows, 64, dtype=getattr(torch, name)) for rows in (M, N))
    torch.testing.assert_close(lw.gemm(a, b.T), (a.float() @ b.float().T).bfloat16(), rtol=0, atol=0)


def test_a_graph_captures_it_from_the_current_stream_with_the_cached_plan(torch):
    a, b = whole_numbers(torch, M, 61), whole_numbers(torch, N, 61).T
    lw.gemm(a, b)
    plans = _eager.call_for.cache_info().misses
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        d = lw.gemm(a, b)
    a.neg_()
    graph.replay()
    assert torch.equal(d.double(), a.double() @ b.double())
    assert _eager.call_for.cache_info().misses == plans


def test_a_graph_outlives_its_plan(torch):
    a, b = whole_numbers(torch, M, 61), whole_numbers(torch, N, 61).T
    lw.gemm(a, b, alpha=3)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        d = lw.gemm(a, b, alpha=0.5)
    _eager.call_for.cache_clear()
    graph.replay()
    assert torch.equal(d.double(), a.double() @ b.double() / 2)


@pytest.mark.parametrize("shape", [(512, 384, 1024), (300, 200, 1001)])
def test_tf32_rounds_its_inputs(torch, shape):
    m, n, k = shape
    generator = torch.Generator("cuda").manual_seed(1)
    a, b = (torch.rand(size, device="cuda", generator=generator) for size in ((m, k), (k, n)))
    error = lw.gemm(a, b, tf32=True).double() / (a.double() @ b.double()) - 1
    assert abs(error.mean()) < 3e-5  # Truncating them gives -6.6e-4.


def test_cupys_current_stream_is_used(gpu):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a, d = cupy.ones((64, 64), "float16"), cupy.empty((64, 64), "float16")
        lw.gemm(a, a.T, out=d)
        stream.begin_capture()
        lw.gemm(a, a.T, out=d)
        graph = stream.end_capture()
        a *= 2
        graph.launch(stream)
        assert (d.get(stream) == 256).all()

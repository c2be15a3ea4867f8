"""Triton kernels in the emulator. The tests that need PyTorch skip without it."""

import inspect
import pickle

import lanewise as lw
import numpy as np
import pytest

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
descriptors = pytest.importorskip("triton.tools.tensor_descriptor")


@triton.jit
def one_dot(a, b, d):
    rows, ks = tl.arange(0, 64)[:, None], tl.arange(0, 16)
    left, right = tl.load(a + rows * 16 + ks[None, :]), tl.load(b + ks[:, None] * 16 + ks[None, :])
    tl.store(d + rows * 16 + ks[None, :], tl.dot(left, right))


@triton.jit
def add_one(x, size, width: tl.constexpr):
    at = tl.program_id(0) * 32 + tl.arange(0, width)
    values = tl.load(x + at, at < size)
    tl.store(x + at, values + 1, at < size)


@triton.jit
def copy_box(given, out, rows, cols):
    made = tl.make_tensor_descriptor(out, [2, rows, cols], [rows * cols, cols, 1], [1, 16, 32])
    made.store([1, 8, 16], given.load([0, 4, 8]))


@triton.jit
def follow(table, out):
    tl.store(out, tl.load(tl.load(table).to(tl.pointer_type(tl.float32))))


class Tensor:
    """As much of a tensor as TensorDescriptor needs."""

    def __init__(self, array):
        self.base, self.dtype, self.shape = array, tl.bfloat16, array.shape

    def data_ptr(self):
        return self.base.ctypes.data


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(index for index, line in enumerate(lines) if text in line)


def test_each_architecture_gives_its_own_bits():
    random = np.random.default_rng(2)
    a, b = (random.normal(size=shape).astype(np.float16) for shape in [(64, 16), (16, 16)])
    results = {arch: np.empty((64, 16), np.float32) for arch in ("sm_80", "sm_90")}
    for arch, d in results.items():
        with lw.emulate(arch) as gpu:
            one_dot[(1,)](a, b, d)
        assert [(launch["arch"], launch["judged"]) for launch in gpu.launches] == [(arch, True)]
        np.testing.assert_array_equal(d[:16, :8], lw.evaluate("m16n8k16.f16", a[:16], b[:, :8], arch=arch))
    assert (results["sm_80"] != results["sm_90"]).any()


def test_a_fault_names_the_python_line():
    with lw.emulate("sm_80"), pytest.raises(lw.KernelFault) as raised:
        add_one[(2,)](np.zeros(50, np.float32), 64, 32)
    fault = pickle.loads(pickle.dumps(raised.value))
    line = line_of(add_one, "tl.load")
    assert f"{__file__}:{line}: error: out-of-bounds (operand x)" in str(fault)
    assert (fault.findings[0]["kind"], fault.findings[0]["line"]) == ("out-of-bounds", line)


def test_other_configurations_are_checked_on_request_and_change_nothing():
    def tuned(*widths):
        return triton.autotune([triton.Config({"width": width}) for width in widths], key=[])(add_one)

    x = np.zeros(64, np.float32)
    with lw.emulate("sm_80") as gpu:
        tuned(32, 64)[(2,)](x, 64)
    assert len(gpu.launches) == 1
    with lw.emulate("sm_80", every_config=True):
        tuned(32, 16)[(2,)](x, 64)
        with pytest.raises(lw.KernelFault, match=r"(?s)error: race.*width: 64"):
            tuned(32, 64)[(2,)](x, 64)
    assert (x == 2).all()


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_descriptors_from_the_host_and_from_the_kernel(arch):
    x, y = np.arange(2 * 12 * 24, dtype=np.uint16).reshape(2, 12, 24), np.full((2, 20, 40), 7, np.uint16)
    given = descriptors.TensorDescriptor(Tensor(x), [2, 12, 24], [288, 24, 1], [1, 16, 32])
    triton.set_allocator(lambda size, alignment, stream: np.empty(size, np.uint8))
    with lw.emulate(arch):
        copy_box[(1,)](given, Tensor(y), 20, 40)
    expected = np.full_like(y, 7)
    expected[1, 8:, 16:] = 0
    expected[1, 8:16, 16:32] = x[0, 4:, 8:]
    np.testing.assert_array_equal(y, expected)


def test_triton_is_left_as_it_was():
    def state():
        return triton.runtime.driver._active, triton.runtime.JITFunction.run, triton.runtime.Autotuner.run

    before, x = state(), np.zeros(32, np.float32)
    with lw.emulate("sm_90"):
        with lw.emulate("sm_80") as inner:
            add_one[(1,)](x, 32, 32)
        assert triton.runtime.driver.active.get_current_target().arch == 90
    assert inner.launches[0]["arch"] == "sm_80"
    assert state() == before
    with pytest.raises(lw.BadInput, match="not an architecture"), lw.emulate("hopper"):
        pass


def test_pytorch_code_that_asks_for_cuda_runs_on_the_host():
    torch = pytest.importorskip("torch")
    with lw.emulate("sm_80", sms=3):
        hidden = torch.tensor([1.0, 2.5]).cuda()
        out = torch.empty(1, device="cuda")
        follow[(1,)](torch.tensor([hidden[1:].data_ptr()]).to("cuda"), out)
        assert out.is_cuda
        assert torch.cuda.get_device_properties("cuda").multi_processor_count == 3
    assert (out.item(), out.is_cuda) == (2.5, False)

"""lanewise.gemm as an operator of PyTorch's: gradients, torch.compile, and all else that watches a call."""

import subprocess
import sys

import lanewise as lw
import pytest
from stand_ins import torch_stands_in

torch = pytest.importorskip("torch")
functional = torch.nn.functional

ACTIVATIONS = {
    None: lambda x: x,
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
}


@pytest.fixture(params=["host", "gpu"])
def draw(request, monkeypatch):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    else:
        torch_stands_in(monkeypatch)
    torch.manual_seed(0)
    torch.compiler.reset()
    device = "cuda" if request.param == "gpu" else "cpu"
    return lambda *shape, dtype=torch.float64: torch.randn(shape, device=device).to(dtype).requires_grad_()


def plain(a, b, c=None, *, alpha=1, beta=1, bias=None, activation=None):
    return ACTIVATIONS[activation](alpha * (a @ b) + (0 if c is None else beta * c) + (0 if bias is None else bias))


def assert_same_gradients(result, expected, leaves, **tolerances):
    weights = torch.randn_like(result)
    torch.testing.assert_close(result, expected.to(result.dtype), **tolerances)
    mine = torch.autograd.grad(result, leaves, weights)
    torch.testing.assert_close(mine, torch.autograd.grad(expected, leaves, weights.to(expected.dtype)), **tolerances)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_input_gets_its_gradient(draw, activation):
    a, weight, c, bias = leaves = draw(3, 8, 16), draw(24, 16), draw(8, 24), draw(24)
    options = {"alpha": 0.5, "beta": -2, "bias": bias, "activation": activation}
    assert_same_gradients(lw.gemm(a, weight.T, c, **options), plain(a, weight.T, c, **options), leaves)


def test_a_gated_product_has_gradients_and_a_scaled_one_refuses_them(draw):
    a, weight, bias = leaves = draw(8, 16), draw(24, 16), draw(24)
    gate, up = plain(a, weight.T, bias=bias).chunk(2, -1)
    gated = lw.gemm(a, weight.T, bias=bias, activation="silu", gated=True)
    assert_same_gradients(gated, functional.silu(gate) * up, leaves)
    with pytest.raises(lw.BadInput, match="no gradient with scales"):
        lw.gemm(a, weight.T, scale_a=draw(1, dtype=torch.float32))


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((8, 16), (16, 24)),
        ((8, 16), (3, 16, 24)),
        ((8, 16), (1, 1, 16, 24)),
        ((2, 1, 8, 16), (3, 16, 24)),
        ((2, 3, 8, 16), (2, 1, 16, 24)),
        ((0, 8, 16), (16, 24)),
        ((8, 0), (0, 24)),
    ],
)
def test_gradients_are_summed_over_shared_axes(draw, a_shape, b_shape):
    a, b = draw(*a_shape), draw(*b_shape)
    assert_same_gradients(lw.gemm(a, b), a @ b, (a, b))


def test_a_frozen_input_is_not_needed_and_a_weights_gradient_lies_as_it_does(draw):
    x, weight = draw(8, 16).detach(), draw(24, 16)
    y = lw.gemm(x, weight.T)
    with torch.no_grad():
        weight.zero_()
    (gradient,) = torch.autograd.grad(y.sum(), weight)
    torch.testing.assert_close(gradient, x.sum(0).expand(24, 16))
    assert gradient.is_contiguous()


def test_gradients_have_gradients(draw):
    assert torch.autograd.gradgradcheck(
        lambda a, b, bias: lw.gemm(a, b, bias=bias, activation="silu"), (draw(2, 2), draw(2, 2), draw(2))
    )


@pytest.mark.parametrize(
    ("dtype", "options"), [(torch.float16, {"out_dtype": torch.float32}), (torch.float32, {"tf32": True})]
)
def test_gradients_have_their_inputs_dtype(draw, dtype, options):
    a, b = draw(8, 16, dtype=dtype), draw(16, 24, dtype=dtype)
    assert_same_gradients(lw.gemm(a, b, **options), a.double() @ b.double(), (a, b), rtol=1e-2, atol=2e-2)


def test_pytorch_accepts_the_registration(draw):
    arguments = (draw(3, 8, 16), draw(16, 24), draw(3, 8, 24), draw(24), 0.5, 2.0, "relu", None, False)
    lw.gemm(*arguments[:2])
    assert set(torch.library.opcheck(torch.ops.lanewise.gemm.default, arguments).values()) == {"SUCCESS"}


def test_one_compiled_graph_serves_every_row_count(draw):
    def layer(gemm, x, weight, bias):
        return gemm(x, weight.T, bias=bias, alpha=0.5, activation="gelu") + 1

    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    weight, bias = draw(24, 16), draw(24)
    for rows, stance in ((5, "default"), (9, "fail_on_recompile")):
        x = draw(3, rows, 16)
        with torch.compiler.set_stance(stance):
            result = compiled(lw.gemm, x, weight, bias)
        assert_same_gradients(result, layer(plain, x, weight, bias), (x, weight, bias))


def test_a_compiled_call_writes_out(draw):
    a, b, c = (draw(*shape).detach() for shape in ((8, 16), (16, 24), (8, 24)))
    expected = a @ b + c
    torch.compile(lambda: lw.gemm(a, b, c, out=c), fullgraph=True, backend="aot_eager")()
    torch.testing.assert_close(c, expected)


def test_the_first_call_may_be_compiled():
    script = """if True:
        import lanewise, torch
        a = torch.ones(2, 3, 8, 16, device="meta", dtype=torch.int8)
        d = torch.compile(lambda: lanewise.gemm(a, a.mT), fullgraph=True, backend="eager")()
        print(tuple(d.shape), d.dtype)"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True, timeout=300) == "(2, 3, 8, 8) torch.int32\n"
    )


def test_only_a_watched_call_goes_through_the_dispatcher(draw):
    from torch.fx.experimental.proxy_tensor import make_fx

    a, b = draw(8, 16).detach(), torch.nn.Parameter(draw(16, 24))

    def operators(call):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            call(a, b)
        return {event.name for event in profile.events()}

    class Subclass(torch.Tensor):
        pass

    assert "lanewise::gemm" in operators(lw.gemm)
    with torch.no_grad():
        assert "lanewise::gemm" not in operators(lw.gemm)
        assert "lanewise.gemm" in make_fx(lambda a, b: lw.gemm(a, b))(a, b).code
        assert type(lw.gemm(a.as_subclass(Subclass), b)) is Subclass
        torch.testing.assert_close(lw.gemm(a._neg_view(), b), -a @ b)
        torch.testing.assert_close(torch.vmap(lw.gemm, (0, None))(a.view(2, 4, 16), b), a.view(2, 4, 16) @ b)
    with torch.inference_mode():
        torch.testing.assert_close(lw.gemm(a, b, out=a.new_empty(8, 24)), a @ b)


def test_what_cannot_be_differentiated_is_refused(draw):
    a, forward_ad = draw(8, 8), torch.autograd.forward_ad
    with pytest.raises(lw.BadInput, match="no gradient through out"):
        lw.gemm(a, a, out=torch.empty_like(a))
    a = a.detach()
    with forward_ad.dual_level(), pytest.raises(lw.BadInput, match="dual tensor"):
        lw.gemm(forward_ad.make_dual(a, a.clone()), a)
    with pytest.raises(lw.BadInput, match=r"torch\.func"):
        torch.func.grad(lambda x: lw.gemm(x, a).sum())(a)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_mistakes_are_named_on_either_path(requires_grad):
    a = torch.ones(8, 8, requires_grad=requires_grad)
    with pytest.raises(lw.BadInput, match="a is not on an NVIDIA GPU"):
        lw.gemm(a, a)
    with pytest.raises(lw.BadInput, match="pass its transpose"):
        lw.gemm(a, a[:4])
    with pytest.raises(TypeError, match="b is a NoneType"):
        lw.gemm(a, None)


@pytest.mark.usefixtures("gpu")
def test_a_side_stream_and_float8_have_gradients():
    if torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("this GPU has no fp8")
    with torch.cuda.stream(torch.cuda.Stream()):
        a, weight = (torch.ones(rows, 64, device="cuda").to(torch.float8_e4m3fn).requires_grad_() for rows in (16, 32))
        gradients = torch.autograd.grad(lw.gemm(a, weight.T).sum(), (a, weight))
        assert [gradient.float().unique().tolist() for gradient in gradients] == [[32], [16]]


@pytest.mark.usefixtures("gpu")
def test_the_example_learns_with_pytorchs_gradients(root):
    assert (
        subprocess.run([sys.executable, root / "examples" / "torch_mlp.py"], check=False, timeout=600).returncode == 0
    )

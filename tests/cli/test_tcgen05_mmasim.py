"""tcgen05's arithmetic against MMA-Sim, an independent model. It runs only where `pip install mmasim` has been done."""

import numpy as np
import pytest
from test_tcgen05 import evaluate

mmasim = pytest.importorskip("mmasim.nv_ptx", reason="MMA-Sim is not installed")
torch = pytest.importorskip("torch")

BATCH, M, N = 13, 128, 64
# Bits of the exponent and of the fraction.
FORMATS = {"f32": (8, 23), "tf32": (8, 23), "bf16": (8, 7), "f16": (5, 10), "e5m2": (5, 2), "e4m3": (4, 3)}
FORMATS |= {"e3m2": (3, 2), "e2m3": (2, 3), "e2m1": (2, 1), "ue8m0": (8, 0), "ue4m3": (4, 3)}
NARROW = [("e4m3", "e4m3"), ("e5m2", "e5m2"), ("e4m3", "e5m2"), ("e3m2", "e2m3"), ("e2m1", "e4m3"), ("e2m1", "e2m1")]
FORMS = ["k8.kind::tf32.f32.tf32.tf32", "k16.kind::f16.f32.bf16.bf16", "k16.kind::f16.f32.f16.f16"]
FORMS += ["k16.kind::f16.f16.f16.f16", "k64.kind::mxf4.block32.f32.e2m1.e2m1.ue8m0"]
FORMS += [f"k32.kind::f8f6f4.{d}.{a}.{b}" for d in ("f32", "f16") for a, b in NARROW]
FORMS += [f"k32.kind::mxf8f6f4.block32.f32.{a}.{b}.ue8m0" for a, b in NARROW]
FORMS += [f"k64.kind::mxf4nvf4.block{n}.f32.e2m1.e2m1.{s}" for n, s in [(32, "ue8m0"), (16, "ue8m0"), (16, "ue4m3")]]


def random_bits(random, name, rows, cols):
    """Members of the batch take turns: any bits, exponents near one's, tiny values, and mostly zeros."""
    exponent, fraction = FORMATS[name]
    shape, top = (BATCH, rows, cols), 2**exponent - 1
    style = np.arange(BATCH)[:, None, None] % 4
    near_one = np.clip(top // 2 + random.integers(-3, 3, shape), 0, top)
    fields = np.select(
        [style == 0, style == 2], [random.integers(0, top + 1, shape), random.integers(0, 3, shape)], near_one
    )
    bits = fields << fraction | random.integers(0, 2**fraction, shape)
    if not name.startswith("u"):
        bits = (
            bits * ((style != 3) | (random.random(shape) < 0.15)) | random.integers(0, 2, shape) << exponent + fraction
        )
    return bits.astype(f"u{1 if exponent + fraction <= 8 else (exponent + fraction + 1) // 8}")


@pytest.mark.parametrize("form", FORMS)
def test_a_hundred_thousand_dot_products_agree(lanewise, tmp_path, form):
    random = np.random.default_rng(list(form.encode()))
    name, scaled = f"m{M}n{N}{form}", "block" in form
    model = (mmasim.TCGen05MMABlockScale if scaled else mmasim.TCGen05MMA)("Blackwell", name)
    d_type, a_type, b_type, *scale_type = (word for word in form.split(".") if word in FORMATS)
    ours = {"a": random_bits(random, a_type, M, model.k), "b": random_bits(random, b_type, model.k, N)}
    ours["c"] = random_bits(random, d_type, M, N)
    a, b = ours["a"], ours["b"]
    if model.k == 64:
        a, b = a[:, :, ::2] << 4 | a[:, :, 1::2], b[:, ::2] << 4 | b[:, 1::2]
    else:
        a, b = a << 2 * (a_type == "e2m1"), b << 2 * (b_type == "e2m1")
    theirs = [(a, model.a_type), (b, model.b_type), (ours["c"], model.c_type)]
    if scaled:
        ours["scale_a"] = random_bits(random, *scale_type, M, model.k // model.block_size)
        ours["scale_b"] = random_bits(random, *scale_type, model.k // model.block_size, N)
        theirs += [(ours["scale_a"], model.s_type), (ours["scale_b"], model.s_type)]
    tensors = [torch.from_numpy(np.ascontiguousarray(bits)).view(dtype) for bits, dtype in theirs]
    expected = torch.stack([model(*(tensor[i] for tensor in tensors)) for i in range(BATCH)]).numpy()
    got = evaluate(lanewise, tmp_path, "tcgen05.mma." + name, **ours)
    assert got.size >= 100_000
    assert np.isfinite(got).mean() > 0.5
    np.testing.assert_array_equal(got.view(ours["c"].dtype), expected.view(ours["c"].dtype))

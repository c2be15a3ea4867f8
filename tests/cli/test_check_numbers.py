"""`lanewise check` passes right numbers and fails wrong ones, whatever they were rounded to on the way."""

import math
import shutil
import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(shutil.which("nvcc") is None, reason="these kernels need nvcc")

random = np.random.default_rng(5)
X = random.normal(size=256).astype(np.float32).astype(np.float64)
X16 = X.astype(np.float16).astype(np.float64)
SHIFTS = (np.arange(256) + np.arange(32)[:, None]) % 256


def bf16(x):
    bits = np.asarray(x, np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32).astype(np.float64)


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def library(y):
    return np.log(np.exp(y) + 2) + np.tanh(y) + np.vectorize(math.erf)(y) + np.sin(3 * y) + np.abs(y) ** 1.5


def leaky(y):
    return np.where(y > 0, y, y / 8)


@pytest.fixture(scope="module")
def ptx(tmp_path_factory, request):
    file = tmp_path_factory.mktemp("numbers") / "numbers.ptx"
    source = request.path.parent.parent / "kernels/judged/numbers.cu"
    subprocess.run(["nvcc", "-arch=sm_80", "-ptx", source, "-o", file], check=True)
    return file


@pytest.fixture
def check(lanewise, ptx, tmp_path):
    """An argument is a string, or a string with the array that fills its buffer."""

    def run(kernel, *arguments, status=0, expect=None, options=(), text=False):
        words = ["check", ptx, "--kernel", kernel, "--block", 32, *options]
        for number, argument in enumerate(arguments):
            spec = argument
            if not isinstance(argument, str):
                np.save(tmp_path / f"{number}.npy", argument[1])
                spec = f"{argument[0]}@{tmp_path}/{number}.npy"
            words += ["--arg", spec]
        if expect is not None:
            np.save(tmp_path / "expected.npy", expect)
            words += ["--expect", f"out={tmp_path}/expected.npy"]
        if not text:
            return lanewise.json(*words, status=status)
        process = lanewise(*words)
        assert process.returncode == status, process.stdout + process.stderr
        return process.stdout + process.stderr

    return run


def kinds(result):
    return [finding["kind"] for finding in result["findings"] if finding["kind"] != "bank-conflict"]


@pytest.mark.parametrize(
    ("kernel", "types", "x", "expected", "stray"),
    [
        ("layer_norm", "f32 f32", X + 3, (X - X.mean()) / np.sqrt(X.var() + 1e-5), 1.0002),
        ("library", "f32 f32", X, library(X), 1.03),
        ("library", "f32 f32", X, library(bf16(X)), 1.03),
        ("doubles", "f64 f64", X, np.exp(X) / np.sqrt(1 + X * X), 1.0000002),
        ("rotary", "f32 f32", X, X * np.cos(4000 * np.exp2(-np.arange(256) / 20)), 1.0002),
        ("rounded_by_hand", "f32 bf16", X, X * X - 1, 1.02),
        ("quantise", "f32 e4m3", X, X / 3, 1.05),
        ("through_fp8", "f32 f32", X, X, 1.03),
        ("half_sum", "f16 f16", X16, leaky(4 * X16[SHIFTS] @ X16), 1.01),
        ("half_sum", "f16 f16", X, leaky(4 * X[SHIFTS] @ X).astype(np.float16), 1.01),
        ("kahan", "f32 f32", X, X[SHIFTS] @ X, 1.03),
        ("atomic_sum", "f16 f16", X16, np.abs(X16).reshape(-1, 4).sum(0), 1.01),
    ],
)
def test_rounding_passes_and_a_small_factor_does_not(check, kernel, types, x, expected, stray):
    source, result = types.split()
    buffers = (f"x={source}:1x256", x), f"out={result}:1x{expected.size}:zero"
    right = check(kernel, *buffers, "f32:1", expect=expected)
    assert right["judged"]
    assert right["worst_errors"][0]["error"] <= right["worst_errors"][0]["allowed"]
    wrong = check(kernel, *buffers, f"f32:{stray}", expect=expected, status=1)
    assert kinds(wrong) == ["wrong-result"]
    assert wrong["worst_errors"][0]["error"] > wrong["worst_errors"][0]["allowed"]


@pytest.mark.parametrize("reference", ["exact", "rounds as it goes"])
def test_attention_is_held_to_its_own_roundings(check, reference):
    q, k, v = (bf16(random.normal(size=(rows, 16))) for rows in (16, 64, 64))
    weights = softmax(q @ k.T / 4)
    expected = weights @ v if reference == "exact" else bf16(bf16(weights) @ v)
    buffers = ("q=bf16:16x16", q), ("k=bf16:64x16", k), ("v=bf16:64x16", v), "out=bf16:16x16"
    assert "rounding to bf16 allows" in check("attention", *buffers, "f32:1", expect=expected, text=True)
    assert check("attention", *buffers, "f32:1.035", expect=expected, status=1)["wrong_values"] > 128


def test_an_overflow_is_wrong_although_the_formula_is_right(check):
    buffers = ("x=f32:1x256", X), "out=f32:1x32"
    check("careless_softmax", *buffers, "f32:20", expect=softmax(20 * X[:32]))
    assert "overflows" in check(
        "careless_softmax", *buffers, "f32:100", expect=softmax(100 * X[:32]), status=1, text=True
    )


def test_a_large_neighbour_widens_nothing(check):
    expected = (X - X.mean()) / np.sqrt(X.var() + 1e-5)
    expected[:2] = 1e9, expected[1] * 1.001
    assert (
        check("layer_norm", ("x=f32:1x256", X), "out=f32:1x256", "f32:1", expect=expected, status=1)["wrong_values"]
        == 2
    )


@pytest.mark.parametrize(("options", "status"), [(["--rtol", 0.021], 0), (["--rtol", 0.019], 1), (["--atol", 0.1], 0)])
def test_a_given_tolerance_replaces_the_derived_one(check, options, status):
    expected = (X - X.mean()) / np.sqrt(X.var() + 1e-5)
    buffers = ("x=f32:1x256", X), "out=f32:1x256", "f32:1.02"
    result = check("layer_norm", *buffers, expect=expected, options=options, status=status)
    assert result["worst_errors"][0]["allowed_by"] == options[0]


@pytest.mark.parametrize(
    ("names", "scalars", "found"),
    [
        ("ABC", "f32:1 f32:0 s32:8", []),
        ("abc", "f32:1 f32:1 stride=s32:8", []),
        ("ABC", "alpha=f32:2 beta=f32:0.5 s32:8", []),
        ("ABC", "alpha=f32:0 beta=f32:-3 s32:8", []),
        ("ABC", "beta=f32:2 alpha=f32:0.5 s32:8", ["wrong-result"]),
        ("abc", "f32:2 f32:0 s32:8", ["wrong-result"]),
        ("ABC", "alpha=f32:2 beta=f32:0.5 s32:7", ["lane-mapping"]),
        ("ABD", "f32:1 f32:1 s32:8", ["uncleared-output"]),
    ],
)
def test_names_declare_a_product(check, names, scalars, found):
    buffers = [f"{name}=f32:{shape}" for name, shape in zip(names, ("4x16", "16x8", "4x8"), strict=True)]
    result = check("sgemm", *buffers, *scalars.split(), status=int(found not in ([], ["uncleared-output"])))
    assert (result["judged"], kinds(result)) == (True, found)


def test_a_verdict_says_what_was_not_judged(check):
    arguments = "add", "x=f32:8x8", "y=f32:8x8", "z=f32:8x8"
    assert not check(*arguments)["judged"]
    assert "add: results not judged" in check(*arguments, text=True)


@pytest.mark.parametrize("shape", ["8x8", "1x64"])
def test_a_sum_of_a_and_b_is_no_wrong_product(check, shape):
    assert not check("add", *(f"{name}=f32:{shape}" for name in "ABC"))["judged"]


def test_a_long_sum_is_rounded_to_bf16_once(check):
    arguments = "long_product", "A=bf16:4x1024", "B=bf16:1024x8:col", "D=bf16:4x8", "s32:1024", "s32:1024"
    check(*arguments, "f32:1")
    assert kinds(check(*arguments, "f32:1.01", status=1)) == ["wrong-result"]


def test_padding_times_zero_may_be_nan(check):
    result = check(
        "long_product", "A=bf16:4x6", "B=bf16:6x8:col:ld=8", "D=bf16:4x8", "s32:6", "s32:8", "f32:1", status=1
    )
    assert (kinds(result), result["findings"][0]["operand"]) == (["uninitialized"], "b")


def test_wide_integers_are_exact_and_a_race_hides_no_wrong_one(check):
    keys = random.integers(-(2**61), 2**61, 32)
    added = -(2**60) - 1
    buffers = ("x=s64:1x32", keys), "out=s64:1x32"
    check("keys", *buffers, f"s64:{added}", "u64:0", expect=keys + added)
    result = check("keys", *buffers, f"s64:{added + 1}", "status=s32:1x1", expect=keys + added, status=1)
    assert (kinds(result), result["wrong_values"]) == (["race", "wrong-result"], 32)


def test_our_limits_are_not_the_users_errors(check):
    arguments = "long_product", "A=bf16:4x1024", "B=bf16:1024x8:col", "D=bf16:4x8", "s32:1024", "s32:1024", "f32:1"
    result = check(*arguments, options=["--steps", 2000], status=3)
    assert (result["judged"], result["findings"]) == (False, [])
    assert "256 MiB" in check("keys", "x=s64:8192x8192", "out=s64:1x32", "s64:0", "u64:0", status=3, text=True)


def test_mixed_precision_arithmetic_reads_its_narrow_operands(lanewise, tmp_path):
    file = tmp_path / "mixed.ptx"
    file.write_text(
        ".version 8.6\n.target sm_100\n.address_size 64\n.visible .entry k(.param .u64 p) {\n"
        ".reg .b64 a; .reg .b16 h; .reg .f32 x, y, z, one;\nld.param.u64 a, [p];\n"
        "mov.b16 h, 0x4200; mov.f32 one, 0f3F800000;\n"
        "add.rn.f32.f16 x, h, one; sub.rn.f32.bf16 y, h, one; fma.rn.f32.f16 z, h, h, one;\n"
        "st.global.v4.f32 [a], {x, y, z, one};\nret;\n}\n"
    )
    (tmp_path / "out.txt").write_text("4 31 10 1")
    assert lanewise.json("check", file, "--block", 1, "--arg", "out=f32:1x4", "--expect", f"out={tmp_path}/out.txt")[
        "judged"
    ]

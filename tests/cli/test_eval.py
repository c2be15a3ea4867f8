"""`lanewise eval`, against numpy where sums are exact and against known bits where they are not."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import Lanewise

Array = np.ndarray[Any, Any]
Evaluate = Callable[..., Array]
HALF = "m16n8k16.f16"
SPARSE = "mma.sp.m16n8k16.f16"


def integers(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).integers(-4, 5, shape)


def files(folder: Path, **operands: Array | str) -> list[object]:
    arguments: list[object] = []
    for name, operand in operands.items():
        path = folder / (name + (".txt" if isinstance(operand, str) else ".npy"))
        if isinstance(operand, str):
            path.write_text(operand)
        else:
            np.save(path, operand)
        arguments += ["--" + name.replace("_", "-"), path]
    return arguments


@pytest.fixture
def evaluate(lanewise: Lanewise, tmp_path: Path) -> Evaluate:
    def run(*arguments: object, **operands: Array | str) -> Array:
        process = lanewise("eval", *arguments, *files(tmp_path, **operands), "--out", tmp_path / "d.npy")
        assert process.returncode == 0, process.stderr
        return np.asarray(np.load(tmp_path / "d.npy"))

    return run


def test_ones(evaluate: Evaluate) -> None:
    d = evaluate(HALF, a=np.ones((16, 16)), b=np.ones((16, 8)))
    assert (d.dtype, d.shape) == (np.float32, (16, 8))
    assert (d == 16).all()
    assert (evaluate("m16n8k8.bf16", a=np.ones((16, 8)), b=np.ones((8, 8))) == 8).all()
    bf16_ones = np.full((16, 16), 0x3F80, np.uint16)
    assert (evaluate(HALF, a=bf16_ones, b=bf16_ones[:, :8]) == 56.25).all()


@pytest.mark.parametrize(
    ("form", "m", "n", "k", "dtype"),
    [
        ("m16n8k16.f16.f16.f16.f16", 16, 8, 16, "float16"),
        ("m8n8k4.f16", 8, 8, 4, "float32"),
        ("m16n8k8.f64", 16, 8, 8, "float64"),
        ("m16n8k64.s4", 16, 8, 64, "int32"),
        ("m64n24k32.e4m3", 64, 24, 32, "float32"),
        ("m64n8k8.tf32", 64, 8, 8, "float32"),
    ],
)
def test_batches_share_an_operand_without_one(
    evaluate: Evaluate, form: str, m: int, n: int, k: int, dtype: str
) -> None:
    a, b, c = integers(5, m, k), integers(k, n), integers(5, m, n, seed=1)
    d = evaluate(form, a=a, b=b, c=c)
    assert d.dtype == dtype
    np.testing.assert_array_equal(d, a @ b + c)


@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">f4", "<f8", "longdouble", "i1", ">i2", "<i4", ">i8", "bool"])
def test_dtypes_in_fortran_order(evaluate: Evaluate, dtype: str) -> None:
    a, b = np.asfortranarray(integers(3, 16, 16).astype(dtype)), integers(16, 8)
    np.testing.assert_array_equal(evaluate(HALF, a=a, b=b), a.astype(float) @ b)


@pytest.mark.parametrize("show", [str, repr, lambda a: str(a.tolist())])
def test_text_as_python_prints_it(evaluate: Evaluate, show: Callable[[Array], str]) -> None:
    a, b = integers(2, 16, 16) / 8, integers(16, 8)
    np.testing.assert_array_equal(evaluate(HALF, a=show(a), b=show(b)), a @ b)


def test_printed_result_can_be_read_back(lanewise: Lanewise, evaluate: Evaluate, tmp_path: Path) -> None:
    a, b = integers(16, 16) / 7, integers(16, 8) / 3
    d = evaluate(HALF, a=a, b=b)
    printed = lanewise("eval", HALF, *files(tmp_path, a=a, b=b)).stdout
    assert "host model" in printed
    np.testing.assert_array_equal(np.loadtxt(printed.splitlines(), dtype=np.float32), d)
    result = lanewise.json("eval", HALF, *files(tmp_path, a=a, b=b))
    assert (result["source"], result["arch"], result["d"]) == ("model", "sm_90a", d.tolist())


def test_sparse_a_dense_or_stored(evaluate: Evaluate) -> None:
    stored, b = integers(16, 8), integers(16, 8, seed=1)
    dense = np.zeros((16, 16))
    dense[:, 1::2] = stored
    np.testing.assert_array_equal(evaluate(SPARSE, a=dense, b=b), dense @ b)
    np.testing.assert_array_equal(
        evaluate(SPARSE, "--selector", 3, a=stored, b=b, meta=np.full((16, 4), 0b1101)), dense @ b
    )


def test_block_scales(evaluate: Evaluate) -> None:
    a, b = integers(16, 64), integers(64, 8)
    scale_a, scale_b = 2.0 ** (integers(16, 2) // 2), 2.0 ** (integers(2, 8) // 2)
    form = "mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0"
    np.testing.assert_array_equal(
        evaluate(form, a=a, b=b, scale_a=scale_a, scale_b=scale_b),
        (a * scale_a.repeat(32, 1)) @ (b * scale_b.repeat(32, 0)),
    )


def test_registers(evaluate: Evaluate) -> None:
    a, b = np.zeros((2, 32, 4), np.uint32), np.zeros((2, 32, 2), np.uint32)
    a[1, 5, 3] = 0x4000_0000  # A[9][11] = 2
    b[1, 13, 1] = 0x4200_0000  # B[11][3] = 3
    expected = np.zeros((2, 32, 4), np.float32)
    expected[1, 5, 3] = 6  # D[9][3]
    d = evaluate(HALF, "--registers", a=a, b=b)
    assert d.dtype == np.uint32
    np.testing.assert_array_equal(d.view(np.float32), expected)


def test_registers_of_f64_and_wgmma(evaluate: Evaluate) -> None:
    threes = np.full((1, 32, 1), 3.0).view(np.uint64)
    d = evaluate("m8n8k4.f64", "--registers", a=threes, b=threes)
    assert (d.dtype, d.shape) == (np.uint64, (1, 32, 2))
    assert (d.view(np.float64) == 36).all()
    b = integers(16, 8)
    d = evaluate("m64n8k16.f16", "--registers", a=np.full((1, 128, 4), 0x3C003C00, np.uint32), b=b)
    np.testing.assert_array_equal(d.view(np.float32)[0, :4, :2].ravel(), b.sum(0))


def test_explain_shows_what_each_architecture_drops(lanewise: Lanewise, tmp_path: Path) -> None:
    a, b = np.zeros((16, 16)), np.zeros((16, 8))
    a[3, :3], b[:3, 5] = [1, -1, 1.5 * 2**-12], [1, 1, 2**-12]
    arguments = ["eval", HALF, *files(tmp_path, a=a, b=b), "--explain", "3,5"]
    ampere = lanewise.json(*arguments, "--arch", "sm_80")["explanation"]
    assert (ampere["result"]["value"], ampere["exactly_rounded"]["value"]) == (2**-24, 1.5 * 2**-24)
    assert [term["dropped"] for term in ampere["steps"][0]["terms"] if term["dropped"]] == [2**-25]
    assert "+00." + "0" * 23 + "1|1" in lanewise(*arguments, "--arch", "sm_80").stdout
    assert "They are the same." in lanewise(*arguments).stdout


A, B = np.ones((16, 16)), np.ones((16, 8))


@pytest.mark.parametrize(
    ("arguments", "operands", "cause"),
    [
        ([HALF], {"a": A, "b": B.T}, "Transpose it"),
        ([HALF], {"a": np.ones((2, 16, 16)), "b": np.ones((3, 16, 8))}, "batch"),
        ([HALF], {"a": np.ones((0, 16, 16)), "b": B}, "empty"),
        ([HALF], {"a": A.astype(complex), "b": B}, "real numbers"),
        ([HALF], {"a": np.full((16, 16), 0x3F800000, np.uint32), "b": B}, "32-bit patterns"),
        ([HALF], {"a": np.array2string(A, threshold=10), "b": B}, "set_printoptions"),
        ([HALF], {"a": A, "b": B, "meta": A}, "no operand meta"),
        ([HALF, "--registers"], {"a": A, "b": B}, "32x4"),
        ([HALF, "--explain", "16,0"], {"a": A, "b": B}, "no element 16,0"),
        ([HALF, "--explain", "1,0,0"], {"a": A, "b": B}, "no matrix 1"),
        ([HALF, "--explain", "x"], {"a": A, "b": B}, "--explain needs a whole number"),
        ([HALF, "--explain", "1"], {"a": A, "b": B}, "ROW,COL"),
        ([HALF, "--arch", "sm_75"], {"a": A, "b": B}, "needs sm_80"),
        (["m16n8k16.s8"], {"a": A * 200, "b": B}, "operand a: at [0][0], 200"),
        ([SPARSE], {"a": A, "b": B}, "row 0, columns 0 to 3"),
        ([SPARSE], {"a": B, "b": B, "meta": np.zeros((16, 4))}, "undefined"),
        ([SPARSE, "--selector", "4"], {"a": A, "b": B}, "from 0 to 3"),
        (["ldmatrix.sync.aligned.m8n8.x1.shared.b16"], {"a": A, "b": B}, "not a multiply"),
    ],
)
def test_bad_input_names_its_cause(
    lanewise: Lanewise, tmp_path: Path, arguments: list[str], operands: dict[str, Array | str], cause: str
) -> None:
    process = lanewise("eval", *arguments, *files(tmp_path, **operands))
    assert (process.returncode, process.stdout) == (2, "")
    assert cause in process.stderr


def test_an_array_saved_to_stdout_is_all_that_goes_there(lanewise: Lanewise, tmp_path: Path) -> None:
    arguments = ("eval", HALF, *files(tmp_path, a=integers(16, 16), b=integers(16, 8)), "--out")
    lanewise(*arguments, tmp_path / "d.npy")
    assert lanewise(*arguments, "/dev/stdout", text=False).stdout == (tmp_path / "d.npy").read_bytes()


def test_borrowed_numerics_say_so(lanewise: Lanewise, tmp_path: Path) -> None:
    arguments = ("eval", HALF, *files(tmp_path, a=integers(16, 16), b=integers(16, 8)), "--arch")
    assert "unknown, so taken as Blackwell" in lanewise(*arguments, "sm_130").stdout
    assert "unknown" not in lanewise(*arguments, "sm_120").stdout

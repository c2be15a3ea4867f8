"""validate, gemm and run with --emulate: every architecture's kernels and host paths, with no GPU."""

import json
import os

import pytest

SHAPE = ("--m", "40", "--n", "24", "--k", "72")


@pytest.mark.parametrize(
    ("arch", "form", "dtype", "atom"),
    [
        ("sm_75", "m8n8k32.row.col.s32.s4.s4", "s8", "m8n8k16"),
        ("sm_80", "m8n8k128.row.col.s32.b1.b1.s32.and", "f64", "m8n8k4"),
        ("sm_86", "cp.async.ca.shared.global.L2::64B", "tf32", "m16n8k8"),
        ("sm_89", "movmatrix", "e4m3", "m16n8k32"),
        ("sm_90", "stmatrix*x2.trans*", "bf16", "wgmma"),
        ("sm_100", "ldmatrix*m16n16*x1*b6x16_p32", "f16", "mma"),
        ("sm_120", "ldmatrix*m8n16*x1*b4x16_p64", "e5m2", "m16n8k32"),
    ],
)
def test_a_sample_of_each_architecture(lanewise, arch, form, dtype, atom):
    checks = lanewise.json("validate", form, "--emulate", arch)
    assert (checks["source"], checks["machine"]["arch"], checks["failed"], checks["skipped"]) == ("model", arch, 0, 0)
    assert checks["passed"] > 0
    product = lanewise.json("gemm", *SHAPE, "--dtype", dtype, "--emulate", arch)
    [result] = product["results"]
    assert (product["source"], product["notes"], result["verified"], result["tflops"]) == ("model", [], True, None)
    assert atom in result["atoms"][0]


def test_the_main_job_passes_on_blackwell_and_lets_dispatch_take_tcgen05(lanewise, tmp_path):
    """A sample of the checks, unless LANEWISE_ALL_EXAMPLES is set. The GEMM's self-test checks its own atoms."""
    sample = () if "LANEWISE_ALL_EXAMPLES" in os.environ else ("--forms", "tcgen05.*cta_group::2*mxf8f6f4*")
    assert lanewise.json("run", "--emulate", "sm_100", *sample, "--out", tmp_path)["failed"] == 0
    checks, products = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("validate", "gemm"))
    assert checks["passed"] > 0
    assert [(one["pipeline"], one["verified"]) for one in products["results"]] == [("tcgen05", True), ("mma", True)]


def test_a_gpus_result_is_never_replaced(lanewise, tmp_path):
    saved = tmp_path / "gemm.json"
    saved.write_text(json.dumps({"format": "lanewise-result", "version": 1, "command": "gemm", "source": "gpu"}))
    before = saved.read_text()
    for command, out in [("gemm", saved), ("validate", saved), ("run", tmp_path)]:
        assert lanewise(command, "--emulate", "sm_80", "--out", out).returncode == 2
    assert saved.read_text() == before


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("gemm --emulate sm_75", 3, "try f16"),
        ("gemm --emulate sm_80 --m 4096 --n 4096 --k 4096", 3, "give a smaller one"),
        ("gemm --emulate hopper", 2, "not an architecture"),
        ("run --forms mma", 2, "--emulate"),
        ("validate --emulate sm_999", 3, "cannot be emulated"),
        ("validate --emulate sm_80 --record x.lwrec", 2, "excludes"),
    ],
)
def test_refusals(lanewise, arguments, status, message):
    result = lanewise(*arguments.split())
    assert result.returncode == status
    assert message in result.stderr


def test_a_product_that_saturates_s32_is_verified(lanewise):
    product = lanewise.json("gemm", *SHAPE, "--dtype", "s8", "--alpha", "1e9", "--emulate", "sm_80")
    assert product["results"][0]["verified"]

"""`lanewise gemm`."""

import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import Lanewise


def test_without_a_gpu_it_exits_3_with_one_sentence(lanewise: Lanewise) -> None:
    process = lanewise("gemm", "--json", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (process.returncode, process.stdout) == (3, "")
    assert len(process.stderr.splitlines()) == 1
    assert "NVIDIA" in process.stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("--m 8", "--k"),
        ("--m -1 --n 8 --k 8", "-1x8x8"),
        ("--block 128x256", "--block"),
        ("--dtype f64 --out-dtype f16", "use f64"),
        ("--fuzz 10 --only 10", "--only"),
        ("--layout xy", "--layout"),
        ("--suite layers --suite huge", "huge"),
        ("--shapes no-such-file.csv", "no-such-file.csv"),
    ],
)
def test_bad_input_exits_2_before_a_gpu_is_needed(lanewise: Lanewise, arguments: str, named: str) -> None:
    process = lanewise("gemm", *arguments.split())
    assert process.returncode == 2
    assert named in process.stderr


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("layout", ["tn", "nn", "nt", "tt"])
def test_every_pipeline_verifies_on_ragged_shapes(lanewise: Lanewise, tmp_path: Path, layout: str) -> None:
    shapes = tmp_path / "shapes.csv"
    shapes.write_text("m,n,k\n1,1,1\n264,520,328\n129,257,65\n2200,4360,200\n")
    results = lanewise.json("gemm", "--shapes", shapes, "--layout", layout, "--pipeline", "all", "--verify-only")
    assert len(results["results"]) >= 4
    assert all(result["verified"] and result["tflops"] is None for result in results["results"])


def test_a_campaign_without_a_gpu_exits_3(lanewise: Lanewise) -> None:
    assert lanewise("gemm", "--fuzz", "10", env={"CUDA_VISIBLE_DEVICES": ""}).returncode == 3


@pytest.mark.usefixtures("gpu")
def test_a_campaign_passes_and_its_commands_repeat_a_problem(lanewise: Lanewise) -> None:
    result = lanewise.json("gemm", "--fuzz", "40", "--seed", "5")
    assert result["passed"] == 40
    case = result["cases"][17]
    assert lanewise.json(*case["command"].split()[1:])["cases"] == [case]


@pytest.mark.usefixtures("gpu")
def test_timing_gives_both_rates_and_their_ratio(lanewise: Lanewise) -> None:
    arguments = "gemm --m 1024 --n 512 --k 2048 --dtype f16 --no-sustained --rounds 1"
    (result,) = lanewise.json(*arguments.split())["results"]
    assert result["cublas_rejected"] == 0
    assert result["ratio"] == pytest.approx(result["tflops"] / result["cublas_tflops"])


@pytest.mark.usefixtures("gpu")
def test_an_unaligned_problem_is_also_timed_with_padding_and_copies(lanewise: Lanewise) -> None:
    arguments = "gemm --m 515 --n 259 --k 1027 --no-sustained --no-overlapped --rounds 1"
    (result,) = lanewise.json(*arguments.split())["results"]
    assert (result["cublas_rejected"], result["overlapped_tflops"]) == (0, None)
    assert result["pad_copy_ratio"] == pytest.approx(result["tflops"] / result["pad_copy_tflops"])


@pytest.mark.usefixtures("gpu")
def test_an_unknown_gpu_gets_the_mma_pipeline(lanewise: Lanewise) -> None:
    arguments = "gemm --m 256 --n 256 --k 256 --verify-only"
    output = lanewise.json(*arguments.split(), env={"LANEWISE_FAKE_GPU": "Future GPU,130"})
    assert "overridden" in output["machine"]["gpu"]
    assert [(result["pipeline"], result["verified"]) for result in output["results"]] == [("mma", True)]


def test_the_manuals_kernel_compiles_with_nvcc(root: Path, tmp_path: Path) -> None:
    if not shutil.which("nvcc"):
        pytest.skip("there is no nvcc")
    source = tmp_path / "kernel.cu"
    source.write_text((root / "docs" / "gemm-api.md").read_text().split("```cpp\n")[-1].split("```")[0])
    command = [
        "nvcc",
        "-std=c++20",
        "-gencode=arch=compute_90a,code=sm_90a",
        f"-I{root / 'include'}",
        "-c",
        source.name,
    ]
    subprocess.run(command, cwd=tmp_path, check=True)

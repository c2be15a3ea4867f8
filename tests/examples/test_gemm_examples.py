"""The GEMM's examples, which are built beside the `lanewise` program."""

import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def built(root: Path, name: str) -> Path:
    path = Path(os.environ.get("LANEWISE", root / "build" / "lanewise")).parent / name
    if not path.exists():
        pytest.skip(f"{name} has not been built")
    return path


def last_line(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1]


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", ["custom_epilogue", "fused_operands"])
def test_a_fusion_is_right_on_the_gpu(root: Path, name: str) -> None:
    assert last_line(built(root, name)).startswith("0 of ")


@pytest.mark.usefixtures("gpu")
def test_the_call_from_pytorch_is_right(root: Path) -> None:
    if importlib.util.find_spec("torch") is None:
        pytest.skip("PyTorch is not installed")
    script = root / "examples" / "torch_linear.py"
    assert last_line(sys.executable, script, built(root, "liblanewise.so")).startswith("0 of ")


def test_the_manuals_kernel_builds_under_plain_nvcc(root: Path, tmp_path: Path) -> None:
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    (source,) = re.findall(r"```cpp\n([^`]*__global__[^`]*)```", (root / "docs" / "gemm-api.md").read_text())
    others = [f"#include <lanewise/gemm/{header.name}>\n" for header in sorted((root / "gemm").glob("*.cuh"))]
    (tmp_path / "mine.cu").write_text(source + "".join(others))
    target = "-gencode=arch=compute_90a,code=sm_90a"
    subprocess.run(["nvcc", "-std=c++20", target, "-I", root / "include", "-c", "mine.cu"], cwd=tmp_path, check=True)
    assert b"my_gemm" in (tmp_path / "mine.o").read_bytes()


def test_the_python_structs_match_the_library(root: Path) -> None:
    library = built(root, "liblanewise.so")
    if b"libasan" in library.read_bytes():
        pytest.skip("Python cannot load a sanitized library")
    gemm = runpy.run_path(str(root / "examples" / "torch_linear.py"))["Gemm"]
    with pytest.raises(RuntimeError, match="not 1 and 9"):
        gemm(str(library), m=8, n=8, k=8, b_count=9)

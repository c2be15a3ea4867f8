import shutil
import subprocess

import pytest


@pytest.fixture(scope="module")
def program(root, tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    path = tmp_path_factory.mktemp("example") / "tile_product"
    source = root / "examples" / "tile_product.cu"
    subprocess.run(["nvcc", "-std=c++20", "-arch=sm_80", "-I", root / "include", source, "-o", path], check=True)
    return path


def test_it_builds_under_plain_nvcc(program):
    assert b"tile_product" in program.read_bytes()


@pytest.mark.usefixtures("gpu")
def test_it_is_right_on_the_gpu(program):
    assert subprocess.run([program], capture_output=True, text=True, check=True).stdout.startswith("0 of 256")

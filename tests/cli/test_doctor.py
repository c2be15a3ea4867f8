"""`lanewise doctor`."""

import sys

import pytest

PARTS = {"driver", "gpus", "nvrtc", "cublaslt", "headers", "toolkit", "disassembler", "python", "cache"}


def test_each_part_is_found_or_has_a_remedy(lanewise, has_gpu):
    result = lanewise.json("doctor", env={"LANEWISE_PYTHON": sys.executable})
    parts = result["parts"]
    assert set(parts) >= PARTS
    assert all(part["detail" if part["found"] else "remedy"] and part["needed_for"] for part in parts.values())
    assert result["missing"] == [name for name, part in parts.items() if not part["found"]]
    assert parts["gpus"]["found"] == has_gpu
    assert "NVRTC" in parts["nvrtc"]["detail"]
    assert sys.version.split()[0] in parts["python"]["detail"]


def test_missing_gpus_get_a_step_to_take(lanewise):
    parts = lanewise.json("doctor", env={"CUDA_VISIBLE_DEVICES": ""})["parts"]
    assert ("nvidia-smi" if parts["driver"]["found"] else "get the driver first") in parts["gpus"]["remedy"]


def test_the_text_says_how_to_get_what_is_missing(lanewise, tmp_path):
    (tmp_path / "file").touch()
    bare_python = tmp_path / "python"
    bare_python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    bare_python.chmod(0o755)
    env = {"LANEWISE_PYTHON": str(bare_python), "LANEWISE_CACHE_DIR": str(tmp_path / "file" / "cache")}
    process = lanewise("doctor", env=env)
    assert process.returncode == 0
    assert f"{bare_python} -m pip install matplotlib" in process.stdout
    assert "cannot be written; set LANEWISE_CACHE_DIR" in process.stdout


def test_a_tool_is_found_in_nvidias_wheels(lanewise, tmp_path):
    tool = tmp_path / "nvidia" / "cu13" / "bin" / "nvdisasm"
    tool.parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 99.9, V99.9.1'\n")
    tool.chmod(0o755)
    if lanewise.json("doctor", env={"PATH": "", "LANEWISE_PYTHON": "/no/python"})["parts"]["disassembler"]["found"]:
        pytest.skip("an installed toolkit has a disassembler, which comes first")
    result = lanewise.json("doctor", env={"PATH": "", "LANEWISE_PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)})
    assert result["parts"]["disassembler"]["detail"] == f"nvdisasm 99.9, {tool}"

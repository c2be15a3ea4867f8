"""Input past the limits in docs/formats.md gets one sentence, from every command that reads a file."""

import os

import numpy as np
import pytest

READERS = {
    "matrix": "diagnose --actual {0} --expected {0}",
    "shapes": "gemm --shapes {0}",
    "result": "compare {0} {0}",
    "recording": "validate --replay {0}",
    "kernel": "check {0}",
}


def refusal(lanewise, reader, path):
    process = lanewise(*(word.format(path) for word in READERS[reader].split()))
    assert (process.returncode, process.stderr.count("\n")) == (2, 1), process.stderr
    assert len(process.stderr) < 500
    return process.stderr


@pytest.mark.parametrize("reader", READERS)
def test_what_is_no_ordinary_file(lanewise, tmp_path, reader):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(1 << 36)
    assert "Is a directory" in refusal(lanewise, reader, tmp_path)
    assert "nothing writes to" in refusal(lanewise, reader, tmp_path / "pipe")
    assert "larger than the limit" in refusal(lanewise, reader, tmp_path / "huge")
    assert "larger than the limit" in refusal(lanewise, reader, "/dev/zero")


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        ("result", "[" * 10**6, "nests too deeply"),
        ("result", "{" + "".join(f'"{i}":0,' for i in range(10**5)) + '"":0}', "1000 fields"),
        ("matrix", "[" * 10**6, "too deeply"),
        ("matrix", "1 2 " + "x" * 10**6 + " 4", "not a number"),
        ("shapes", "m,n,k\n1,2," + "3" * 10**6, "whole number"),
    ],
    ids=["deep json", "wide json", "deep matrix", "long word", "long number"],
)
def test_deep_and_long_input(lanewise, tmp_path, reader, text, cause):
    (tmp_path / "input").write_text(text)
    assert cause in refusal(lanewise, reader, tmp_path / "input")


def test_an_npy_header_that_claims_terabytes(lanewise, tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    assert "cut short" in refusal(lanewise, "matrix", tmp_path / "a.npy")


def test_a_result_that_powershell_saved(lanewise, root, tmp_path):
    saved = root / "recordings" / "h100-gemm.json"
    (tmp_path / "utf-16.json").write_text(saved.read_text(), encoding="utf-16", newline="\r\n")
    assert lanewise("compare", saved, tmp_path / "utf-16.json").returncode == 0


def test_kernels_as_editors_save_them(lanewise, tmp_path):
    kernel = '// A comment\n__global__ void k() { printf("ran"); }\n'
    for encoding, newline in (("utf-8-sig", "\r\n"), ("utf-8", "\r")):
        (tmp_path / "k.cu").write_text(kernel, encoding=encoding, newline=newline)
        assert lanewise.json("check", tmp_path / "k.cu", "--block", 1)["output"] == "ran"
    (tmp_path / "k.cu").write_text(kernel, encoding="utf-16")
    assert "save it as UTF-8" in refusal(lanewise, "kernel", tmp_path / "k.cu")
    ptx = ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"
    (tmp_path / "K.PTX").write_text(ptx, encoding="utf-16", newline="\r\n")
    assert lanewise.json("check", tmp_path / "K.PTX")["findings"] == []

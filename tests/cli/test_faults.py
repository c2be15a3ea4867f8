"""A machine that is short of something gives a right result or one sentence, and keeps what was saved earlier."""

import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

OLD_DRIVER = """
#include <dlfcn.h>
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int* version) { *version = VERSION; return 0; }
int cuGetProcAddress(const char* name, void** function, int version, unsigned long long flags) {
  *function = !strcmp(name, "cuInit")             ? (void*)cuInit
            : !strcmp(name, "cuDriverGetVersion") ? (void*)cuDriverGetVersion
            : !strcmp(name, "cuGetProcAddress")   ? (void*)cuGetProcAddress : 0;
  return *function ? 0 : 500;
}
"""
KERNEL = '__global__ void k() { printf("%d\\n", 6 * 7); }\n'


def assert_one_sentence(process, status, words):
    assert (process.returncode, process.stderr.count("\n")) == (status, 1), process.stderr
    assert words in process.stderr


def disk_with_room_for(size):
    """No file can grow past `size`, even for root."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def check(lanewise, tmp_path):
    """Checks a kernel, which goes through the cache, and asserts the right answer."""
    (tmp_path / "k.cu").write_text(KERNEL)

    def run(cache, **options):
        result = lanewise.json(
            "check", tmp_path / "k.cu", "--block", 1, env={"LANEWISE_CACHE_DIR": str(cache)}, **options
        )
        assert (result["output"], result["findings"]) == ("42\n", [])

    return run


def driver_in(folder, version):
    """Builds a driver that only states its version, and returns the environment that loads it."""
    compiler = shutil.which("cc") or pytest.skip("no C compiler is on PATH")
    command = [compiler, "-shared", "-fPIC", f"-DVERSION={version}", "-xc", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input=OLD_DRIVER, text=True, check=True)
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))}


@pytest.fixture(scope="module")
def old_driver(tmp_path_factory):
    return driver_in(tmp_path_factory.mktemp("driver"), 11080)


def test_doctor_offers_only_an_update_for_a_driver_that_no_build_can_use(lanewise, tmp_path):
    driver = lanewise.json("doctor", env=driver_in(tmp_path, 12000))["parts"]["driver"]
    assert "supports CUDA 12.0; update it" in driver["remedy"]
    assert "build lanewise" not in driver["remedy"]


@pytest.mark.parametrize("command", ["gemm", "validate", "bench", "tune"])
def test_an_old_driver_is_named(lanewise, old_driver, tmp_path, command):
    (tmp_path / "earlier.json").write_text("earlier")
    process = lanewise(command, "--out", tmp_path / "earlier.json", env=old_driver)
    assert_one_sentence(process, 3, "driver supports CUDA 11.8")
    assert (tmp_path / "earlier.json").read_text() == "earlier"


def test_an_old_driver_does_not_stop_what_needs_no_gpu(lanewise, old_driver, tmp_path):
    (tmp_path / "k.cu").write_text(KERNEL)
    assert lanewise.json("check", tmp_path / "k.cu", "--block", 1, env=old_driver)["output"] == "42\n"


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("command", ["gemm", "tune"])
def test_a_gemm_too_large_for_the_gpu(lanewise, tmp_path, command):
    (tmp_path / "earlier.json").write_text("earlier")
    process = lanewise(command, "--m", 10**6, "--n", 10**6, "--k", 64, "--out", tmp_path / "earlier.json")
    assert_one_sentence(process, 3, "GiB of GPU memory")
    assert (tmp_path / "earlier.json").read_text() == "earlier"


@pytest.mark.parametrize(
    "command",
    [
        "list --out",
        "emit m16n8k16.f16 --out",
        "layout m16n8k16.f16 --out",
        "validate m8n8k4 --replay h100-quick --junit",
    ],
)
def test_a_full_disk_keeps_the_earlier_file(lanewise, tmp_path, command):
    (tmp_path / "earlier").write_text("earlier")
    assert_one_sentence(lanewise(*command.split(), tmp_path / "earlier", **disk_with_room_for(100)), 3, "cannot write")
    assert files_in(tmp_path) == {tmp_path / "earlier": b"earlier"}
    assert_one_sentence(lanewise(*command.split(), "/dev/full"), 3, "No space left")


@pytest.mark.parametrize("command", ["list", "list m8n8k4.f64", "list --json"])
def test_a_full_disk_behind_stdout(lanewise, command):
    with Path("/dev/full").open("w") as full:
        process = lanewise(*command.split(), capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert_one_sentence(process, 3, "disk full")


@pytest.mark.parametrize("room", [100, 30_000])
def test_a_full_disk_keeps_the_earlier_report(lanewise, root, tmp_path, room):
    (tmp_path / "index.html").write_text("earlier")
    process = lanewise("report", root / "recordings/h100-gemm.json", "--out", tmp_path, **disk_with_room_for(room))
    assert_one_sentence(process, 3, "lanewise: ")
    assert files_in(tmp_path) == {tmp_path / "index.html": b"earlier"}


def test_a_full_disk_only_costs_the_cache(check, tmp_path):
    check(tmp_path / "cache", **disk_with_room_for(100))
    assert not files_in(tmp_path / "cache")


def test_a_cache_that_cannot_be_written(check, tmp_path):
    check("/proc/self")  # Not even root can make a file there.
    check(tmp_path / "k.cu")
    assert (tmp_path / "k.cu").read_text() == KERNEL


def test_a_corrupt_cache_is_mended(check, tmp_path):
    check(tmp_path / "cache")
    entries = files_in(tmp_path / "cache")
    damaged = {path: content.replace(b"42", b"43") for path, content in entries.items()}
    assert damaged != entries
    for path, content in damaged.items():
        path.write_bytes(content)
    check(tmp_path / "cache")
    assert all(content != damaged[path] for path, content in files_in(tmp_path / "cache").items())


def test_runs_share_a_cache(check, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, [tmp_path / "shared"] * 3))
    written = {path: path.stat().st_ino for path in files_in(tmp_path / "shared")}
    assert written
    assert not any(path.name.startswith(".") for path in written)
    check(tmp_path / "shared")
    assert {path: path.stat().st_ino for path in files_in(tmp_path / "shared")} == written

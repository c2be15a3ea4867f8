"""What the tests of the ways to install lanewise share."""

import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONSUMER = ROOT / "tests" / "project" / "consumer"
PACKAGES = ["CUDAToolkit", "fmt", "nlohmann_json", "CLI11", "benchmark", "pugixml", "GTest", "Threads"]
WITHOUT_PACKAGES = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package in PACKAGES]


def run(*command, status=0, env=None, cwd=None) -> str:
    process = subprocess.run(
        list(map(str, command)), env={**os.environ, **(env or {})}, cwd=cwd, capture_output=True, text=True, check=False
    )
    assert process.returncode == status, (process.stdout + process.stderr)[-6000:]
    return process.stdout if status == 0 else process.stdout + process.stderr


def make_repository(folder: Path) -> str:
    """The URL of a new repository of the working tree as it is now."""
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    for words in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test", "commit", "-m", "All"]):
        run("git", *words, cwd=folder)
    return folder.as_uri()


def build_consumer(folder: Path, *options, env=None) -> None:
    run("cmake", "-S", CONSUMER, "-B", folder, *options, env=env)
    run("cmake", "--build", folder, env=env)
    assert run(folder / "use_headers") == "9,11\n"


def check_gemm_consumers(folder: Path, has_gpu: bool) -> None:
    assert run(folder / "use_reference") == "4.5 4.5\n"
    status = 0 if has_gpu else 3
    assert run(folder / "use_gemm", status=status).startswith("256x128x64 bf16 tn\nNVRTC ")
    assert ("planned" if has_gpu else "NVIDIA GPU") in run(folder / "use_c", status=status)


def check_program(program: Path, folder: Path, env=None) -> None:
    """Its main jobs work from `folder`: the embedded headers and plots, and NVRTC."""

    def answer(*arguments):
        return json.loads(run(program, *arguments, "--json", cwd=folder, env=env))

    assert answer("doctor")["parts"]["nvrtc"]["found"]
    for name in ("h100-quick.lwrec", "h100-gemm.json"):
        shutil.copy(ROOT / "recordings" / name, folder)
    validation = answer(
        "validate", "m16n8k16.row.col.f32.bf16", "--replay", "h100-quick.lwrec", "--out", "validate.json"
    )
    assert validation["passed"] > 0
    assert validation["failed"] == 0
    (folder / "k.cu").write_text(
        "#include <lanewise/ptx_atoms/basics.cuh>\n#include <cuda_fp16.h>\n__global__ void k(int* d) { *d = 1; }\n"
    )
    assert answer("check", "k.cu", "--block", "1", "--arg", "d=s32:1x1")["findings"] == []
    answer("report", "validate.json", "h100-gemm.json", "--out", "report")
    assert list((folder / "report").glob("*.png"))

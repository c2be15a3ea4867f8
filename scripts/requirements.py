"""What lanewise needs, read from the files that state it. cmake/Requirements.cmake does the same."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Version = tuple[int, int]


def stated(file: str, pattern: str) -> str:
    return str(re.findall(pattern, (ROOT / file).read_text())[0])


def runtime_constant(name: str) -> str:
    return stated("runtime/toolkit/requirements.hpp", rf'\b{name} = "?([^";]+)')


def wheels_in(array: str) -> list[str]:
    return re.findall(r"wheel::(\w+)", stated("runtime/toolkit/requirements.hpp", rf"\b{array}{{([^}}]+)"))


def cuda_version(number: int) -> Version:
    """From a number such as CUDA's calls give."""
    return number // 1000, number % 1000 // 10


def dotted(version: Version) -> str:
    return "{}.{}".format(*version)


OLDEST_CMAKE = tuple(map(int, stated("CMakeLists.txt", r"cmake_minimum_required\(VERSION ([\d.]+)").split(".")))
OLDEST_CUDA = cuda_version(int(runtime_constant("oldest_cuda")))
OLDEST_COMPILER = cuda_version(int(runtime_constant("oldest_compiler")))
DISASSEMBLER = runtime_constant("disassembler_package")

_packages = json.loads((ROOT / "cmake" / "packages.json").read_text())
LIBRARIES: list[dict[str, str]] = list(_packages["libraries"].values())
MODULES: dict[str, list[str]] = _packages["modules"]

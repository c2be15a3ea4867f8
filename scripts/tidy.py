"""Runs clang-tidy on the build's unity batches, so that each folder's headers are parsed once.

Each pass leaves an empty file in the user's cache, named by a digest of the sources, headers, flags and settings.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path

from requirements import ROOT

PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanewise-tidy"
# Kernels need external linkage, branches that differ only inside asm look alike, and asm writes through pointers.
# The stand-ins define functions whose declarations are CUDA's.
NOT_FOR_STAND_INS = [
    "readability-inconsistent-declaration-parameter-name",
    "readability-non-const-parameter",
    "bugprone-multi-level-implicit-pointer-conversion",
]
NOT_FOR_DEVICE_CODE = [
    "bugprone-branch-clone",
    "bugprone-sizeof-expression",
    "misc-definitions-in-headers",
    "misc-use-internal-linkage",
    "readability-non-const-parameter",
]
PROJECT_INCLUDE = re.compile(r'^#include (?:<lanewise/(.+)>|"(.+)")', re.MULTILINE)
BATCH_INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


class Verdict(Enum):
    PASSED = auto()
    FAILED = auto()
    NOT_LINTED = auto()


@dataclass(frozen=True)
class Unit:
    """What one run of clang-tidy parses: a batch and the sources that it includes, or one file alone."""

    main: Path
    sources: tuple[Path, ...]
    flags: tuple[str, ...]

    @property
    def is_batch(self) -> bool:
        return self.main not in self.sources

    @property
    def name(self) -> str:
        return os.path.relpath(os.path.commonpath(self.sources), ROOT)


def with_headers(path: Path, found: set[Path]) -> set[Path]:
    """Adds `path` to `found`, with the project's headers that it includes at any depth."""
    if path.is_file() and path not in found:
        found.add(path)
        for public, local in PROJECT_INCLUDE.findall(path.read_text()):
            for header in [ROOT / public] if public else [path.parent / local, ROOT / "tests" / local]:
                with_headers(header, found)
    return found


@cache
def tidy_settings(folder: Path) -> bytes:
    version = re.findall(rb"version \S+", subprocess.check_output(["clang-tidy", "--version"]))
    files = [above / ".clang-tidy" for above in (folder, *folder.parents)]
    return b"".join(version + [file.read_bytes() for file in files if file.is_relative_to(ROOT) and file.exists()])


def compiled_units(build: Path) -> dict[Path, Unit]:
    """The unit that compiles each source. Only flags that change meaning are kept, so a pass suits any build type."""
    database = build / "compile_commands.json"
    if not database.exists():
        sys.exit(f"lint: clang-tidy needs {database}. Run `cmake -B {build} -DLANEWISE_TESTS=ON`.")
    units: dict[Path, Unit] = {}
    for entry in json.loads(database.read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags = [word for word in words if word.startswith(("-I", "-isystem", "-D", "-std")) and word != "-DNDEBUG"]
        main = Path(entry["file"]).resolve()
        names = BATCH_INCLUDE.findall(main.read_text()) if main.match("Unity/unity_*.cxx") else [main]
        unit = Unit(main, tuple(Path(name).resolve() for name in names), tuple(flags))
        for source in unit.sources:
            units.setdefault(source, unit)
    return units


def uncompiled_unit(path: Path, compiled: dict[Path, Unit]) -> Unit:
    """For a header, or for a file that only nvcc or NVRTC compiles."""
    common = sorted({flag for unit in compiled.values() for flag in unit.flags if not flag.startswith("-D")})
    if path.suffix == ".hpp":
        return Unit(path, (path,), ("-xc++", *common))
    includes = [Path(flag.removeprefix("-isystem")) for flag in common if flag.startswith("-isystem")]
    toolkit = next(folder for folder in includes if (folder / "cuda.h").exists()).parent
    # Clang knows neither NVIDIA's "C" asm constraint nor the newest toolkits, and host-only parsing forgives both.
    return Unit(path, (path,), ("-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={toolkit}", "-w", *common))


def pass_file(unit: Unit, options: list[str]) -> Path:
    # Folders differ between checkouts, and do not change what the code means.
    portable = [word for word in (*options, *unit.flags) if "/" not in word]
    digest = hashlib.sha256(tidy_settings(unit.sources[0].parent) + f"{unit.name} {portable}".encode())
    files: set[Path] = set()
    for source in unit.sources:
        with_headers(source, files)
    for file in sorted(files):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return PASSES / digest.hexdigest()


def tidy(unit: Unit) -> Verdict:
    is_device_code = unit.main.suffix in {".cu", ".cuh"}
    options = ["--checks=-" + ",-".join(NOT_FOR_DEVICE_CODE)] if is_device_code else []
    if unit.is_batch:
        # A batch includes .cpp files, and its build folder may lie outside the reach of .clang-tidy.
        left_out = ["bugprone-suspicious-include", *(NOT_FOR_STAND_INS if "stand_in" in str(unit.sources[0]) else [])]
        options = ["--checks=-" + ",-".join(left_out), f"--config-file={ROOT / '.clang-tidy'}"]
    passed = pass_file(unit, options)
    if passed.exists():
        return Verdict.PASSED
    command = ["clang-tidy", "--quiet", *options, str(unit.main), "--", *unit.flags]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode == 0:
        passed.touch()
        return Verdict.PASSED
    errors = [line for line in process.stdout.splitlines() if line.endswith("[clang-diagnostic-error]")]
    if errors and is_device_code:
        print(f"clang-tidy: Clang cannot parse {unit.name}: {errors[0]}", flush=True)
        return Verdict.NOT_LINTED
    print(f"clang-tidy: {unit.name}\n{process.stdout or process.stderr}", flush=True)
    return Verdict.FAILED


def tidy_all(files: list[Path], build: Path, jobs: int) -> bool:
    """Whether nothing was found. A source is linted with the rest of its batch."""
    if not files:
        return True
    compiled = compiled_units(build)
    not_linted = []
    bindings = [path for path in files if path.is_relative_to(ROOT / "python")]
    if bindings and ROOT / "python" / "core.cpp" not in compiled:
        print(f"clang-tidy: {build} was made without LANEWISE_PYTHON_MODULE, which python/ needs", flush=True)
        not_linted.append("python")
        files = [path for path in files if path not in bindings]
    # A header is checked through the files that include it, and alone if there are none.
    included = {header for path in files for header in with_headers(path, set()) - {path}}
    in_host_code = {header for path in files if path in compiled for header in with_headers(path, set())}
    device_code = {path for path in files if path.suffix == ".cuh" and "__CUDACC__" in path.read_text()}
    chosen = [path for path in files if path in compiled or path not in included or path in device_code & in_host_code]
    distinct = dict.fromkeys(compiled.get(path) or uncompiled_unit(path, compiled) for path in chosen)
    # The largest start first, so that no core is left with one at the end.
    units = sorted(distinct, key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(jobs) as pool:
        verdicts = list(pool.map(tidy, units))
    not_linted += [unit.name for unit, verdict in zip(units, verdicts, strict=True) if verdict is Verdict.NOT_LINTED]
    if not_linted:
        print(f"clang-tidy: not linted: {', '.join(sorted(not_linted))}", flush=True)
    return Verdict.FAILED not in verdicts

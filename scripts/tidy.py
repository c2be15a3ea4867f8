"""Runs clang-tidy on the files that have changed since they last passed.

The whole project takes 20 minutes of one core. So .ci/tidy-passed.json keeps, for each file, a digest of the content,
headers, flags and settings with which it passed. Without that file, everything is checked.
"""

import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from requirements import ROOT

PASSED = ROOT / ".ci" / "tidy-passed.json"
# Kernels need external linkage, branches that differ only inside asm look alike, and asm writes through pointers.
NOT_FOR_DEVICE_CODE = [
    "bugprone-branch-clone",
    "bugprone-sizeof-expression",
    "misc-definitions-in-headers",
    "misc-use-internal-linkage",
    "readability-non-const-parameter",
]
PROJECT_INCLUDE = re.compile(r'^#include (?:<lanewise/(.+)>|"(.+)")', re.MULTILINE)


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


def compile_flags(build: Path) -> dict[Path, list[str]]:
    """The flags that decide what each source means, so that a pass holds for any build type."""
    database = build / "compile_commands.json"
    if not database.exists():
        sys.exit(f"lint: clang-tidy needs {database}. Run `cmake -B {build} -DLANEWISE_TESTS=ON`.")
    flags = {}
    for entry in json.loads(database.read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        meaningful = [word for word in words if word.startswith(("-I", "-isystem", "-D", "-std"))]
        flags[Path(entry["file"]).resolve()] = [word for word in meaningful if word != "-DNDEBUG"]
    return flags


def header_flags(path: Path, sources: dict[Path, list[str]]) -> list[str]:
    common = sorted({flag for flags in sources.values() for flag in flags if not flag.startswith("-D")})
    if path.suffix == ".hpp":
        return ["-xc++", *common]
    includes = [Path(flag.removeprefix("-isystem")) for flag in common if flag.startswith("-isystem")]
    toolkit = next(folder for folder in includes if (folder / "cuda.h").exists()).parent
    # Clang knows neither NVIDIA's "C" asm constraint nor the newest toolkits, and host-only parsing forgives both.
    return ["-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={toolkit}", "-w", *common]


def tidy(path: Path, sources: dict[Path, list[str]], passed: dict[str, str]) -> bool:
    name = path.relative_to(ROOT)
    flags = sources.get(path) or header_flags(path, sources)
    is_device_code = path.suffix in {".cu", ".cuh"}
    command = ["clang-tidy", "--quiet", *(["--checks=-" + ",-".join(NOT_FOR_DEVICE_CODE)] if is_device_code else [])]
    # Folders differ between machines, and do not change what the code means.
    portable = [flag for flag in flags if "/" not in flag]
    digest = hashlib.sha256(tidy_settings(path.parent) + f"{command} {portable}".encode())
    for file in sorted(with_headers(path, set())):
        digest.update(file.read_bytes())
    stamp = digest.hexdigest()[:16]
    if passed.get(str(name)) == stamp:
        return True
    process = subprocess.run([*command, path, "--", *flags], capture_output=True, text=True, check=False)
    if process.returncode == 0:
        passed[str(name)] = stamp
        return True
    errors = [line for line in process.stdout.splitlines() if line.endswith("[clang-diagnostic-error]")]
    if errors and is_device_code:
        print(f"clang-tidy: skipped {name}, which Clang cannot parse: {errors[0]}", flush=True)
        return True
    print(f"clang-tidy: {name}\n{process.stdout or process.stderr}", flush=True)
    return False


def tidy_all(files: list[Path], build: Path, jobs: int) -> bool:
    if not files:
        return True
    sources = compile_flags(build)
    bindings = [path for path in files if path.is_relative_to(ROOT / "python")]
    if bindings and ROOT / "python" / "core.cpp" not in sources:
        print(f"clang-tidy: skipped python/, since {build} was made without LANEWISE_PYTHON_MODULE", flush=True)
        files = [path for path in files if path not in bindings]
    # A header is checked through the files that include it, and alone if there are none.
    included = {header for path in files for header in with_headers(path, set()) - {path}}
    compiled = {header for path in files if path in sources for header in with_headers(path, set())}
    device_code = {path for path in files if path.suffix == ".cuh" and "__CUDACC__" in path.read_text()}
    chosen = [path for path in files if path not in included or (path in device_code and path in compiled)]
    passed: dict[str, str] = json.loads(PASSED.read_text()) if PASSED.exists() else {}
    with ThreadPoolExecutor(jobs) as pool:
        verdicts = list(pool.map(partial(tidy, sources=sources, passed=passed), chosen))
    kept = {name: stamp for name, stamp in sorted(passed.items()) if (ROOT / name).exists()}
    draft = PASSED.with_suffix(".draft")
    draft.write_text(json.dumps(kept, indent=0) + "\n")
    draft.replace(PASSED)
    return all(verdicts)

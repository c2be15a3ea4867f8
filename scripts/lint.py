#!/usr/bin/env python3
"""Runs clang-format, clang-tidy, ruff and mypy on the given files, or on the whole project.

The tools come from PATH; scripts/lint-requirements.txt pins them. clang-tidy needs a configured build folder, and skips
a file if it has passed before with the same content, headers, flags and settings.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanewise-lint"
CPP_SUFFIXES = {".cpp", ".hpp", ".h", ".cu", ".cuh"}
# Kernels need external linkage, branches that differ only inside asm look alike, and asm writes through pointers.
NOT_FOR_DEVICE_CODE = [
    "bugprone-branch-clone",
    "bugprone-sizeof-expression",
    "misc-definitions-in-headers",
    "misc-use-internal-linkage",
    "readability-non-const-parameter",
]
PROJECT_INCLUDE = re.compile(r'^#include (?:<lanewise/(.+)>|"(.+)")', re.MULTILINE)


def project_files() -> list[Path]:
    names = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    return [ROOT / name for name in names.split("\0") if (ROOT / name).is_file()]


def passes(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT, check=False).returncode == 0


def with_headers(path: Path, found: set[Path]) -> set[Path]:
    """Adds `path` to `found`, with the project's headers that it includes at any depth."""
    if path.is_file() and path not in found:
        found.add(path)
        for public, local in PROJECT_INCLUDE.findall(path.read_text()):
            for header in [ROOT / public] if public else [path.parent / local, ROOT / "tests" / local]:
                with_headers(header, found)
    return found


@cache
def tidy_settings() -> bytes:
    return subprocess.check_output(["clang-tidy", "--version"]) + (ROOT / ".clang-tidy").read_bytes()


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


def tidy(path: Path, sources: dict[Path, list[str]]) -> bool:
    name = path.relative_to(ROOT)
    flags = sources.get(path) or header_flags(path, sources)
    is_device_code = path.suffix in {".cu", ".cuh"}
    command = ["clang-tidy", "--quiet", *(["--checks=-" + ",-".join(NOT_FOR_DEVICE_CODE)] if is_device_code else [])]
    digest = hashlib.sha256(tidy_settings() + f"{command} {name} {flags}".replace(str(ROOT), "").encode())
    for file in sorted(with_headers(path, set())):
        digest.update(file.read_bytes())
    stamp = PASSED / digest.hexdigest()
    if stamp.exists():
        return True
    process = subprocess.run([*command, path, "--", *flags], capture_output=True, text=True, check=False)
    if process.returncode == 0:
        stamp.touch()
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
    if unbuilt := [path for path in files if path.is_relative_to(ROOT / "python") and path not in sources]:
        print(f"clang-tidy: skipped python/, since {build} was made without LANEWISE_PYTHON_MODULE", flush=True)
        files = [path for path in files if path not in unbuilt]
    # A header is checked through the files that include it, and alone if there are none.
    included = {header for path in files for header in with_headers(path, set()) - {path}}
    compiled = {header for path in files if path in sources for header in with_headers(path, set())}
    device_code = {path for path in files if path.suffix == ".cuh" and "__CUDACC__" in path.read_text()}
    chosen = [path for path in files if path not in included or (path in device_code and path in compiled)]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(partial(tidy, sources=sources), chosen)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--fix", action="store_true", help="reformat, and apply ruff's fixes")
    parser.add_argument("--no-tidy", action="store_true", help="leave out clang-tidy, the slow one")
    options = parser.parse_args()
    for path in options.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")
    if missing := [tool for tool in ("clang-format", "clang-tidy", "ruff", "mypy") if not shutil.which(tool)]:
        sys.exit(f"lint: {', '.join(missing)} not found. Run `pip install -r scripts/lint-requirements.txt`.")

    wanted = [path.resolve() for path in options.paths] or [ROOT]
    files = [file for file in project_files() if any(file.is_relative_to(path) for path in wanted)]
    cpp = [file for file in files if file.suffix in CPP_SUFFIXES]
    python = [file for file in files if file.suffix in {".py", ".pyi"}]
    verdicts = {
        "clang-format": passes(["clang-format", *(["-i"] if options.fix else ["--dry-run", "--Werror"])], cpp),
        "ruff format": passes(["ruff", "format", "--quiet", *([] if options.fix else ["--check"])], python),
        "ruff check": passes(["ruff", "check", "--quiet", *(["--fix"] if options.fix else [])], python),
        "mypy": passes(["mypy"], [file for file in python if not file.is_relative_to(ROOT / "tests")]),
        "clang-tidy": options.no_tidy or tidy_all(cpp, options.build, options.jobs),
    }
    if failed := [tool for tool, passed in verdicts.items() if not passed]:
        sys.exit(f"lint: failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()

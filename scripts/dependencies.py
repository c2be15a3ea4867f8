#!/usr/bin/env python3
"""Fetches what lanewise needs and this machine lacks, and writes .deps/env.sh, which puts it in reach.

Everything goes under .deps/, for root too. If nothing is missing, the network is not touched.
"""

import argparse
import ctypes
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from requirements import (
    DISASSEMBLER,
    LIBRARIES,
    MODULES,
    OLDEST_CMAKE,
    OLDEST_COMPILER,
    OLDEST_CUDA,
    ROOT,
    Version,
    cuda_version,
    dotted,
)

DEPS = (ROOT / ".deps").resolve()
VENV, TOOLKIT, SYSROOT = DEPS / "venv", DEPS / "cuda", DEPS / "root" / "usr"
VENV_PYTHON = VENV / "bin" / "python3"
# Written last, this marks a complete copy. CMake reads it where there is no nvcc, as in CUDA 12's wheels.
STAMP = TOOLKIT / "version.txt"

DEFAULT_CUDA = (13, 0)
# NVML belongs to the driver, so its header need not match the toolkit's version.
NVML_HEADER = "nvidia-nvml-dev==13.*"
PACKAGE_OF = {"xdist": "pytest-xdist"}

Command = list[str | Path]


def output_of(command: Command, stdin: str = "") -> str:
    """Empty if the program is missing or fails."""
    try:
        process = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    except OSError:
        return ""
    return process.stdout if process.returncode == 0 else ""


def run(command: Command, advice: str, folder: Path | None = None) -> None:
    if subprocess.run(command, cwd=folder, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit(f"lanewise: `{shlex.join(map(str, command))}` failed. {advice}")


def announce(what: list[str], where: object) -> None:
    print(f"lanewise: installing {', '.join(what)} into {where}", file=sys.stderr)


def version_in(text: str, prefix: str) -> Version:
    found = re.search(prefix + r" (\d+)\.(\d+)", text)
    return (int(found[1]), int(found[2])) if found else (0, 0)


def pip_install(packages: list[str], target: Path | None = None) -> None:
    if not (VENV / "bin" / "pip").exists():
        run([sys.executable, "-m", "venv", "--system-site-packages", VENV], "Install python3-venv, and try again.")
    command: Command = [VENV_PYTHON, "-m", "pip", "install", "--quiet", "--only-binary=:all:", *packages]
    run(command + (["--target", target] if target else []), "Check the network, or install those yourself.")


def missing_libraries(libraries: dict[str, str]) -> list[str]:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    probe = "".join(f'#if !__has_include(<{header}>)\n"{package}"\n#endif\n' for header, package in libraries.items())
    prefixes = [SYSROOT, *(Path(path) for path in os.environ.get("CMAKE_PREFIX_PATH", "").split(":") if path)]
    includes = [f"-I{prefix / 'include'}" for prefix in prefixes]
    answer = output_of([*compiler, "-E", "-P", "-xc++", *includes, "-"], probe + "compiled")
    if not answer:
        sys.exit("lanewise: there is no C++ compiler. Install g++ 12 or later, or name one in CXX.")
    return re.findall(r'"(.+)"', answer)


def unpack_debian_packages(packages: list[str], advice: str) -> None:
    """apt works in a private state folder, which needs no root."""
    with tempfile.TemporaryDirectory(dir=DEPS) as name:
        state = Path(name)
        (state / "lists" / "partial").mkdir(parents=True)
        settings = ["-qq", f"-oDir::State::Lists={state / 'lists'}", f"-oDir::Cache={state}"]
        # Run by root, apt would download as a user of its own, who cannot enter this folder, and then run system hooks.
        (state / "apt.conf").write_text(
            'APT::Sandbox::User "root";\n#clear APT::Update::Pre-Invoke;\n'
            "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
        )
        settings.append(f"--config-file={state / 'apt.conf'}")
        run(["apt-get", *settings, "update"], advice)
        # A -dev package looks for its shared library beside itself, even if the system has a copy.
        needs = re.findall(r"Depends: (\S+)", output_of(["apt-cache", *settings, "-q=0", "depends", *packages]))
        stems = tuple(package.removesuffix("-dev") for package in packages)
        run(["apt-get", *settings, "download", *packages, *(n for n in needs if n.startswith(stems))], advice, state)
        for archive in state.glob("*.deb"):
            run(["dpkg", "-x", archive, SYSROOT.parent], advice)


def fetch_libraries(libraries: dict[str, str]) -> None:
    packages = missing_libraries(libraries)
    if not packages:
        return
    advice = f"Install your system's equivalents of {', '.join(packages)}, and try again."
    if not shutil.which("apt-get"):
        sys.exit(f"lanewise: some C++ libraries are missing. {advice}")
    announce(packages, SYSROOT.parent)
    unpack_debian_packages(packages, advice)


def fetch_python(modules: list[str]) -> str:
    """Returns an interpreter that has the modules. The system's keeps its plain name: a link can hide its packages."""
    if all(map(importlib.util.find_spec, modules)):
        return "python3"
    # A venv sees the system's packages, but not those of another venv that this script may be running in.
    probe = f"import importlib.util as u; print(*filter(u.find_spec, {modules}))"
    present = output_of([VENV_PYTHON, "-c", probe]).split()
    if missing := [module for module in modules if module not in present]:
        packages = [PACKAGE_OF.get(module, module) for module in missing]
        announce(packages, VENV)
        pip_install(packages)
    return str(VENV_PYTHON)


def fetch_cmake() -> list[Path]:
    """Returns the folders to put on PATH."""
    if version_in(output_of(["cmake", "--version"]), "version") >= OLDEST_CMAKE:
        return []
    if not (VENV / "bin" / "cmake").exists():
        announce(["cmake"], VENV)
        pip_install(["cmake"])
    return [VENV / "bin"]


def driver_cuda_version() -> Version | None:
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return cuda_version(version.value) if version.value else None


def install_nvidia_wheels(packages: list[str]) -> None:
    """Merges the wheels into one folder that is laid out as a toolkit is."""
    announce(packages, TOOLKIT)
    with tempfile.TemporaryDirectory(dir=DEPS) as name:
        pip_install(packages, Path(name))
        for part in (Path(name) / "nvidia").glob("*/"):
            if part.is_dir():
                shutil.copytree(part, TOOLKIT, dirs_exist_ok=True, copy_function=os.replace)
    # Wheels cannot hold links, and nvcc and CMake look for these.
    links = {path.parent / (path.name.split(".so.")[0] + ".so"): path.name for path in TOOLKIT.glob("lib/*.so.*")}
    for link, target in {**links, TOOLKIT / "lib64": "lib"}.items():
        if not link.is_symlink() and not link.exists():
            link.symlink_to(target)


def toolkit_version(root: Path) -> Version:
    return version_in(output_of([root / "bin" / "nvcc", "--version"]), "release")


def installed_toolkit() -> Path | None:
    nvcc = shutil.which("nvcc")
    named = [os.environ.get(variable) for variable in ("CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH")]
    for root in filter(None, [*named, nvcc and Path(nvcc).resolve().parent.parent, "/usr/local/cuda"]):
        if toolkit_version(Path(root)) >= OLDEST_COMPILER:
            return Path(root)
    return None


def chosen_toolkit() -> tuple[Path | None, Version]:
    """The toolkit to build with, or None if it has yet to be fetched, and its version."""
    if STAMP.exists() and (fetched := version_in(STAMP.read_text(), "Version")) >= OLDEST_COMPILER:
        return TOOLKIT, fetched
    root = installed_toolkit()
    return root, toolkit_version(root) if root else driver_cuda_version() or DEFAULT_CUDA


def fetch_toolkit() -> Path:
    root, (major, minor) = chosen_toolkit()
    if root:
        return root
    if (major, minor) < OLDEST_CUDA:
        advice = f"Update it to one for CUDA {dotted(OLDEST_CUDA)} or later."
        sys.exit(f"lanewise: the NVIDIA driver supports CUDA {major}.{minor}. {advice}")
    # Machine code from a later compiler runs under any driver of the same major version.
    major, minor = max((major, minor), OLDEST_COMPILER)
    if STAMP.exists():
        shutil.rmtree(TOOLKIT)
    versions = f">={dotted(OLDEST_COMPILER)},<{major}.{minor + 1}"
    install_nvidia_wheels([f"cuda-toolkit[nvcc,cudart,nvrtc,cublas,cccl]{versions}"])
    header = (TOOLKIT / "include" / "cuda.h").read_text()
    number = int(re.findall(r"#define CUDA_VERSION (\d+)", header)[0])
    STAMP.write_text(f"CUDA Version {dotted(cuda_version(number))}.0\n")
    return TOOLKIT


def write_environment(python: str, toolkit: Path, folders: list[Path]) -> None:
    settings = {"LANEWISE_PYTHON": python, "CUDAToolkit_ROOT": str(toolkit)}
    if shutil.which("ninja"):
        settings["CMAKE_GENERATOR"] = "Ninja"
    if shutil.which("ccache"):
        settings["CMAKE_CXX_COMPILER_LAUNCHER"] = "ccache"
    lines = [f"export {name}={shlex.quote(value)}" for name, value in settings.items()]
    lines.append(f'export PATH={shlex.quote(":".join(map(str, folders)))}:"$PATH"')
    if SYSROOT.exists():
        lines.append(f'export CMAKE_PREFIX_PATH={shlex.quote(str(SYSROOT))}:"${{CMAKE_PREFIX_PATH:-}}"')
    (DEPS / "env.sh").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goals", nargs="+", choices=["build", "run", "test"])
    parser.add_argument("--for-cmake", action="store_true", help="write no env.sh; print the toolkit and a prefix")
    options = parser.parse_args()
    goals = options.goals
    DEPS.mkdir(exist_ok=True)
    libraries = {library["header"]: library["debian"] for library in LIBRARIES if library["goal"] in goals}
    fetch_libraries(libraries)
    toolkit = fetch_toolkit()
    if "build" in goals and not any((root / "include" / "nvml.h").exists() for root in (toolkit, TOOLKIT)):
        install_nvidia_wheels([NVML_HEADER])
    if options.for_cmake:
        print(f"{toolkit};{SYSROOT}")
        return
    folders = [toolkit / "bin", TOOLKIT / "bin"]
    has_nvdisasm = shutil.which("nvdisasm") or any((folder / "nvdisasm").exists() for folder in folders)
    if "run" in goals and not has_nvdisasm:
        install_nvidia_wheels([DISASSEMBLER])
    python = fetch_python([module for goal in goals for module in MODULES.get(goal, [])])
    write_environment(python, toolkit, list(dict.fromkeys(folders + fetch_cmake())))


if __name__ == "__main__":
    main()

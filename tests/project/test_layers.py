"""The rules that keep the layers apart, and device headers fit for NVRTC."""

import re
from pathlib import Path

ARCHITECTURE = Path(__file__).parents[2] / "docs" / "architecture.md"
LAYERS = re.findall(r"^\| `(\w+)/` \|", ARCHITECTURE.read_text(), re.MULTILINE)
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)


def fault(file: Path, header: str) -> str | None:
    """Why `file`, named from the root, may not include `header`."""
    parts = Path(header).parts
    if file.suffix == ".cuh" and not (parts[0] == "lanewise" and header.endswith(".cuh")):
        return "a device header includes only lanewise's device headers"
    if ".." in parts:
        return "includes read <lanewise/LAYER/file>"
    if parts[0] == "lanewise" and LAYERS.index(parts[1]) > LAYERS.index(file.parts[0]):
        return "a layer includes only those before it"
    if parts[0] == "lanewise" and file.parts[0] == "python" and LAYERS.index(parts[1]) > LAYERS.index("gemm"):
        return "the Python module binds only the layers up to gemm/"
    if parts[0].startswith(("cuda", "nvrtc", "cublas", "nvml")) and file.parts[0] in LAYERS[: LAYERS.index("runtime")]:
        return "the layers before runtime/ do not need CUDA"
    return None


def test_every_include_keeps_the_rules(root):
    includes = [
        (path.relative_to(root), header)
        for layer in LAYERS
        for path in (root / layer).rglob("*")
        if path.suffix in {".cpp", ".hpp", ".cuh"}
        for header in INCLUDE.findall(path.read_text())
    ]
    assert len(includes) > 100
    assert [f"{file}: {header}: {why}" for file, header in includes if (why := fault(file, header))] == []


def test_every_public_folder_has_a_place_in_the_order(root):
    assert {path.name for path in (root / "include" / "lanewise").iterdir()} <= set(LAYERS)


def test_the_rules_catch_offenders():
    assert fault(Path("fragments/a.cuh"), "lanewise/gemm/b.cuh")
    assert fault(Path("gemm/a.cuh"), "cstdint")
    assert fault(Path("gemm/a.cuh"), "lanewise/ptx_atoms/errors.hpp")
    assert fault(Path("formats/a.cpp"), "../runtime/b.hpp")
    assert fault(Path("render/a.cpp"), "cuda_runtime.h")
    assert fault(Path("python/a.cpp"), "lanewise/validators/b.hpp")
    assert not fault(Path("gemm/a.cpp"), "lanewise/runtime/b.hpp")

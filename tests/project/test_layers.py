"""The rules that keep the layers apart, and device headers fit for NVRTC."""

import re
from pathlib import Path

ARCHITECTURE = Path(__file__).parents[2] / "docs" / "architecture.md"
LAYERS = [Path(name) for name in re.findall(r"^\| `([\w/]+)/` \|", ARCHITECTURE.read_text(), re.MULTILINE)]
# Comments and literals are matched too, so that an include inside one is passed over.
TOKEN = re.compile(
    r"""^[ \t]*\#[ \t]*include[ \t]*[<"](?P<header>[^>"]+)[>"]
      | //[^\n]* | /\*.*?\*/
      | R"(?P<fence>[^\s()]*)\(.*?\)(?P=fence)"
      | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])'""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)


def includes_in(source: str) -> list[str]:
    return [token["header"] for token in TOKEN.finditer(source) if token["header"]]


def rank(file: Path) -> int | None:
    """The row of the innermost folder that holds `file` and has one."""
    return next((LAYERS.index(folder) for folder in file.parents if folder in LAYERS), None)


def fault(file: Path, header: str) -> str | None:
    """Why `file`, named from the root, may not include `header`."""
    parts = Path(header).parts
    own = rank(file)
    if own is None:
        return "its folder has no row in docs/architecture.md"
    if file.suffix == ".cuh" and not (parts[0] == "lanewise" and header.endswith(".cuh")):
        return "a device header includes only lanewise's device headers"
    if ".." in parts:
        return "includes read <lanewise/FOLDER/file>"
    if parts[0] == "lanewise":
        other = rank(Path(*parts[1:]))
        if other is None or other > own:
            return "a folder includes only those before it"
        if file.parts[0] == "python" and other > LAYERS.index(Path("emulator")) and parts[1] != "debug":
            return "the Python module binds only the layers up to emulator/, and debug/"
    if parts[0].startswith(("cuda", "nvrtc", "cublas", "nvml")) and own < LAYERS.index(Path("runtime/toolkit")):
        return "the layers before runtime/ do not need CUDA"
    return None


def test_every_include_keeps_the_rules(root):
    includes = [
        (path.relative_to(root), header)
        for folder in sorted({layer.parts[0] for layer in LAYERS})
        for path in (root / folder).rglob("*")
        if path.suffix in {".cpp", ".hpp", ".cuh"}
        for header in includes_in(path.read_text())
    ]
    assert len(includes) > 100
    assert [f"{file}: {header}: {why}" for file, header in includes if (why := fault(file, header))] == []


def test_the_table_names_the_folders_that_there_are(root):
    assert [layer for layer in LAYERS if not (root / layer).is_dir()] == []
    assert {path.name for path in (root / "include" / "lanewise").iterdir()} <= {layer.parts[0] for layer in LAYERS}


def test_the_rules_catch_offenders():
    assert fault(Path("fragments/a.cuh"), "lanewise/gemm/b.cuh")
    assert fault(Path("gemm/a.cuh"), "cstdint")
    assert fault(Path("gemm/a.cuh"), "lanewise/ptx_atoms/errors.hpp")
    assert fault(Path("support/a.cpp"), "../runtime/b.hpp")
    assert fault(Path("output/a.cpp"), "cuda_runtime.h")
    assert fault(Path("python/a.cpp"), "lanewise/validators/result/b.hpp")
    assert not fault(Path("gemm/a.cpp"), "lanewise/runtime/b.hpp")


def test_subfolders_keep_the_order_too():
    assert fault(Path("gemm/config/a.cpp"), "lanewise/gemm/dispatch/b.hpp")
    assert fault(Path("runtime/toolkit/a.cpp"), "lanewise/runtime/b.hpp")
    assert fault(Path("microbench/a.cpp"), "lanewise/microbench/gemm/b.hpp")
    assert fault(Path("validators/unlisted/a.cpp"), "vector")
    assert not fault(Path("gemm/a.cpp"), "lanewise/gemm/dispatch/b.hpp")
    assert not fault(Path("emulator/ptx/a.cpp"), "lanewise/emulator/machine/b.hpp")


def test_includes_in_literals_and_comments_do_not_count():
    source = """#include <a>
// R"( starts no literal here.
auto quote = '"'; auto text = R"cu(
#include <b>
)"
#include <c>
)cu";
/*
#include <d>
*/
  # include "e"
"""
    assert includes_in(source) == ["a", "e"]

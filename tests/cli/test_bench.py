"""`lanewise bench`, and `list --sass`."""

import json
from pathlib import Path
from typing import Any

import pytest
from conftest import Lanewise

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture(scope="module")
def disassembler(lanewise: Lanewise) -> None:
    if "nvdisasm" in lanewise("list", "movmatrix", "--sass", "--arch", "sm_80").stderr:
        pytest.skip("there is no nvdisasm")


def ids(lanewise: Lanewise, *arguments: str, arch: str = "sm_90a") -> list[str]:
    process = lanewise("bench", *arguments, "--sass-only", arch, "--benchmark_list_tests")
    assert process.returncode == 0, process.stderr
    return [line.removesuffix("/iterations:1/manual_time") for line in process.stdout.splitlines()]


def test_without_a_gpu_it_says_so_in_one_line(lanewise: Lanewise) -> None:
    process = lanewise("bench", "--json", env=NO_GPU)
    assert (process.returncode, process.stdout, len(process.stderr.splitlines())) == (3, "", 1)


def test_sets_nest_and_cover_the_catalogue(lanewise: Lanewise) -> None:
    quick, default, everything = ids(lanewise, "--quick"), ids(lanewise), ids(lanewise, "--all")
    assert set(quick) < set(default) < set(everything)
    assert len(set(everything)) == len(everything)
    forms = {entry["form"] for entry in lanewise.json("list", "--arch", "sm_90a")["forms"]}
    assert {form for form in forms if "cache_hint" not in form} <= {name.split("/")[1] for name in everything}
    assert sum(name.startswith("banks/") for name in default) >= 24
    assert all(name in default for name in everything if name.startswith("gpu/"))
    assert not any("wgmma" in name or "bulk" in name for name in ids(lanewise, "--all", arch="sm_80"))


def test_a_pattern_reaches_beyond_the_default_set(lanewise: Lanewise) -> None:
    assert [name.rsplit("/", 1)[1] for name in ids(lanewise, "m64n40k16.bf16")] == ["a=shared", "a=registers"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["no-such-probe"],
        ["--no-such-flag"],
        ["--quick", "--all"],
        ["--benchmark_filter=no-such-probe"],
        ["--benchmark_filter=("],
        ["--benchmark_format=yaml"],
        ["--benchmark_format=json", "--json"],
        ["--benchmark_out=/no/such/folder/out.json"],
    ],
)
def test_bad_input(lanewise: Lanewise, arguments: list[str]) -> None:
    process = lanewise("bench", "--sass-only", "sm_90a", *arguments)
    assert (process.returncode, process.stdout) == (2, "")


@pytest.mark.usefixtures("disassembler")
def test_each_kind_of_kernel_passes_the_sass_check(lanewise: Lanewise) -> None:
    kinds = [
        "^mma/.*m16n8k(16.row.col.f32.bf16|64.row.col.s32.u4)",
        "^wgmma/.*m64n8k16",
        "^shared/(..matrix.*x4.trans|st.shared.b64|movmatrix)",
        "^copy/(ld.|cp.async.cg.*stages=4|cp.async.bulk)",
        "tile=(16x16|64x128)",
    ]
    result = lanewise.json("bench", "--sass-only", "sm_90a", "--benchmark_filter=" + "|".join(kinds))
    assert result["source"] == "model"
    assert {probe["group"] for probe in result["probes"]} == {"mma", "wgmma", "shared", "copy", "mix"}
    for probe in result["probes"]:
        assert (probe["status"], probe["metrics"]) == ("proved", {})
        assert probe["sass"]
        assert (probe["implementation"] == "emulated") == (".u4" in probe["form"])


@pytest.mark.usefixtures("disassembler")
@pytest.mark.parametrize(("arch", "implementation"), [("sm_80", "native"), ("sm_90a", "emulated")])
def test_list_tells_native_from_emulated(lanewise: Lanewise, arch: str, implementation: str) -> None:
    (entry,) = lanewise.json("list", "m16n8k64.s4", "--sass", "--arch", arch, env=NO_GPU)["forms"]
    assert entry["implementation"] == implementation
    assert "IMMA" in entry["sass"]


@pytest.mark.usefixtures("disassembler")
@pytest.mark.parametrize("sm", [75, 80, 86, 89, 90, 100, 103, 110, 120, 121])
def test_the_quick_probes_are_proved_for_every_architecture(lanewise: Lanewise, sm: int) -> None:
    probes = lanewise.json("bench", "--quick", "--sass-only", f"sm_{sm}")["probes"]
    assert {probe["id"]: probe["reason"] for probe in probes if probe["status"] != "proved"} == {}
    assert any(probe["sass"].startswith("UTMALDG") for probe in probes) == (sm >= 90)
    for probe in probes:
        assert (probe["implementation"] == "emulated") == (".m8n8k4." in probe["form"] and sm >= 80), probe["id"]


@pytest.mark.usefixtures("disassembler")
def test_turings_wide_loads_are_proved(lanewise: Lanewise) -> None:
    probes = lanewise.json("bench", "shared/ld.shared.b*/ways=1", "--sass-only", "sm_75")["probes"]
    assert [probe["status"] for probe in probes] == ["proved"] * 3


@pytest.mark.usefixtures("disassembler")
def test_a_copy_that_calls_into_the_driver_is_skipped(lanewise: Lanewise) -> None:
    pattern = "copy/*tensor*shared::cluster*bytes=8192*source=l2"
    probes = lanewise.json("bench", pattern, "--sass-only", "sm_120", status=3)["probes"]
    assert {probe["parameters"]["multicast"] for probe in probes} == {1, 2}
    assert all(probe["status"] == "skipped" and "the driver" in probe["reason"] for probe in probes)


def test_list_sass_needs_a_target(lanewise: Lanewise) -> None:
    process = lanewise("list", "--sass")
    assert process.returncode == 2
    assert "--arch" in process.stderr


@pytest.mark.usefixtures("gpu")
def test_a_gpu_gives_figures_to_both_reports(lanewise: Lanewise, tmp_path: Path) -> None:
    saved = tmp_path / "benchmark.json"
    result: Any = lanewise.json("bench", "--quick", f"--benchmark_out={saved}")
    reported = json.loads(saved.read_text())["benchmarks"]
    assert result["source"] == "gpu"
    for probe, benchmark in zip(result["probes"], reported, strict=True):
        assert benchmark["name"].startswith(probe["id"])
        assert benchmark["rate"] == pytest.approx(probe["metrics"]["rate"]["median"])

"""report, compare and run, on the project's saved H100 results."""

import csv
import json
import re
import shutil
import subprocess

import pytest

NASTY = '=1+1 <script>alert("x")</script> $\\frac$'
WATCH = """<script>
const errors = [];
addEventListener("error", event => errors.push(String(event.message || event.target.src)), true);
addEventListener("load", () => {
  const output = document.body.appendChild(document.createElement("output"));
  const drawn = [...document.images].filter(image => image.naturalWidth > 0).length;
  output.textContent = JSON.stringify({errors, drawn, requests: performance.getEntriesByType("resource").length});
});
</script>"""


@pytest.fixture(scope="module")
def saved(root):
    return {command: root / "recordings" / f"h100-{command}.json" for command in ("bench", "gemm")}


@pytest.fixture(scope="module")
def report(lanewise, saved, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    lanewise("validate", "m16n8k8", "--replay", "h100-quick", "--out", folder / "validate.json")
    process = lanewise("report", folder / "validate.json", *saved.values(), "--out", folder)
    assert process.returncode == 0, process.stderr
    return folder


def edited(path, folder, edit):
    result = json.loads(path.read_text())
    edit(result)
    (folder / "edited.json").write_text(json.dumps(result))
    return folder / "edited.json"


def test_the_page_opens_with_findings_and_has_every_figure_beside_it(report):
    page = (report / "index.html").read_text()
    assert re.search(r"m8n8k4 f16[^<]* is emulated here, \d+× slower than m16n8k16", page)
    assert page.index("Findings") < page.index("Validation")
    assert "a recording of NVIDIA H100" in page
    for name in ("instructions", "warps-chains", "wgmma-width", "bank-conflicts", "copies", "gemm", "roofline"):
        assert (report / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert "<svg" in (report / f"{name}.svg").read_text()
    with (report / "measurements.csv").open() as file:
        assert {"cycles", "TFLOP/s", "GB/s"} <= {row["unit"] for row in csv.DictReader(file)}


def test_the_page_opens_with_whose_gpu_it_is_and_the_verdict(report):
    body = (report / "index.html").read_text().split("<body>")[1]
    assert re.match(r'<p class="banner">Not this machine&#x27;s GPU: [^<]*recording of NVIDIA H100', body)
    assert '<h1>Recording of NVIDIA H100 80GB HBM3: <span class="passed">passed<' in body
    assert '<a href="map.html">' in body
    assert "<script" in (report / "map.html").read_text()


def test_no_mean_of_the_gemm_spans_suites(report, saved):
    page = (report / "index.html").read_text()
    for suite in json.loads(saved["gemm"].read_text())["suites"]:
        assert f"GEMM suite {suite['suite']}: {suite['mean_ratio']:.2f} times" in page
    assert page.count("times cuBLASLt") == page.count("GEMM suite ")
    assert re.search(r"suite unaligned[^<]*on padded ones, the ratio is \d", page)


def test_the_page_has_groups_floors_padding_and_a_plot_of_token_counts(lanewise, saved, report, tmp_path):
    def relabel(result):
        first, second, *sweep, last = result["results"][:6]
        first.update(suite="layers", group="few", ratio=1.25)
        second.update(suite="layers", group="many", ratio=0.75)
        for i, gemm in enumerate(sweep):
            gemm.update(suite="tokens", m=10**i, floor_seconds=432e-6)
        last.update(pad_copy_ratio=1.125)
        result["results"] = [first, second, *sweep, last]

    process = lanewise("report", edited(saved["gemm"], tmp_path, relabel), "--out", tmp_path)
    assert process.returncode == 0, process.stderr
    page = (tmp_path / "index.html").read_text()
    for words in ("layers, few: 1.25", "layers, many: 0.75", "copying back, it is 1.1", "<td>432<", "<td>1.125<"):
        assert words in page
    assert "a kernel at the floor" in (tmp_path / "gemm-tokens.svg").read_text()
    assert not (report / "gemm-tokens.svg").exists()


@pytest.mark.parametrize(
    ("of_run", "of_check", "verdict"),
    [
        ({"interrupted": True}, {}, "incomplete"),
        ({}, {"kind": "soak", "status": "skipped"}, "incomplete"),
        ({"failed": 1}, {"status": "failed"}, "failed"),
    ],
)
def test_an_unfinished_or_failed_run_never_agrees(lanewise, report, tmp_path, of_run, of_check, verdict):
    def spoil(result):
        result.update(of_run, source="gpu")
        result["checks"][0].update(of_check)

    assert lanewise("report", edited(report / "validate.json", tmp_path, spoil), "--out", tmp_path).returncode == 0
    page = (tmp_path / "index.html").read_text()
    assert f'<h1>NVIDIA H100 80GB HBM3: <span class="failed">{verdict}<' in page
    assert " agrees" not in page


def test_the_dram_finding_leaves_out_multicast(report, saved):
    rate = re.search(r"TMA reads DRAM at (\d+) GB/s", (report / "index.html").read_text())[1]
    probes = json.loads(saved["bench"].read_text())["probes"]
    peak = next(probe["metrics"]["rate"]["peak"] for probe in probes if probe["parameters"].get("method") == "memcpy")
    assert peak / 2 < int(rate) < peak


@pytest.mark.parametrize(("status", "words"), [("passed", "of 2,540,000,000 elements"), ("skipped", "No check ran.")])
def test_the_validation_finding_says_what_was_checked(lanewise, report, tmp_path, status, words):
    def one_check(result):
        result["checks"] = [result["checks"][0] | {"status": status, "elements": 2_540_000_000}]
        result.update({"passed": 0, "skipped": 0, status: 1})

    assert lanewise("report", edited(report / "validate.json", tmp_path, one_check), "--out", tmp_path).returncode == 0
    assert words in (tmp_path / "index.html").read_text()


def test_the_roofline_draws_a_gemm_whose_type_has_no_ceiling(lanewise, saved, tmp_path):
    def without_bf16(result):
        result["probes"] = [
            probe
            for probe in result["probes"]
            if probe["group"] in ("gpu", "copy") and probe["parameters"].get("type") != "bf16"
        ]

    process = lanewise("report", edited(saved["bench"], tmp_path, without_bf16), saved["gemm"], "--out", tmp_path)
    assert process.returncode == 0, process.stderr
    figure = (tmp_path / "roofline.svg").read_text()
    assert "bf16 GEMM" in figure
    assert "bf16:" not in figure


def test_a_browser_draws_it_with_no_error_and_no_request(report, browser, tmp_path):
    page = (report / "index.html").read_text()
    assert not re.search(r'\b(src|href)="(?!data:|map.html")|@import|url\(', page)
    (tmp_path / "alone.html").write_text(page.replace("<head>", "<head>" + WATCH))
    dom = browser(tmp_path / "alone.html")
    seen = json.loads(re.search(r"<output>(.*)</output>", dom)[1])
    assert seen == {"errors": [], "drawn": page.count("<img "), "requests": 0}


def test_users_text_stays_text(lanewise, saved, tmp_path):
    def rename(result):
        result["machine"]["gpu"] = NASTY
        result["probes"] = result["probes"][:1]
        result["probes"][0].update(id=NASTY, label=NASTY)

    assert lanewise("report", edited(saved["bench"], tmp_path, rename), "--out", tmp_path).returncode == 0
    assert "<script" not in (tmp_path / "index.html").read_text() + (tmp_path / "instructions.svg").read_text()
    assert "'=1+1" in (tmp_path / "measurements.csv").read_text()


def test_a_damaged_result_or_a_missing_python_is_one_sentence(lanewise, saved, tmp_path):
    damaged = edited(saved["gemm"], tmp_path, lambda result: result["results"][0].pop("verified"))
    for process, status in (
        (lanewise("report", damaged, "--out", tmp_path / "out"), 2),
        (lanewise("compare", damaged, damaged), 2),
        (lanewise("compare", *saved.values()), 2),
        (lanewise("report", saved["gemm"], "--out", tmp_path / "out", env={"LANEWISE_PYTHON": "/no/python"}), 3),
    ):
        assert (process.returncode, process.stderr.count("\n")) == (status, 1), process.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("metric", "factor", "spread", "verdicts"),
    [
        ("latency", 1.005, 0, []),
        ("latency", 1.02, 0, ["worse"]),
        ("latency", 0.98, 0, ["better"]),
        ("rate", 0.98, 0, []),
        ("rate", 0.9, 0, ["worse"]),
        ("rate", 0.95, 0.12, []),
        ("rate", 0.9, 0.22, ["too noisy"]),
        ("rate", 1, 0.5, ["too noisy"]),
        ("rate", 2, 0.5, ["better"]),
    ],
)
def test_compare_sees_only_what_is_beyond_noise(lanewise, saved, tmp_path, metric, factor, spread, verdicts):
    def change(result):
        figure = result["probes"][0]["metrics"][metric]
        figure.update(median=figure["median"] * factor, spread=spread)

    files = (saved["bench"], edited(saved["bench"], tmp_path, change))
    result = lanewise.json("compare", *files, "--fail-on-regression", status=int(verdicts not in ([], ["better"])))
    assert [change["verdict"] for change in result["changes"]] == verdicts
    assert lanewise("compare", *files).returncode == 0


def test_compare_counts_a_lost_verification_as_a_regression(lanewise, saved, tmp_path):
    wrong = edited(saved["gemm"], tmp_path, lambda result: result["results"][0].update(verified=False))
    process = lanewise("compare", saved["gemm"], wrong, "--fail-on-regression", "--csv", tmp_path / "changes.csv")
    assert process.returncode == 1
    assert "verified,true,false" in (tmp_path / "changes.csv").read_text()


@pytest.mark.parametrize(
    ("statuses", "verdict"),
    [(("skipped", "failed"), "worse"), (("passed", "skipped"), "worse"), (("failed", "skipped"), "different")],
)
def test_compare_ranks_skipped_checks(lanewise, report, tmp_path, statuses, verdict):
    result = json.loads((report / "validate.json").read_text())
    for status in statuses:
        result["checks"][0]["status"] = status
        (tmp_path / status).write_text(json.dumps(result))
    changes = lanewise.json("compare", *(tmp_path / status for status in statuses))["changes"]
    assert [change["verdict"] for change in changes] == [verdict]


def test_compare_shows_how_the_numerics_of_two_gpus_differ(lanewise, report, tmp_path):
    result = json.loads((report / "validate.json").read_text())
    row = {"row": "f16 to f32", "gpu": 0, "forms": [], "consistent": True, "matches": [], "from_known_row": False}
    for bits in ("24", "25"):
        found = {"parameters": {"alignment_bits": bits, "interleave": bits}, "alike": {"interleave": "unobservable"}}
        (tmp_path / bits).write_text(json.dumps(result | {"numerics": {"rows": [row | found]}}))
    (change,) = lanewise.json("compare", tmp_path / "24", tmp_path / "25", "--fail-on-regression")["changes"]
    assert (change["what"], change["before"], change["after"]) == ("alignment_bits", "24", "25")


def test_the_page_names_the_gpu_of_each_discovered_row(lanewise, report, tmp_path):
    row = {"row": "f16 to f32", "forms": [], "consistent": True, "matches": [], "from_known_row": False, "alike": {}}
    rows = [row | {"gpu": gpu, "parameters": {"alignment_bits": f"7{gpu}7"}} for gpu in (0, 1)]
    numerics = {"rows": rows, "verdicts": {"0": "new", "1": "new"}}
    both = edited(report / "validate.json", tmp_path, lambda result: result.update(numerics=numerics, machines={}))
    assert lanewise("report", both, "--out", tmp_path).returncode == 0
    page = (tmp_path / "index.html").read_text()
    assert all(words in page for words in ("GPU 1: f16 to f32", ">717<", "no known row"))


def test_kernels_that_only_show_a_technique_give_no_headline(lanewise, root, tmp_path):
    recordings = root / "recordings"
    for name, has_headline in (("h100-gemm.json", True), ("h100-gemm-techniques.json", False)):
        assert lanewise("report", recordings / name, "--out", tmp_path).returncode == 0
        assert ("(geometric mean), from" in (tmp_path / "index.html").read_text()) == has_headline


def test_the_main_job(lanewise, has_gpu, tmp_path):
    process = lanewise("run", "--out", tmp_path)
    assert process.returncode == 0, process.stdout + process.stderr
    assert process.stdout.endswith("0 failed checks.\n")
    assert ("This machine has no GPU" in process.stdout) != has_gpu
    for name in ("validate", "bench", "gemm"):
        assert json.loads((tmp_path / f"{name}.json").read_text())["source"] == ("gpu" if has_gpu else "recording")
    checked = json.loads((tmp_path / "validate.json").read_text())
    assert has_gpu or checked["passed"] == len(checked["checks"]) > 350
    assert {"index.html", "map.svg", "map.html", "gemm.png"} <= {path.name for path in tmp_path.iterdir()}


DRIVER = """
#include <string.h>
int cuInit(unsigned flags) { return STATUS; }
int cuDriverGetVersion(int* version) { *version = VERSION; return 0; }
int cuGetProcAddress(const char* name, void** found, int version, unsigned long long flags) {
  *found = 0;
  if (!strcmp(name, "cuInit")) *found = cuInit;
  if (!strcmp(name, "cuDriverGetVersion")) *found = cuDriverGetVersion;
  if (!strcmp(name, "cuGetProcAddress")) *found = cuGetProcAddress;
  return *found ? 0 : 500;
}
"""


@pytest.mark.parametrize(("status", "version"), [(803, 13000), (999, 13000), (100, 13000), (0, 11080)])
def test_a_driver_that_cannot_start_is_not_a_machine_without_a_gpu(lanewise, tmp_path, status, version):
    command = ["cc", "-shared", "-fPIC", f"-DSTATUS={status}", f"-DVERSION={version}", "-xc", "-", "-o"]
    subprocess.run([*command, tmp_path / "libcuda.so.1"], input=DRIVER, text=True, check=True)
    env = {"LD_LIBRARY_PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0"}
    process = lanewise("run", "--out", tmp_path / "results", env=env)
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (3, "", 1), process.stderr
    assert not (tmp_path / "results" / "validate.json").exists()


def test_what_a_gpu_measured_is_never_replaced_without_one(lanewise, saved, tmp_path):
    mine = shutil.copy(saved["bench"], tmp_path / "bench.json")
    assert lanewise("run", "--out", tmp_path, env={"CUDA_VISIBLE_DEVICES": ""}).returncode == 3
    assert lanewise("validate", "movmatrix", "--replay", "h100-quick", "--out", mine).returncode == 2
    assert lanewise("bench", "movmatrix", "--sass-only", "sm_80", "--out", mine).returncode == 2
    assert mine.read_bytes() == saved["bench"].read_bytes()
    assert list(tmp_path.iterdir()) == [mine]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("report", "index.html"),
        ("report", "gemm.png"),
        ("run", "index.html"),
        ("run", "map.html"),
        ("run", "bench.json"),
    ],
)
def test_a_users_own_file_in_the_folder_is_kept(lanewise, saved, tmp_path, command, name):
    (tmp_path / name).write_text("mine")
    process = lanewise(command, *([saved["gemm"]] if command == "report" else []), "--out", tmp_path)
    assert process.returncode == 2
    assert name in process.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}

"""Users' names stay text in every format, and never become a tool's option or a shell's command."""

import csv
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

NAME = "=1+1 \"a\" 'b' <script>alert(1)<script> &amp; ]]>"
KERNEL = '__global__ void k() { printf("ran"); }\n'
PTX = ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"
FOR_NVCC = "#include <cstdio>\n"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = set()
        self.texts = []
        self.feed(path.read_text())

    def handle_starttag(self, tag, _attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def cells_with_the_name(path):
    with path.open(newline="") as file:
        return [cell for row in csv.reader(file) for cell in row if NAME in cell]


def test_in_html_and_svg(lanewise, root, tmp_path):
    gemm = json.loads((root / "recordings/h100-gemm.json").read_text())
    gemm["machine"]["gpu"] = "GPU " + NAME
    gemm["results"][0].update(kernel="kernel " + NAME, pipeline="pipeline " + NAME)
    (tmp_path / NAME).write_text(json.dumps(gemm))
    assert lanewise("report", NAME, "--out", "out", cwd=tmp_path).returncode == 0
    page = Page(tmp_path / "out/index.html")
    assert "script" not in page.tags
    assert {NAME, "kernel " + NAME} <= set(page.texts)
    drawings = list((tmp_path / "out").glob("*.svg"))
    assert len(drawings) > 1
    for drawing in drawings:
        assert not any(element.tag.endswith("script") for element in ElementTree.parse(drawing).iter())


def test_as_a_type_it_is_refused_and_no_page_is_written(lanewise, root, tmp_path):
    gemm = json.loads((root / "recordings/h100-gemm.json").read_text())
    gemm["results"][0]["dtype"] = NAME
    (tmp_path / "gemm.json").write_text(json.dumps(gemm))
    result = lanewise("report", "gemm.json", "--out", "out", cwd=tmp_path)
    assert result.returncode == 2
    assert "unknown type" in result.stderr
    assert not (tmp_path / "out/index.html").exists()


def test_in_csv(lanewise, root, tmp_path):
    gemm = json.loads((root / "recordings/h100-gemm.json").read_text())
    gemm["results"][0]["kernel"] = NAME
    (tmp_path / NAME).write_text(json.dumps(gemm))
    lanewise("compare", root / "recordings/h100-gemm.json", NAME, "--csv", "out.csv", cwd=tmp_path)
    assert cells_with_the_name(tmp_path / "out.csv") == ["'" + NAME]


@pytest.mark.parametrize(
    ("suffix", "text"), [(".cu", KERNEL), (".cu", FOR_NVCC + KERNEL), (".ptx", PTX)], ids=["nvrtc", "nvcc", "ptxas"]
)
def test_as_a_tools_argument(lanewise, tmp_path, suffix, text):
    """nvcc starts shells of its own, so it must never see the name."""
    name = "--version $(touch ran) `touch ran`; 'x' <script>" + suffix
    (tmp_path / name).write_text(text)
    (tmp_path / "-tmp").mkdir()
    env = {"TMPDIR": "-tmp" if text is PTX else "./-tmp", "LANEWISE_CACHE_DIR": ""}
    process = lanewise("check", "--json", "--block", 1, "--", name, cwd=tmp_path, env=env)
    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout)["output"] == ("" if text is PTX else "ran")
    assert {path.name for path in tmp_path.rglob("*")} == {name, "-tmp"}


@pytest.mark.parametrize("folder", ["$(touch ran)", "`touch ran`", '";touch ran;"', "';touch ran;'", "--version"])
def test_as_an_include_folder(lanewise, tmp_path, folder):
    (tmp_path / "k.cu").write_text(FOR_NVCC + KERNEL)
    process = lanewise("check", "k.cu", "--block", 1, f"-I{folder}", cwd=tmp_path)
    assert "a shell would expand" in process.stderr or "ran" in process.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["k.cu"]

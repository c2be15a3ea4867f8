import csv
import html
import json
import os
import pty
import re
import subprocess
from xml.etree import ElementTree

import pytest

FORM = "m16n8k16.f16"
SCALED = "mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0"


def places(entries):
    return {(entry["lane"], entry["register"]) for entry in entries}


def test_who_holds_an_element(lanewise):
    answer = lanewise.json("layout", FORM, "--operand", "a", "--element", "9,3")
    assert answer["operands"] == {"a": [{"lane": 5, "register": 1, "slot": 1, "row": 9, "col": 3}]}
    assert re.search(r"A\[9\]\[3\] +5 +1 +1 +16-31", lanewise("layout", FORM, "--element", "9,3").stdout)


def test_what_a_lane_holds(lanewise):
    held = lanewise.json("layout", FORM, "--lane", 5)["operands"]
    assert [(entry["row"], entry["col"]) for entry in held["b"]] == [(2, 1), (3, 1), (10, 1), (11, 1)]
    assert [(entry["row"], entry["col"]) for entry in held["d"]] == [(1, 2), (1, 3), (9, 2), (9, 3)]


def test_what_feeds_an_element_of_d(lanewise):
    inputs = lanewise.json("layout", FORM, "--operand", "d", "--element", "9,3")["inputs"]
    assert places(inputs["a"]) == {(lane, register) for lane in range(4, 8) for register in (1, 3)}
    assert places(inputs["b"]) == {(lane, register) for lane in range(12, 16) for register in (0, 1)}
    assert places(inputs["c"]) == {(5, 3)}


def test_products_of_quad_pairs_stay_apart(lanewise):
    answer = lanewise.json("layout", "m8n8k4.f16", "--arch", "sm_70", "--element", "5,1", "--matrix", 2)
    assert {entry["lane"] for entry in answer["inputs"]["a"]} == {25}
    assert {entry["lane"] for entry in answer["inputs"]["b"]} == {9}


def test_selectors_choose_the_lanes(lanewise):
    metadata = lanewise.json("layout", "mma.sp.m16n8k16.f16", "--operand", "meta", "--selector", 3)["operands"]["meta"]
    assert {entry["lane"] % 4 for entry in metadata} == {3}
    scales = lanewise.json("layout", SCALED, "--scale-b", "2,1")["operands"]["scale_b"]
    assert {(entry["lane"] % 4, entry["slot"]) for entry in scales} == {(1, 2), (1, 3)}


def test_which_lane_supplies_which_address(lanewise):
    addresses = lanewise.json("layout", "ldmatrix.m8n8.x2.trans.b16")["addresses"]
    assert addresses == [{"lane": lane, "matrix": lane // 8, "row": lane % 8} for lane in range(16)]


@pytest.mark.parametrize(
    "arguments",
    [
        [FORM],
        ["mma.sync.aligned.m8n8k4.col.row.f32.f16.f16.f16"],
        ["m16n8k16.f64"],
        ["m16n8k256.b1.and.popc"],
        ["mma.sp.m16n8k32.f16", "--selector", 1],
        ["mma.sp.m16n8k64.s4", "--selector", 1],
        [SCALED, "--scale-a", "2,1", "--scale-b", "0,3"],
        ["wgmma.sp.m64n40k16.tf32"],
        ["ldmatrix.m8n8.x4.trans.b16"],
        ["stmatrix.m16n8.x2.trans.b8"],
        ["movmatrix.m8n8.trans.b16"],
    ],
)
def test_the_index_arithmetic_gives_the_map(lanewise, arguments):
    answer = lanewise.json("layout", *arguments)
    for operand, entries in answer["operands"].items():
        geometry = answer["geometry"][operand]
        formulas = {
            name: compile(text.replace("/", "//").replace("&&", "and"), name, "eval")
            for name, text in {"holds": "1", "matrix": "0", **geometry["arithmetic"]}.items()
        }
        slots = max(1, 32 // geometry["slot_bits"])
        computed = {
            (lane, reg, slot): tuple(eval(formulas[name], index) for name in ("matrix", "row", "col"))
            for lane in range(geometry["lanes"])
            for reg in range(geometry["registers"])
            for slot in range(slots)
            if eval(formulas["holds"], index := {"lane": lane, "reg": reg, "slot": slot})
        }
        assert computed == {
            (e["lane"], e["register"], e["slot"]): (e.get("matrix", 0), e["row"], e["col"]) for e in entries
        }
        assert len(set(computed.values())) == geometry["matrices"] * geometry["rows"] * geometry["cols"]


def test_every_format_shows_the_same_map(lanewise):
    def show(name):
        return lanewise("layout", FORM, "--operand", "a", "--format", name).stdout

    entries = lanewise.json("layout", FORM)["operands"]["a"]
    rows = csv.DictReader(show("csv").splitlines())
    assert [{key: int(row[key]) for key in entries[0]} for row in rows] == entries
    in_order = sorted(entries, key=lambda entry: (entry["row"], entry["col"]))
    labels = [f"T{entry['lane']}:r{entry['register']}" for entry in in_order if entry["slot"] == 0]
    for text in (show("text"), show("markdown"), " ".join(ElementTree.fromstring(show("svg")).itertext())):
        assert re.findall(r"T\d+:r\d+", text)[1:] == labels  # the first is in the key


@pytest.mark.parametrize(("name", "start"), [("a.svg", "<svg"), ("a.md", "# mma"), ("a.json", "{"), ("a", "{")])
def test_out_follows_the_extension(lanewise, tmp_path, name, start):
    assert lanewise("layout", FORM, "--out", tmp_path / name).returncode == 0
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_declines(lanewise, no_color, coloured):
    reader, writer = pty.openpty()
    command = [lanewise.path, "layout", "ldmatrix.m8n8.x1.b16"]
    with subprocess.Popen(command, stdout=writer, env={**os.environ, "TERM": "xterm", "NO_COLOR": no_color}):
        first = os.read(reader, 1 << 16)
    os.close(reader)
    os.close(writer)
    assert (b"\x1b[" in first) == coloured
    assert "\x1b" not in lanewise("layout", FORM).stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([FORM, "--lane", 32], "0-31"),
        ([FORM, "--operand", "b", "--element", "0,8"], "B is 16x8"),
        ([FORM, "--element", "9"], "2 numbers"),
        ([FORM, "--operand", "meta"], "a, b, c, d"),
        (["mma.sp.m16n8k32.f16", "--selector", 2], "0-1"),
        ([SCALED, "--scale-a", "1,0"], "multiple"),
        (["m64n8k16.f16", "--operand", "b"], "lanewise descriptor"),
        (["m16n8k16.bf16", "--arch", "sm_75"], "sm_80"),
    ],
)
def test_a_bad_question_gets_advice(lanewise, arguments, advice):
    process = lanewise("layout", *arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert advice in process.stderr


POINT_AT_D = """<script>
const target = document.querySelector('[data-detail^="D[9][3]:"]');
target.scrollIntoView({block: "center", inline: "center"});
const box = target.getBoundingClientRect();
const pointAt = element => element.dispatchEvent(new PointerEvent("pointerover", {bubbles: true}));
const bright = () => Object.fromEntries([...document.querySelectorAll("section")].map(section => [
  section.querySelector("h2").textContent,
  [...section.querySelectorAll("rect[rx]")].filter(rect => getComputedStyle(rect).fillOpacity === "1")
      .map(rect => rect.parentNode.textContent)]));
pointAt(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
const seen = {pointing: bright(), status: document.getElementById("status").textContent};
pointAt(document.body);
seen.after = bright();
document.body.innerHTML = "<output></output>";
document.querySelector("output").textContent = JSON.stringify(seen);
</script>"""


def test_pointing_at_d_in_a_browser_lights_what_feeds_it(lanewise, browser, tmp_path):
    page = lanewise("layout", FORM, "--format", "html").stdout
    assert not re.search(r"\b(src|href)=|@import|url\(", page)
    (tmp_path / "map.html").write_text(page.replace("</body>", POINT_AT_D + "</body>"))
    dom = browser(tmp_path / "map.html")
    seen = json.loads(html.unescape(re.search(r"<output>(.*)</output>", dom)[1]))
    assert set(seen["pointing"]["A"]) == {f"T{lane}:r{register}" for lane in range(4, 8) for register in (1, 3)}
    assert set(seen["pointing"]["B"]) == {f"T{lane}:r{register}" for lane in range(12, 16) for register in (0, 1)}
    assert seen["pointing"]["C and D"] == ["T5:r3"]
    assert seen["status"].startswith("D[9][3]: lane 5, register 3")
    assert len(seen["after"]["A"]) == 128


def test_device_refuses_a_form_without_a_layout(lanewise):
    process = lanewise("layout", "cp.async.ca.shared.global", "--device")
    assert process.returncode == 2
    assert "no layout to discover" in process.stderr


@pytest.mark.usefixtures("gpu")
def test_device_finds_the_models_map(lanewise):
    found = lanewise.json("layout", FORM, "--device")
    assert (found["source"], found["agrees"], found["up_to_relabelling"]) == ("gpu", True, False)
    assert found["operands"] == lanewise.json("layout", FORM)["operands"]

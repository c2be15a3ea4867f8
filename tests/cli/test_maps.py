"""Blocks' maps, pictures, the atlas, other people's notation and shell completion."""

import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from PIL import Image

MMA = ["m16n8k16.bf16", "--block", "128x128x32", "--warp", "64x32x32"]
WGMMA = ["m64n256k16.bf16", "--block", "128x256x64", "--warp", "64x256x64"]


@pytest.mark.parametrize("orders", ["tn", "nt"])
def test_a_blocks_copies_and_fragments_are_those_of_our_gemm(lanewise, root, orders):
    macros = [f"-D{name}_ORDER={'row' if order == 't' else 'col'}" for name, order in zip("AB", orders, strict=True)]
    run = lanewise("check", "--run", root / "tests/inspect/gemm_parts.cu", "--arch", "sm_80", "--quick", *macros)
    assert run.returncode == 0, run.stdout[-2000:] + run.stderr
    seen = set(re.findall(r"^(copy|hold) (\w) (\d+) (\d+) (\d+)$", run.stdout, re.MULTILINE))
    answer = lanewise.json("layout", "m16n8k16.bf16", "--block", "64x32x32", "--warp", "32x16x32", "--layout", orders)
    expected = set()
    for name, order, rows in zip("ab", orders, (64, 32), strict=True):
        steps = (32, 1) if order == "t" else (1, rows)
        words = {}
        for e in answer["operands"][name]:
            key = (32 * e["warp"] + e["lane"], e["register"])
            words[key] = words.get(key, 0) | (e["row"] * steps[0] + e["col"] * steps[1]) << 16 * e["slot"]
        expected |= {("hold", name, word, *key) for key, word in words.items()}
        for e in answer["shared"][name]:
            expected.add(("copy", name, e["row"] * steps[0] + e["col"] * steps[1], e["thread"], e["offset"]))
    assert seen == {tuple(map(str, entry)) for entry in expected}


@pytest.mark.parametrize(
    "arguments",
    [MMA, WGMMA, ["m8n8k4.f64", "--block", "32x16x8", "--warp", "16x8x8"], ["sp.m16n8k64.s8", "--block", "96x24x128"]],
)
def test_each_element_of_d_has_one_place_and_each_place_one_element(lanewise, arguments):
    answer = lanewise.json("layout", *arguments, "--operand", "d")
    entries = answer["operands"]["d"]
    assert len({(e["row"], e["col"]) for e in entries}) == answer["block"][0] * answer["block"][1] == len(entries)
    assert len({(e["warp"], e["lane"], e["register"], e["slot"]) for e in entries}) == len(entries)
    assert {e["warp"] for e in entries} == set(range(answer["warps"]))


def test_an_elements_path(lanewise):
    assert lanewise.json("layout", *MMA, "--operand", "a", "--element", "75,19")["path"] == {
        "element": "A[75][19]",
        "copied by": "thread 46",
        "stored at": "byte 4854 of the tile, in bank 29; 4838 before the swizzle",
        "read by": "ldmatrix.x4, from the address that lane 11 gives",
        "held by": "warps 1, 3, 5, 7: lane 13, register 17, slot 1",
        "feeds": "row 75 of D",
    }


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["m16n8k16.bf16", "--block", "128x128x32", "--warp", "24x32x32"], "multiple of the form's 16x8x16"),
        (["m16n8k16.bf16", "--block", "128x128x32", "--warp", "48x32x32"], "multiples of the warp's"),
        (["m16n8k16.bf16", "--block", "0x0x0"], "multiple"),
        (["m16n8k16.bf16", "--block", "100x128x32"], "100x128x32 is not"),
        (["UTCHMMA"], "tcgen05.mma"),
        (["m16n8k16.bf16", "--block", "256x256x32", "--warp", "16x8x32"], "at most 32"),
        (["m64n8k32.e4m3", "--block", "64x32x64", "--layout", "nn"], "k contiguous"),
        (["ldmatrix.x4", "--block", "64x64x64"], "multiplies"),
        (["m8n8k4.f16", "--block", "64x64x64"], "four separate products"),
        ([*MMA, "--element", "128,0"], "is 128x128"),
        ([*MMA, "--format", "cute"], "leave out --block"),
        (["m16n8k16.bf16", "--lane", "3", "--format", "cute"], "leave out --lane"),
        (["tcgen05.ld.16x256b.x2", "--lane", "3", "--format", "triton"], "leave out --lane"),
        (["sp.m16n8k16.f16", "--block", "64x64x64", "--selector", "1"], "--selector"),
        (["m16n8k16.bf16", "--feeds", "m16n8k16.bf16", "--lane", "3"], "--lane"),
        (["m64n24k16.bf16", "--operand", "d", "--format", "triton"], "powers of two"),
        (["sp.m16n8k16.f16", "--operand", "meta", "--format", "cute"], "selector"),
        (["cp.async.cg", "--format", "cute"], "nothing in registers"),
        (["HMMA"], "HMMA.16816"),
        (["SM100_MMA_F16BF16_SS"], "tcgen05.mma"),
        (["SM80_16x8x17_F32F16F16F32_TN"], "nearest legal forms"),
    ],
)
def test_what_cannot_be_mapped_is_refused_with_the_reason(lanewise, arguments, advice):
    process = lanewise("layout", *arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert advice in process.stderr


def test_exports_are_spelled_as_their_owners_spell_them(lanewise):
    def export(form, operand, notation):
        return lanewise("layout", form, "--operand", operand, "--format", notation).stdout.strip()

    assert export("m16n8k16.f16", "a", "cute") == "((4,8),(2,2,2)):((32,1),(16,8,128))"
    assert export("m16n8k16.f16", "b", "cute") == "((4,8),(2,2)):((16,1),(8,64))"
    assert export("m64n24k16.f16", "d", "cute") == "((4,8,4),(2,2,3)):((128,1,16),(64,8,512))"
    assert export("m64n8k16.f16", "d", "triton") == (
        "#ttg.linear<{register = [[0, 1], [8, 0]], lane = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], "
        "warp = [[16, 0], [32, 0]], block = []}>"
    )


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("SM80_16x8x16_F32BF16BF16F32_TN", "m16n8k16.bf16"),
        ("cute::SM70_8x8x4_F16F16F16F16_NT", "mma.m8n8k4.col.row.f16.f16.f16.f16"),
        ("SM80_16x8x32_S32U4S4S32_TN_SATURATE", "m16n8k32.u4.s4.satfinite"),
        ("MMA_Atom<SM80_16x8x256_S32U1U1S32_TN_XORPOPC>", "m16n8k256.b1.xor.popc"),
        ("SM90_64x128x16_F32F16F16_SS<GMMA::Major::K, GMMA::Major::K>", "m64n128k16.f16"),
        ("SM90::GMMA::SPARSE::GMMA_64x8x64_F16E4M3E5M2_RS_TN", "sp.m64n8k64.f16.e4m3.e5m2"),
        ("SM120_16x8x32_TN<float_e2m1_t, float_e3m2_t, float>", "m16n8k32.e2m1.e3m2.kind::f8f6f4"),
        ("SM75_U16x8_LDSM_T", "ldmatrix.x4.trans"),
        ("SM100_U8x8_STSM_T", "stmatrix.m16n8.x2.trans"),
        ("SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>", "cp.async.cg"),
        ("SM90_TMA_STORE_2D", "cp.async.bulk.tensor.2d.global.shared::cta"),
        ("SM100_TMEM_LOAD_16dp256b2x_16b", "tcgen05.ld.16x256b.x2.pack::16b"),
        ("HMMA.16816.F32.BF16 R4, R8, R12, R4", "m16n8k16.bf16"),
        ("HMMA.884.F32.F32.STEP0", "m8n8k4.f16"),
        ("DMMA.884", "m8n8k4.f64"),
        ("QMMA.SF.16832.F32.E4M3.E2M1.E8", "m16n8k32.e4m3.e2m1.kind::mxf8f6f4.block_scale.scale_vec::1X.ue8m0"),
        ("OMMA.SF.16864.F32.E2M1.E2M1.UE4M3.4X", "m16n8k64.e2m1.kind::mxf4nvf4.block_scale.scale_vec::4X.ue4m3"),
    ],
)
def test_other_peoples_names(lanewise, theirs, ours):
    assert lanewise("layout", theirs).stdout.split()[0] == lanewise("layout", ours).stdout.split()[0]


def test_the_mnemonics_that_the_h100_ran_name_the_forms_that_gave_them(lanewise, root):
    probes = json.loads((root / "recordings/h100-bench.json").read_text())["probes"]
    native = [p for p in probes if p["implementation"] == "native" and p["group"] in ("mma", "wgmma", "shared")]
    forms = {p["sass"]: p["form"] for p in native if "sync" in p["form"]}
    assert len(forms) > 60
    for sass, form in forms.items():
        named = lanewise("layout", sass, "--lane", 0, "--operand", "d").stdout.split()[0]
        assert named.replace("::ordered_metadata", "") == form.replace("::ordered_metadata", "")


@pytest.mark.parametrize("command", ["list", "emit", "banks"])
def test_other_commands_take_those_names_too(lanewise, command):
    assert "ldmatrix.sync.aligned.m8n8.x4.trans" in lanewise(command, "LDSM.16.MT88.4").stdout


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("m16n8k16.bf16", "m16n8k16.bf16"),
        ("m16n8k16.f16.f16.f16", "m16n8k8.f16"),
        ("m64n64k16.bf16", "m64n128k16.bf16"),
        ("m16n8k8.tf32", "m16n8k8.tf32"),
        ("m64n32k32.e4m3", "m64n32k32.e4m3"),
        ("m16n8k16.bf16", "m64n8k16.bf16"),
        ("m64n32k16.bf16", "m16n8k16.bf16"),
        ("m8n8k16.s8", "m16n8k16.f16"),
        ("m8n8k16.s8", "m64n8k16.f16"),
        ("m16n8k32.s8", "m8n8k16.s8"),
    ],
)
def test_feeds_says_what_the_two_maps_show(lanewise, first, second):
    d, a = lanewise.json("layout", first), lanewise.json("layout", second)
    height, width = min(d["geometry"]["d"]["rows"], 16), d["geometry"]["d"]["cols"]
    stacked = max(min(a["geometry"]["a"]["rows"], 16) // height, 1)
    sums = {(e["row"], e["col"]): e for e in d["operands"]["d"]}
    pairs = [(e, sums[e["row"] % height, e["col"] % width]) for e in a["operands"]["a"]]
    answer = lanewise.json("layout", first, "--feeds", second)
    assert answer["shuffle_free"] == all(e["lane"] % 32 == source["lane"] for e, source in pairs)
    moves = {
        (e["register"], e["slot"], e["col"] // width * stacked + e["row"] % 16 // height, s["register"], s["slot"])
        for e, s in pairs
    }
    assert {tuple(move.values()) for move in answer["moves"]} == (moves if answer["shuffle_free"] else set())


def test_a_summary_has_the_recorded_speed_and_says_what_is_emulated(lanewise, root):
    summary = lanewise.json("layout", "m16n8k16.bf16")
    probes = json.loads((root / "recordings/h100-bench.json").read_text())["probes"]
    metrics = next(p["metrics"] for p in probes if p["id"] == "mma/" + summary["form"])
    expected = f"latency {metrics['latency']['median']:.0f} cycles, {metrics['rate']['median']:.0f} FMA/clock/SM"
    assert summary["summary"]["speed"].startswith(expected)
    assert "emulated" not in summary["summary"]
    assert "sm_90" in lanewise.json("layout", "m16n8k64.s4")["summary"]["emulated"]


@pytest.mark.parametrize(
    "arguments",
    [["m64n8k16.bf16"], ["m64n256k16.bf16"], ["m16n8k256.b1.and.popc"], ["tcgen05.ld.32x32b.x128"], WGMMA],
)
def test_a_picture_is_no_wider_than_a_screen(lanewise, arguments):
    picture = ElementTree.fromstring(lanewise("layout", *arguments, "--format", "svg").stdout)
    assert int(picture.get("width")) <= 1440


@pytest.mark.parametrize(
    ("arguments", "name", "start"),
    [
        (["layout", "m16n8k16.bf16"], "a.PNG", b"\x89PNG"),
        (["layout", "cp.async.bulk.tensor.2d"], "a.svg", b"<svg"),
        (["banks", "ldmatrix"], "a.png", b"\x89PNG"),
        (["tiles", "--dtype", "bf16"], "a.html", b"<!doctype"),
        (["tiles", "--dtype", "f32"], "a.svg", b"<svg"),
        (["tiles", "--dtype", "bf16", "--arch", "sm_100"], "a.svg", b"<svg"),
        (["tiles", "--dtype", "bf16"], "a.json", b"{"),
    ],
)
def test_out_gives_the_format_that_it_names(lanewise, tmp_path, arguments, name, start):
    process = lanewise(*arguments, "--out", tmp_path / name)
    assert process.returncode == 0, process.stderr
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.html"])
def test_a_command_that_draws_nothing_saves_no_json_under_a_pictures_name(lanewise, tmp_path, name):
    process = lanewise("list", "--out", tmp_path / name)
    assert (process.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "draws no" in process.stderr


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["layout", "m16n8k16.f16"], "a.pdf"),
        (["atlas"], "a.JPG"),
        (["layout", "m16n8k16.f16", "--format", "cute"], "a.svg"),
        (["banks", "ldmatrix", "--format", "json"], "a.png"),
    ],
)
def test_no_other_format_is_saved_under_a_pictures_name(lanewise, tmp_path, arguments, name):
    process = lanewise(*arguments, "--out", tmp_path / name)
    assert (process.returncode, list(tmp_path.iterdir())) == (2, [])
    assert name[1:].lower() in process.stderr


def test_only_a_png_that_is_as_lanewise_wrote_it_is_replaced(lanewise, tmp_path):
    path = tmp_path / "a.png"
    draw = ["banks", "ldmatrix.x1", "--out", path]
    assert [lanewise(*draw).returncode for _ in range(2)] == [0, 0]
    with Image.open(path) as picture:
        picture.verify()
    with Image.open(path) as picture:
        picture.rotate(180).save(path)
    edited = path.read_bytes()
    assert (lanewise(*draw).returncode, path.read_bytes()) == (2, edited)


def test_no_box_of_a_block_is_taller_than_tma_allows(lanewise):
    tile = ["m64n8k16.bf16", "--block", "64x8x1024", "--layout", "tt", "--operand", "b"]
    assert {e["box"] == e["row"] // 256 for e in lanewise.json("layout", *tile)["shared"]["b"]} == {True}


def test_banks_draws_its_tile(lanewise):
    text = lanewise("banks", "ldmatrix.x1", "--stride", 128, "--swizzle", 128).stdout
    assert re.findall(r"T(\d):(\d+)", text)[1:] == [(str(lane), str(4 * lane)) for lane in range(8)]


WATCH = """<script>
const faults = [];
addEventListener("error", event => faults.push(event.message ?? "a resource failed"), true);
addEventListener("securitypolicyviolation", event => faults.push(event.blockedURI));
</script><meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">"""
DRIVE = """<script>
let overflow = 0;
function pointAt(operand, row, col, rows, cols) {
  overflow = Math.max(overflow, document.documentElement.scrollWidth - document.documentElement.clientWidth);
  const frame = document.querySelector(`[data-operand="${operand}"] .frame`);
  frame.scrollIntoView({block: "center"});
  const box = frame.getBoundingClientRect();
  const [clientX, clientY] = [box.left + (col + 0.5) / cols * box.width, box.top + (row + 0.5) / rows * box.height];
  const move = new PointerEvent("pointermove", {bubbles: true, clientX, clientY});
  document.elementFromPoint(clientX, clientY).dispatchEvent(move);
  const steps = [...document.querySelectorAll(".steps dt")];
  return Object.fromEntries(steps.map(dt => [dt.textContent, dt.nextSibling.textContent]));
}
function type(id, value) {
  Object.assign(document.getElementById(id), {value}).dispatchEvent(new Event("input"));
  return [...document.querySelectorAll("#forms a")].map(link => link.hash.slice(1));
}
function open(form) {
  history.replaceState(null, "", "#" + form);
  dispatchEvent(new HashChangeEvent("hashchange"));
  return document.querySelector("h1").textContent;
}
const seen = {steps: STEPS};
seen.overflow = overflow;
seen.requests = performance.getEntriesByType("resource").map(entry => entry.name);
seen.faults = faults;
document.body.replaceChildren(Object.assign(document.createElement("output"), {textContent: JSON.stringify(seen)}));
</script>"""


def drive(browser, page, steps, width):
    """The values of the JavaScript expressions `steps`, run in turn on a page that shows no fault."""
    text = page.read_text().replace("<title>", WATCH + "<title>", 1)
    driven = page.with_name("driven.html")
    driven.write_text(text.replace("</body>", DRIVE.replace("STEPS", f"[{', '.join(steps)}]") + "</body>"))
    dom = browser(driven, f"--window-size={width},900")
    seen = json.loads(html.unescape(re.search(r"<output>(.*)</output>", dom)[1]))
    assert (seen["faults"], seen["requests"], seen["overflow"]) == ([], [], 0)
    return seen["steps"]


@pytest.mark.parametrize(
    ("arguments", "width"),
    [
        ([*MMA, "--layout", "nt"], 1400),
        (WGMMA, 500),
        (["m64n8k32.e4m3", "--block", "128x8x128"], 1400),
        (["m64n96k16.bf16", "--block", "128x96x64", "--layout", "tt"], 1400),
    ],
)
def test_a_blocks_page_follows_elements_as_the_command_does(lanewise, browser, tmp_path, arguments, width):
    assert lanewise("layout", *arguments, "--out", tmp_path / "block.html").returncode == 0
    m, n, k = map(int, arguments[2].split("x"))
    points = [("a", 75, 19, m, k), ("a", m - 1, k - 1, m, k), ("b", 21, n - 3, k, n), ("d", 110, n - 2, m, n)]
    seen = drive(browser, tmp_path / "block.html", [f"pointAt{point}" for point in points], width)
    for (operand, row, col, *_), steps in zip(points, seen, strict=True):
        assert steps == lanewise.json("layout", *arguments, "--operand", operand, "--element", f"{row},{col}")["path"]


@pytest.fixture(scope="module")
def atlas(lanewise, tmp_path_factory):
    page = tmp_path_factory.mktemp("atlas") / "atlas.html"
    assert lanewise("atlas", "--out", page).returncode == 0
    assert page.stat().st_size < 3_000_000
    return page


def test_the_atlas_lists_every_form_and_finds_them(lanewise, browser, atlas):
    steps = ["type('search', '')", "type('arch', 'sm_80')", "type('type', 'tf32')", "type('search', 'k8 SP')"]
    everything, on_ampere, tf32, searched = drive(browser, atlas, steps, 1400)
    assert everything == [entry["form"] for entry in lanewise.json("list", "--all")["forms"]]
    assert on_ampere == [entry["form"] for entry in lanewise.json("list", "--all", "--arch", "sm_80")["forms"]]
    assert tf32 == [form for form in on_ampere if "tf32" in form]
    assert searched == [form for form in tf32 if "k8" in form and ".sp" in form] != []


@pytest.mark.parametrize("width", [1400, 500])
def test_the_atlas_computes_the_maps_that_layout_prints(lanewise, browser, atlas, width):
    steps, expected = [], []
    for form in [
        "m64n8k16.bf16",
        "m64n256k32.e4m3",
        "m8n8k4.f16",
        "sp.m16n8k32.f16",
        "ldmatrix.x4.trans",
        "tcgen05.ld.16x256b.x2",
    ]:
        answer = lanewise.json("layout", form)
        steps.append(f"open('{answer['form']}')")
        expected.append(answer["form"])
        for operand, entries in answer["operands"].items():
            if operand == "c":
                continue
            rows, cols, matrices = (1 + max(e.get(key, 0) for e in entries) for key in ("row", "col", "matrix"))
            e = entries[len(entries) * 5 // 7]
            point = (operand, e.get("matrix", 0) * rows + e["row"], e["col"], rows * matrices, cols)
            steps.append(f"pointAt{point}['held by']")
            expected.append(f"lane {e['lane']}, register {e['register']}, slot {e['slot']}")
    one_of_each_family = "[...new Map(data.forms.map(entry => [entry.family, entry.form])).values()]"
    steps.append(f"{one_of_each_family}.filter(form => open(form) !== form)")
    assert drive(browser, atlas, steps, width) == [*expected, []]


BASH = 'source <(lanewise completion bash); COMP_LINE=$1 COMP_POINT=${#1}; _lanewise; printf "%s\\n" "${COMPREPLY[@]}"'
# compadd and compdef exist only inside zsh's line editor.
ZSH = """compdef() { :; }; compadd() { print -l -- ${(P)2}; }; _files() { :; }; source <(lanewise completion zsh)
words=("${(@s: :)1}"); CURRENT=$#words; _lanewise"""


@pytest.mark.parametrize(("shell", "script"), [("bash", BASH), ("zsh", ZSH)], ids=["bash", "zsh"])
def test_shells_complete_commands_flags_and_forms(lanewise, shell, script):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")

    def complete(line):
        env = {**os.environ, "PATH": f"{lanewise.path.parent}:{os.environ['PATH']}"}
        return subprocess.check_output([shell, "-c", script, shell, f"lanewise {line}"], env=env, text=True).split()

    assert complete("l") == ["layout", "list"]
    assert complete("layout m16n8k16.b") == ["m16n8k16.bf16"]
    assert complete("layout m16n8k16.bf16 --bl") == ["--block"]
    assert complete("layout m16n8k16.bf16 --layout ") == ["tn", "nn", "nt", "tt"]
    assert complete("layout m16n8k16.bf16 --out ") == []
    [found] = complete("emit mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.bf")
    assert found.startswith("ordered_metadata" if shell == "bash" else "mma.sp::ordered_metadata")

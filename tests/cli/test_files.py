"""Users' files: read as they were meant, and never lost."""

import json
import os
import struct
import subprocess
import zipfile

import numpy as np
import pytest

FORM = "m16n8k16.bf16"
D = np.random.default_rng(3).normal(size=(16, 8)).astype(np.float32)
BF16 = (D.view(np.uint32) >> 16).astype(np.uint16)
ROUNDED = (BF16.astype(np.uint32) << 16).view(np.float32)


def by_lane(matrix):
    lanes, registers = np.indices((32, 4))
    return matrix[lanes // 4 + 8 * (registers // 2), lanes % 4 * 2 + registers % 2]


def lines(texts):
    return "\n".join(np.random.default_rng(0).permutation(list(texts))).encode()


def safetensors(**tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (dtype, array) in tensors.items():
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


PRINTS = {
    "hex lanes": lambda d: lines(
        f"lane {i}: " + " ".join(f"{x:#010x}" for x in row) for i, row in enumerate(by_lane(d.view(np.uint32)))
    ),
    "bare hex": lambda d: "\n".join(" ".join(f"{x:08x}" for x in row) for row in d.view(np.uint32)).encode(),
    "packed pairs": lambda d: lines(
        f"T{i} {r[1] & 0xFFFF0000 | r[0] >> 16:08x} {r[3] & 0xFFFF0000 | r[2] >> 16:08x}"
        for i, r in enumerate(by_lane(d.view(np.uint32)).tolist())
    ),
    "two lines a lane": lambda d: lines(
        f"lane {i}: d{j}={row[j]:.9g} d{j + 1}={row[j + 1]:.9g}" for i, row in enumerate(by_lane(d)) for j in (0, 2)
    ),
    "indices": lambda d: lines(f"thread {c} D[{r}][{c}] = {x:.9g}" for (r, c), x in np.ndenumerate(d)),
    "flat indices": lambda d: lines(f"d[{i}]: {x:.9g}" for i, x in enumerate(d.flat)),
    "safetensors": lambda d: safetensors(d=("BF16", (d.view(np.uint32) >> 16).astype(np.uint16))),
}


@pytest.mark.parametrize("way", PRINTS)
def test_a_result_is_read_however_it_comes(lanewise, tmp_path, way):
    np.save(tmp_path / "want.npy", ROUNDED)
    wrong = ROUNDED.copy()
    wrong[3, 5] = 64
    for matrix, status in ((ROUNDED, 0), (wrong, 1)):
        arguments = ["diagnose", "--actual", "-", "--expected", tmp_path / "want.npy", "--form", FORM]
        process = subprocess.run(
            [lanewise.path, *arguments], input=PRINTS[way](matrix), capture_output=True, check=False
        )
        assert process.returncode == status, process
    assert b"[3][5]" in process.stdout


def test_a_lane_dump_may_be_the_expected_result(lanewise, tmp_path):
    np.save(tmp_path / "d.npy", D)
    (tmp_path / "lanes").write_bytes(PRINTS["two lines a lane"](D))
    assert (
        lanewise("diagnose", "--actual", "d.npy", "--expected", "lanes", "--form", FORM, cwd=tmp_path).returncode == 0
    )


@pytest.mark.parametrize(("text", "status"), [("1.05e+03 2.00e+03", 0), ("1.06e+03 2.00e+03", 1), ("1050.0 2001.0", 1)])
def test_an_exponent_rounds_whole_numbers_too(lanewise, tmp_path, text, status):
    (tmp_path / "want").write_text("1049 2001")
    assert lanewise("diagnose", "--actual", "-", "--expected", tmp_path / "want", input=text).returncode == status


def test_an_archives_arrays_are_named(lanewise, tmp_path):
    np.savez_compressed(tmp_path / "x.npz", got=D, other=-D)
    (tmp_path / "x.safetensors").write_bytes(safetensors(want=("F32", D), other=("F32", -D)))

    def diagnose(actual, expected):
        return lanewise("diagnose", "--actual", actual, "--expected", expected, cwd=tmp_path)

    assert diagnose("x.npz:got", "x.safetensors:want").returncode == 0
    assert diagnose("x.npz:other", "x.safetensors:want").returncode == 1
    assert "'got', 'other'" in diagnose("x.npz", "x.safetensors:want").stderr
    assert "'other', 'want'" in diagnose("x.npz:got", "x.safetensors:d").stderr
    damaged = bytearray((tmp_path / "x.npz").read_bytes())
    damaged[200] ^= 1
    (tmp_path / "x.npz").write_bytes(damaged)
    assert "damaged" in diagnose("x.npz:got", "x.safetensors:want").stderr


def test_other_files_are_named_for_what_they_are(lanewise, tmp_path):
    with zipfile.ZipFile(tmp_path / "x.pt", "w") as archive:
        archive.writestr("x/data.pkl", b"")
    D.tofile(tmp_path / "x.bin")
    np.ones(128, np.float16).tofile(tmp_path / "ones.bin")
    for name, advice in {"x.pt": "torch.load", "x.bin": "fromfile", "ones.bin": "fromfile"}.items():
        process = lanewise("diagnose", "--actual", name, "--expected", name, cwd=tmp_path)
        assert process.returncode == 2
        assert name in process.stderr
        assert advice in process.stderr


def evaluate(lanewise, folder, form, **operands):
    for name, array in operands.items():
        np.save(folder / name, array)
    return lanewise("eval", form, "--json", *(f"--{name}={name}.npy" for name in operands), cwd=folder)


def test_eval_takes_bits_only_at_their_own_width(lanewise, tmp_path):
    zeros = {"a": np.zeros((16, 16)), "b": np.zeros((16, 8))}
    assert json.loads(evaluate(lanewise, tmp_path, FORM, **zeros, c=BF16.view("V2")).stdout)["d"][0][
        0
    ] == pytest.approx(ROUNDED[0, 0], 1e-7)
    assert "16-bit patterns, but f32" in evaluate(lanewise, tmp_path, FORM, **zeros, c=BF16).stderr
    assert (
        "64-bit patterns, but bf16"
        in evaluate(lanewise, tmp_path, FORM, a=np.ones((16, 16), np.uint64), b=zeros["b"]).stderr
    )


def test_eval_says_which_inputs_it_changed(lanewise, tmp_path):
    a = np.ones((16, 32))
    a[2, 3:5], a[0, 0], a[1, 1] = 1000, 1.01, 1e-9
    changes = json.loads(evaluate(lanewise, tmp_path, "m16n8k32.e4m3", a=a, b=np.ones((32, 8))).stdout)[
        "changed_inputs"
    ]
    assert [(change["operand"], change["how"], change["count"]) for change in changes] == [
        ("a", "saturated", 2),
        ("a", "underflowed", 1),
        ("a", "rounded", 1),
    ]
    assert "at [2][3], 1000 became 448" in changes[0]["message"]


def test_eval_truncates_tf32_as_the_instruction_does(lanewise, tmp_path):
    result = json.loads(
        evaluate(lanewise, tmp_path, "m16n8k8.tf32", a=np.full((16, 8), 2 - 2**-12), b=np.eye(8)).stdout
    )
    assert result["d"][0][0] == pytest.approx(2 - 2**-10, 1e-7)
    assert [(change["how"], change["count"]) for change in result["changed_inputs"]] == [("truncated", 128)]


def test_an_ignored_column_of_shapes_is_named(lanewise, tmp_path):
    (tmp_path / "shapes.csv").write_text("batch,m,n,k\n4,8,8,8\n")
    assert "column 'batch'" in lanewise("gemm", "--shapes", tmp_path / "shapes.csv", "--verify-only").stderr


@pytest.mark.parametrize(
    "command",
    [
        f"eval {FORM} --a d.npy --b d.npy --out ./d.npy",
        "diagnose --actual d.npy --expected d.npy --out link",
        "diagnose --actual d.npy:d --expected other --out d.npy",
        "check k.cu --arg {X=f32:16x8@d.npy;s32:1} --out d.npy",
        "check k.cu --expect X=d.npy --out d.npy",
        "validate --replay d.npy --junit d.npy",
        "validate --replay h100-quick --junit new --out ./new",
        "list --out k.cu",
        f"emit {FORM} --out k.cu",
        f"layout {FORM} --out README.md",
        f"layout {FORM} --out page",
    ],
)
def test_no_input_page_or_source_is_replaced(lanewise, tmp_path, command):
    files = {"d.npy": "numbers", "k.cu": "// mine\n", "README.md": "# Mine\n", "page": "<!DOCTYPE html>"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to("d.npy")
    process = lanewise(*command.split(), cwd=tmp_path)
    assert (process.returncode, "choose another name" in process.stderr) == (2, True)
    assert {name: (tmp_path / name).read_text() for name in files} == files


@pytest.mark.parametrize(
    ("command", "name"), [("emit", "a.cu"), ("layout", "a.md"), ("layout", "a.svg"), ("layout", "a.html")]
)
def test_its_own_files_are_replaced_until_they_are_edited(lanewise, tmp_path, command, name):
    path = tmp_path / name
    for form in (FORM, "m16n8k8.f16"):
        assert lanewise(command, form, "--out", path).returncode == 0
    edited = path.read_text().replace("m16n8k8", "mine")
    path.write_text(edited)
    assert lanewise(command, FORM, "--out", path).returncode == 2
    assert path.read_text() == edited


def test_files_are_saved_after_the_reader_has_gone(lanewise, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["validate", "m16n8k8", "--replay", "h100-quick", "--json", "--out", "a.json", "--junit", "a.xml"]
    process = lanewise(*arguments, cwd=tmp_path, capture_output=False, stdout=writer, stderr=writer)
    os.close(writer)
    assert process.returncode == 0
    assert json.loads((tmp_path / "a.json").read_text())["passed"] > 0
    assert (tmp_path / "a.xml").read_text().rstrip().endswith(">")

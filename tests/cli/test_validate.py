import shlex
import xml.etree.ElementTree as ET

import numpy as np
import pytest


@pytest.fixture
def recording(root):
    return root / "recordings" / "h100-quick.lwrec"


def test_junit_on_stdout_is_all_that_goes_there(lanewise):
    process = lanewise("validate", "movmatrix", "--replay", "h100-quick", "--junit", "/dev/stdout")
    assert (process.returncode, process.stdout[:5]) == (0, "<?xml")


def test_the_model_agrees_with_the_h100_recording(lanewise, recording, has_gpu):
    # Without a GPU, test_the_main_job replays all of it.
    result = lanewise.json("validate", *([] if has_gpu else ["m16n8k8"]), "--replay", recording)
    assert result["source"] == "recording"
    assert "H100" in result["machine"]["gpu"]
    assert (result["failed"], result["skipped"]) == (0, 0)
    assert result["passed"] == len(result["checks"]) > (350 if has_gpu else 3)


@pytest.mark.parametrize("pattern", ["m64n40k64.f16.e5m2.e4m3", "m64n208k32.satfinite.s32.u8.s8", "stmatrix"])
def test_the_full_recording_replays(lanewise, pattern):
    result = lanewise.json("validate", pattern, "--replay", "h100-full")
    assert result["level"] == "full"
    assert result["passed"] > 0 == result["failed"]


def test_a_replay_refuses_to_plant_a_fault(lanewise, recording):
    process = lanewise("validate", "movmatrix", "--replay", recording, "--plant-fault")
    assert process.returncode == 2
    assert "--soak" in process.stderr


def test_one_bad_path_does_not_cost_the_other_files(lanewise, recording, tmp_path):
    process = lanewise("validate", "movmatrix", "--replay", recording, "--out", tmp_path, "--junit", tmp_path / "a.xml")
    assert process.returncode == 2
    assert "cannot write" in process.stderr
    assert ET.parse(tmp_path / "a.xml").getroot().get("tests") == "1"


def test_a_glob_that_matches_nothing_is_not_taken_for_a_form(lanewise):
    process = lanewise("validate", "m16n8k16*")
    assert process.returncode == 2
    assert "must match the whole form" in process.stderr


def test_every_hopper_form_is_verified_and_no_other_target_borrows_that(lanewise):
    assert {form["evidence"] for form in lanewise.json("list", "--all", "--arch", "sm_90")["forms"]} == {"verified"}
    assert {form["evidence"] for form in lanewise.json("list", "--arch", "sm_80")["forms"]} == {"modelled"}


def test_a_replay_says_that_no_gpu_was_used_and_writes_junit(lanewise, tmp_path):
    process = lanewise("validate", "ldmatrix", "--replay", "h100-quick", "--junit", tmp_path / "checks.xml")
    assert process.stdout.startswith("No GPU was used")
    assert process.stdout.endswith("6 passed, 0 failed, 0 skipped\n")
    assert len(ET.parse(tmp_path / "checks.xml").findall(".//testcase")) == 6


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda data: data[:-100], "is damaged"),
        (lambda data: data[:-100] + bytes([data[-100] ^ 1]) + data[-99:], "checksum"),
        (lambda data: data.replace(b"\n", b"\r\n"), "as a binary file"),
        (lambda data: data.replace(b"recording 1", b"recording 2", 1), "upgrade"),
        (lambda data: b"", "not a recording"),
    ],
)
def test_a_spoiled_recording_is_refused(lanewise, recording, tmp_path, spoil, complaint):
    (tmp_path / "spoiled").write_bytes(spoil(recording.read_bytes()))
    process = lanewise("validate", "--replay", tmp_path / "spoiled")
    assert (process.returncode, process.stdout) == (2, "")
    assert complaint in process.stderr


def test_bad_usage_comes_before_a_missing_gpu(lanewise):
    assert "nearest legal forms" in lanewise("validate", "m16n8k17.f16").stderr
    for arguments in (["m16n8k17.f16"], ["--gpu", "first"], ["--soak", "-1"], ["--replay", "x", "--record", "y"]):
        assert lanewise("validate", *arguments).returncode == 2


@pytest.mark.parametrize("arguments", [[], ["--soak", "1"], ["--gpu", "all"]])
def test_no_gpu_is_one_sentence(lanewise, has_gpu, arguments):
    if has_gpu:
        pytest.skip("this machine has a GPU")
    process = lanewise("validate", *arguments)
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (3, "", 1)


@pytest.mark.usefixtures("gpu")
class TestOnGpu:
    def test_a_recording_replays(self, lanewise, tmp_path):
        live = lanewise.json("validate", "m16n8k8", "--seed", 5, "--gpu", "0", "--record", tmp_path / "gpu.lwrec")
        replayed = lanewise.json("validate", "--replay", tmp_path / "gpu.lwrec")
        assert (live["source"], live["failed"], replayed["failed"]) == ("gpu", 0, 0)
        assert replayed["passed"] == sum(check["kind"] == "form" for check in live["checks"])

    def test_a_soak_reports_a_planted_bit(self, lanewise):
        soak = ("validate", "m16n8k8.f16", "--soak", 0.3, "--gpu", "all")
        assert lanewise.json(*soak)["failed"] == 0
        failure = lanewise.json(*soak, "--plant-fault", status=1)["checks"][0]["failure"]
        assert (failure["first"]["lane"], failure["first"]["register"]) == (0, 0)
        assert "on SM" in failure["cause"]
        assert lanewise.json(*shlex.split(failure["repeat"])[1:])["failed"] == 0

    @pytest.mark.parametrize(
        ("form", "k", "one", "expected"),
        [
            ("m16n8k16.f16", 16, np.float32(1), 16),
            ("m16n8k8.bf16", 8, np.float32(1), 8),
            ("m16n8k16.f16", 16, np.uint16(0x3F80), 56.25),
        ],
    )
    def test_eval_on_the_device(self, lanewise, tmp_path, form, k, one, expected):
        np.save(tmp_path / "a.npy", np.full((16, k), one))
        np.save(tmp_path / "b.npy", np.full((k, 8), one))
        result = lanewise.json("eval", form, "--a", tmp_path / "a.npy", "--b", tmp_path / "b.npy", "--device")
        assert result["source"] == "gpu"
        assert np.array_equal(result["d"], np.full((16, 8), expected))

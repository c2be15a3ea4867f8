"""`lanewise tiles` and `lanewise tune`."""

import json
from pathlib import Path

import pytest
from conftest import Lanewise


def test_a_small_thread_tile_is_legal_and_its_cost_is_shown(lanewise: Lanewise) -> None:
    arguments = "tiles --dtype f32 --block 128x128x8 --thread 4x4x4 --arch sm_80 --compile"
    result = lanewise.json(*arguments.split())
    kernel = result["kernel"]
    assert (result["legal"], result["violations"]) == (True, [])
    assert (kernel["threads"], kernel["most_registers"], kernel["shared_reuse"]) == (1024, 64, 2)
    assert kernel["registers"] <= 64
    assert kernel["occupancy"]["blocks_per_sm"] == 1


@pytest.mark.parametrize(
    ("fixed", "tile", "named"),
    [
        ("--dtype f32", "--block 128x128x8 --thread 2x2x4", "4096 threads"),
        ("--dtype f32", "--block 64x64x8 --thread 4x4x4 --copy-bytes 16", "2048 bytes over 256 threads"),
        ("--dtype f32", "--block 128x128x8 --thread 0x4x4", "must divide"),
        ("--arch sm_80", "--block 128x256x64 --stages 4", "sm_80 allows 166912"),
        ("--arch sm_80", "--block 128x128x64 --cluster 2x1", "needs wgmma"),
        ("--dtype f16", "--block 256x256x64", "registers"),
    ],
)
def test_an_illegal_tile_gets_one_sentence_and_legal_choices(
    lanewise: Lanewise, fixed: str, tile: str, named: str
) -> None:
    process = lanewise("tiles", *fixed.split(), *tile.split(), "--json")
    result = json.loads(process.stdout)
    assert (process.returncode, result["legal"]) == (1, False)
    (violation,) = result["violations"]
    assert named in violation["message"]
    assert result["suggestions"]
    for suggestion in result["suggestions"]:
        assert lanewise.json("tiles", *fixed.split(), *suggestion["flags"].split())["legal"]


@pytest.mark.parametrize("arguments", ["tiles --block 8x8", "tiles --stages 2 --stages 3", "tune --m 8"])
def test_bad_input_exits_2(lanewise: Lanewise, arguments: str) -> None:
    assert lanewise(*arguments.split()).returncode == 2


def test_tune_without_a_gpu_exits_3(lanewise: Lanewise) -> None:
    assert lanewise("tune", env={"CUDA_VISIBLE_DEVICES": ""}).returncode == 3


@pytest.mark.usefixtures("gpu")
def test_tune_resumes_and_dispatch_uses_its_winner(lanewise: Lanewise, tmp_path: Path) -> None:
    shape = ["--m", "200", "--n", "304", "--k", "4000"]
    env = {"LANEWISE_CACHE_DIR": str(tmp_path)}
    lanewise.json("tune", *shape, "--limit", "2", env=env)
    (tuning,) = lanewise.json("tune", *shape, "--limit", "4", env=env)["tunings"]
    assert (tuning["resumed"], len(tuning["trials"])) == (2, 4)
    (winner,) = (trial for trial in tuning["trials"] if trial["flags"] == tuning["winner"])
    assert lanewise.json("gemm", *shape, "--verify-only", env=env)["results"][0]["kernel"] == winner["kernel"]


def test_an_open_store_gives_way_where_shared_memory_is_short(lanewise):
    tile = ("tiles", "--dtype", "bf16", "--block", "128x256x64", "--arch", "sm_86")
    assert lanewise.json(*tile)["legal"]
    assert not lanewise.json(*tile, "--store", "staged", status=1)["legal"]


def test_a_shape_gets_the_kernel_that_dispatch_would_choose(lanewise: Lanewise) -> None:
    deep = lanewise.json("tiles", "--shape", "256x256x65536")
    assert "--partition split_k --splits" in deep["kernel"]["flags"]
    assert deep["suggestions"]
    small_gpu = lanewise.json("tiles", "--shape", "4096x4096x4096", "--arch", "sm_80", "--sms", "108")
    assert small_gpu["kernel"]["pipeline"] == "mma"
    batched = lanewise.json("tiles", "--shape", "256x256x65536", "--batches", "64")
    assert "split_k" not in batched["kernel"]["flags"]


def test_a_shape_with_an_illegal_tile_gets_the_nearest_legal_ones(lanewise):
    advice = lanewise.json("tiles", "--shape", "512x512x512", "--block", "128x100x64", status=1)
    assert advice["violations"]
    assert advice["suggestions"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--warp", "4x2x1"], "--warp 32x64x64"),
        (["--warp", "64x64x32"], "a rule of lanewise's GEMM"),
        (["--stages", "16"], "a limit of the hardware"),
    ],
)
def test_a_refusal_says_whose_rule_it_is(lanewise, options, words):
    process = lanewise("tiles", "--dtype", "f16", "--arch", "sm_80", "--block", "128x128x64", *options)
    assert (process.returncode, words in process.stdout) == (1, True)

"""What every command does alike: --version, --help, colour and progress."""

import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import pytest

RECORDING = Path(__file__).parents[2] / "recordings" / "h100-quick.lwrec"
VALIDATE = ["validate", "m16n8k16.row.col.f32.bf16", "--replay", RECORDING]
COLOURFUL = [["doctor"], ["layout", "m16n8k16.bf16"], VALIDATE]
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@pytest.fixture(scope="module")
def commands(lanewise):
    listing = lanewise("--help").stdout.lower().split("subcommands:")[1].split("examples:")[0]
    names = re.findall(r"^  (\w+) ", listing, re.MULTILINE)
    assert {"doctor", "validate", "gemm"} <= set(names)
    return names


def on_terminal(lanewise, tmp_path, arguments, **env):
    """What stdout shows. It is read in another process, since a terminal holds little."""
    outer, inner = pty.openpty()
    with (tmp_path / "screen").open("wb") as screen:
        reader = subprocess.Popen(["cat"], stdin=outer, stdout=screen, stderr=subprocess.DEVNULL)
        lanewise(*arguments, env={"TERM": "xterm", "NO_COLOR": "", **env}, capture_output=False, stdout=inner)
        os.close(inner)
        reader.wait()
    os.close(outer)
    return (tmp_path / "screen").read_text()


def test_the_version_is_the_projects(lanewise, root):
    version = re.search(r"project\(lanewise VERSION (\S+)", (root / "CMakeLists.txt").read_text())[1]
    assert lanewise("--version").stdout == f"lanewise {version}\n"


def test_every_help_has_examples_whose_flags_exist(lanewise, commands):
    assert "Examples:" in lanewise("--help").stdout
    for name in commands:
        process = lanewise(name, "--help")
        usage, _, examples = process.stdout.partition("Examples:")
        assert process.returncode == 0
        assert f"lanewise {name}" in examples, name
        own = [line for line in examples.splitlines() if line.strip().startswith(f"lanewise {name}")]
        flags = {word.split("=")[0] for line in own for word in shlex.split(line) if word.startswith("--")}
        assert {flag for flag in flags if flag not in usage and not flag.startswith("--benchmark_")} == set(), name


def test_an_unknown_command_gets_the_known_ones(lanewise):
    process = lanewise("valdate", "--level", "full")
    assert process.returncode == 2
    assert re.search("'valdate' is not a command.*validate", process.stderr)


@pytest.mark.parametrize("arguments", COLOURFUL, ids=lambda arguments: arguments[0])
def test_colour_is_for_terminals_without_no_color(lanewise, tmp_path, arguments):
    assert COLOUR.search(on_terminal(lanewise, tmp_path, arguments))
    for env in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        plain = on_terminal(lanewise, tmp_path, arguments, **env)
        assert plain
        assert not COLOUR.search(plain)


@pytest.mark.parametrize("arguments", COLOURFUL, ids=lambda arguments: arguments[0])
def test_a_pipe_gets_neither_colour_nor_progress(lanewise, arguments):
    process = lanewise(*arguments, env={"TERM": "xterm"})
    assert process.stdout
    assert "\x1b" not in process.stdout + process.stderr
    assert not re.search(r"\[\d+/\d+\]", process.stderr)


def test_a_closed_pipe_ends_it_silently(lanewise):
    reader, writer = os.pipe()
    os.close(reader)
    process = lanewise("list", capture_output=False, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert process.stderr == ""

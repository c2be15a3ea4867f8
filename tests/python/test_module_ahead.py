"""Compiling ahead. The helpers are real, and so is NVRTC, but most sources are tiny and the GPU is imagined."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from lanewise import _ahead, _core

DEVICE = _core.imagined_device(90, 132)


def linear(m, a_strides=(4096, 1)):
    a, b, d = ((m, 4096), a_strides), ((4096, 4096), (1, 4096)), ((m, 4096), (4096, 1))
    return _core.make_problem(a, b, None, d, "bf16", "bf16", 16, False, False, "none", "", "", False, False, False)


class Tiny:
    """A source that compiles at once. It counts as cached once the cache holds its kernel's name."""

    def __init__(self, number, body=""):
        self.name = f"tiny_{number}_kernel"
        self.text = f'extern "C" __global__ void {self.name}() {{{body}}}'

    def words(self):
        return ["tiny.cu", "90", self.text]

    def is_cached(self):
        entries = Path(os.environ["LANEWISE_CACHE_DIR"]).glob("kernels/" + "?" * 32)
        return any(self.name.encode() in entry.read_bytes() for entry in entries)


@pytest.fixture
def helpers(monkeypatch, tmp_path):
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(_ahead, "_threads_per_core", lambda: 2)
    helpers = _ahead.Helpers(cores=4)
    yield helpers
    helpers.stop()


def finish(helpers):
    if thread := helpers.thread:
        thread.join(300)
    assert helpers.thread is None


def offer(monkeypatch, sources):
    monkeypatch.setattr(_core, "sources_for_other_m", lambda device, problem: sources)
    return sources


def test_a_helper_fills_the_entry_that_the_caller_will_look_for(helpers):
    sources = _core.sources_for_other_m(DEVICE, linear(4096))
    assert len({source.words()[2] for source in sources}) == len(sources) > 4
    assert not sources[0].is_cached()
    helpers.before_loading(DEVICE, linear(4096), Tiny(0))
    finish(helpers)
    assert [source.is_cached() for source in sources[:2]] == [True, False]


def test_the_rows_of_a_transposed_a_are_not_guessed():
    assert _core.sources_for_other_m(DEVICE, linear(64, a_strides=(1, 64))) == []


def test_a_second_kernel_starts_all_the_others(helpers, monkeypatch):
    sources = offer(monkeypatch, [Tiny(number) for number in range(6)])
    helpers.before_loading(DEVICE, linear(1), Tiny("first"))
    finish(helpers)
    assert [source.is_cached() for source in sources] == [True] + [False] * 5
    helpers.before_loading(DEVICE, linear(100), sources[3])
    finish(helpers)
    assert [source for source in sources if not source.is_cached()] == [sources[3]]  # The caller compiles that one.


def test_so_does_a_second_kernel_that_was_guessed(helpers, monkeypatch):
    sources = offer(monkeypatch, [Tiny(number) for number in range(3)])
    helpers.before_loading(DEVICE, linear(1), Tiny("first"))
    finish(helpers)
    assert [source.is_cached() for source in sources] == [True, False, False]
    helpers.before_loading(DEVICE, linear(100), sources[0])
    finish(helpers)
    assert all(source.is_cached() for source in sources)


def test_nothing_starts_on_two_cores_with_a_warm_cache_or_with_none(helpers, monkeypatch):
    small = _ahead.Helpers(cores=2)
    small.before_loading(DEVICE, linear(1), Tiny(0))
    _core.compile_words(Tiny(0).words())
    helpers.before_loading(DEVICE, linear(1), Tiny(0))
    helpers.before_loading(DEVICE, linear(50), Tiny(0))
    monkeypatch.setenv("LANEWISE_CACHE_DIR", "")
    helpers.before_loading(DEVICE, linear(100), Tiny(1))
    assert (small.thread, helpers.thread) == (None, None)


def test_a_failed_helper_ends_the_guessing(helpers, monkeypatch):
    offer(monkeypatch, [Tiny(0, "not C++")])
    helpers.before_loading(DEVICE, linear(1), Tiny("first"))
    finish(helpers)
    helpers.before_loading(DEVICE, linear(100), Tiny("second"))
    assert helpers.thread is None


def test_the_caller_does_not_wait_for_a_starved_helper(helpers):
    words = tuple(Tiny(0).words())
    pid = _ahead._spawn(words)
    os.kill(pid, signal.SIGSTOP)
    helpers.running[words] = pid, Tiny(0)
    helpers._wait_for(words)
    helpers.stop()
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL


def test_a_fork_and_an_exit_while_helpers_run_are_clean(tmp_path):
    script = """if True:
        import os, sys, time
        from test_module_ahead import DEVICE, Tiny, _ahead, _core, linear
        _core.usable_cores = lambda: 4
        _ahead.before_loading(DEVICE, linear(1), Tiny(0))
        while not (pids := [pid for pid, _ in list(_ahead.helpers().running.values())]):
            time.sleep(0.001)
        if os.fork() == 0:
            sys.exit(len(_ahead.helpers().running))
        print(os.wait4(-os.getpgrp(), 0)[1], *pids)"""
    environment = {**os.environ, "LANEWISE_CACHE_DIR": str(tmp_path)}
    command = [
        sys.executable,
        "-W",
        "ignore",
        "-c",
        f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{script}",
    ]
    status, *pids = subprocess.check_output(command, env=environment, text=True, timeout=300).split()
    assert (status, [pid for pid in pids if Path("/proc", pid).exists()]) == ("0", [])

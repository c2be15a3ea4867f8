"""Compiles into the cache, on spare cores, the kernels that other row counts will need against the same weight.

This only ever fills the cache, so it cannot change which kernel runs. The work is done by helper processes, because
NVRTC parses under one lock in each process: threads would queue there, and hold up the caller's own compile.
"""

import atexit
import contextlib
import functools
import os
import signal
import sys
import threading
import time
from pathlib import Path

from . import _core

Words = tuple[str, ...]

FEWEST_CORES = 4
MOST_HELPERS = 16
POLL_SECONDS = 0.005
# A helper that gets less than this share of a core for this long is slower than starting again without it.
STARVED_SHARE = 0.25
STARVED_SECONDS = 0.15

# It imports the extension alone, since the package would bring numpy.
_HELPER = "import sys; sys.path.append(sys.argv[1]); import _core; _core.compile_words(sys.argv[2:])"


class Helpers:
    def __init__(self, cores: int) -> None:
        # In an embedded or frozen interpreter, sys.executable is some other program.
        is_python = Path(sys.executable or "").name.startswith("python")
        # The caller mostly waits for a helper, and outranks them when it does not, so they may have its core too.
        self.room = min(cores, MOST_HELPERS) if cores >= FEWEST_CORES and is_python else 0
        # The helpers that can run beside the caller's compile without sharing its physical core.
        self.head_start = min(self.room, max(cores // _threads_per_core() - 1, 0))
        self.lock = threading.Lock()
        self.thread: threading.Thread | None = None
        self.met_cold = False  # Whether any kernel was missing from the cache.
        self.surveyed: dict[str, bool] = {}  # For each problem, m aside, that has loaded a kernel.
        self.surveys: list[tuple[_core.Device, _core.Problem, int | None]] = []
        self.waiting: dict[Words, _core.Source] = {}
        self.running: dict[Words, tuple[int, _core.Source]] = {}
        self.claimed: set[Words] = set()

    def before_loading(self, device: _core.Device, problem: _core.Problem, source: _core.Source) -> None:
        """Returns once `source` is in the cache, or is best compiled by the caller."""
        if not self.room or not _core.has_cache():
            return
        words, family, is_cold = tuple(source.words()), str(problem.without_m()), not source.is_cached()
        with self.lock:
            self.claimed.add(words)
            self.waiting.pop(words, None)
            self.met_cold |= is_cold
            # A second kernel shows that m varies. Until then, a process guesses so only once, and for one round.
            if self.met_cold and self.surveyed.get(family) is False:
                self.surveyed[family] = True
                self._survey(device, problem, None)
            elif is_cold and self.head_start:
                self._survey(device, problem, self.head_start)
                self.head_start = 0
            self.surveyed.setdefault(family, False)
        self._wait_for(words)

    def stop(self) -> None:
        with self.lock:
            self._give_up()
            thread = self.thread
        if thread:
            thread.join()

    def _survey(self, device: _core.Device, problem: _core.Problem, count: int | None) -> None:
        if not self.room:
            return
        self.surveys.append((device, problem, count))
        if self.thread is None:
            thread = threading.Thread(target=self._work, name="lanewise compiles ahead", daemon=True)
            with contextlib.suppress(RuntimeError):  # No thread can be had, as during exit.
                thread.start()
                self.thread = thread

    def _wait_for(self, words: Words) -> None:
        """Helpers have the lowest priority, so on a busy machine one may never finish."""
        helper = self.running.get(words)
        if helper is None:
            return
        since, used = time.monotonic(), _cpu_seconds(helper[0])
        while words in self.running:
            time.sleep(POLL_SECONDS)
            if (waited := time.monotonic() - since) >= STARVED_SECONDS:
                since, before, used = time.monotonic(), used, _cpu_seconds(helper[0])
                if used - before < STARVED_SHARE * waited:
                    return

    def _work(self) -> None:
        while True:
            try:
                self._reap()
                self._queue_surveyed()
                self._start_waiting()
            except (OSError, RuntimeError, ValueError):
                # The caller's own compile will report whatever matters.
                with self.lock:
                    self._give_up()
            with self.lock:
                if not (self.surveys or self.waiting or self.running):
                    self.thread = None
                    return
            time.sleep(POLL_SECONDS)

    def _queue_surveyed(self) -> None:
        with self.lock:
            if not self.surveys:
                return
            device, problem, count = self.surveys.pop(0)
        sources = _core.sources_for_other_m(device, problem)[:count]
        with self.lock:
            if self.room:
                self.waiting |= {tuple(source.words()): source for source in sources}

    def _start_waiting(self) -> None:
        while len(self.running) < self.room:
            with self.lock:
                if not self.waiting:
                    return
                words = next(iter(self.waiting))
                source = self.waiting.pop(words)
            if words in self.running or source.is_cached():
                continue
            with self.lock:
                if self.room and words not in self.claimed:
                    self.running[words] = _spawn(words), source

    def _reap(self) -> None:
        for words, (pid, source) in list(self.running.items()):
            with self.lock:
                if not _has_ended(pid):
                    continue
                del self.running[words]
            if self.room and not source.is_cached():
                raise RuntimeError("Helpers cannot fill this process's cache.")

    def _give_up(self) -> None:
        self.room = 0
        self.surveys.clear()
        self.waiting.clear()
        for pid, _ in self.running.values():
            if not _has_ended(pid):
                os.kill(pid, signal.SIGKILL)


def _spawn(words: Words) -> int:
    """Unlike subprocess, this opens no pipe that a fork in another thread could inherit and hold open."""
    pid = os.posix_spawn(
        sys.executable,
        [sys.executable, "-I", "-S", "-c", _HELPER, str(Path(_core.__file__).parent), *words],
        {**os.environ, "LANEWISE_CUDA_LIBRARY_DIR": str(Path(_core.compiler_path()).parent)},
        file_actions=[(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)],
        setpgroup=0,  # Ctrl-C is for the caller.
    )
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, 19)
    return pid


def _has_ended(pid: int) -> bool:
    try:
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    except ChildProcessError:  # It was reaped before, or this program ignores SIGCHLD.
        return True


def _cpu_seconds(pid: int) -> float:
    try:
        user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    except (OSError, ValueError):
        return 0.0
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _threads_per_core() -> int:
    with contextlib.suppress(OSError):
        if Path("/sys/devices/system/cpu/smt/active").read_text().strip() == "1":
            return 2
    return 1


@functools.cache
def helpers() -> Helpers:
    return Helpers(_core.usable_cores())


def before_loading(device: _core.Device, problem: _core.Problem, source: _core.Source) -> None:
    helpers().before_loading(device, problem, source)


# Python aborts if a thread comes back from C++ while the interpreter shuts down, so the thread must end before that.
atexit.register(lambda: helpers().stop())
# A forked child has neither the thread nor the helpers, and the lock may be held.
os.register_at_fork(after_in_child=helpers.cache_clear)

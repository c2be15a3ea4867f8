"""A Triton driver whose GPU is the emulator."""

import contextlib
import functools
import json
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import _allocation
from triton.runtime.cache import get_cache_manager
from triton.runtime.errors import OutOfResources, PTXASError

from . import _core
from ._core import BadInput, Unavailable
from ._emulate import Emulation, KernelFault
from ._triton_arguments import Arguments, as_tensor

WARP_LANES = 32
REGISTERS = 65536
MOST_THREADS = 1024
# Triton's own autotuner passes over a configuration that raises one of these.
UNFIT = (OutOfResources, CompileTimeAssertionFailure, PTXASError)


@functools.cache
def _resources(cubin: bytes) -> tuple[int, int]:
    """A thread's registers, and the words that it spills."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)
    registers, stack = re.findall(r"REG:(\d+) STACK:(\d+)", usage)[0]
    return int(registers), int(stack) // 4


class _Launcher:
    """Triton keeps one with each compiled kernel, beyond the end of an emulation."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self.source = source
        self.metadata = metadata

    def __call__(self, x: int, y: int, z: int, *rest: Any) -> None:
        __tracebackhide__ = True
        driver = triton.runtime.driver._active
        if not isinstance(driver, _Driver) or driver.get_current_target() != self.metadata.target:
            raise BadInput(f"{self.metadata.name} was compiled inside lanewise.emulate, so launch it there too.")
        # The first six are the stream, the function, and Triton's metadata and hooks.
        if x * y * z > 0:
            driver.launch(self.source, self.metadata, (x, y, z), rest[6:])


class _Driver:
    launcher_cls = _Launcher

    def __init__(self, emulation: Emulation) -> None:
        self.emulation = emulation
        self.gpu = emulation.gpu
        self.utils = self
        self.modules: dict[str, _core.EmulatedModule] = {}
        self.is_trial = False
        self.lock = threading.Lock()

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", self.gpu.sm, WARP_LANES)

    def get_current_device(self) -> str:
        """Triton keys its compiled kernels by this, so it differs from any real GPU's."""
        return f"emulated sm_{self.gpu.sm}"

    def set_current_device(self, device: object) -> None:
        pass

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return divmod(self.gpu.sm, 10)

    def get_active_torch_device(self) -> Any:
        return sys.modules["torch"].device("cpu")

    def get_device_interface(self) -> Any:
        raise Unavailable("The emulator times nothing, so run benchmarks outside lanewise.emulate, on a GPU.")

    get_benchmarker = get_empty_cache_for_benchmark = get_device_interface

    def get_device_properties(self, device: object = None) -> dict[str, int]:
        return {
            "max_shared_mem": self.gpu.shared_bytes,
            "max_num_regs": REGISTERS,
            "multiprocessor_count": self.gpu.sm_count,
            "warpSize": WARP_LANES,
        }

    def load_binary(self, name: str, cubin: bytes, shared: int, device: object) -> tuple[None, None, int, int, int]:
        """There is no handle, which Triton would later give to whatever driver was then active."""
        return None, None, *_resources(cubin), MOST_THREADS

    def module_of(self, source: Any, metadata: Any) -> _core.EmulatedModule:
        if metadata.hash not in self.modules:
            path = get_cache_manager(metadata.hash).get_file(f"{source.name[:150]}.ptx")
            if path is None:
                raise Unavailable(f"Triton kept no PTX for {metadata.name}, so unset TRITON_STORE_BINARY_ONLY.")
            ptx = Path(path).read_text()
            # The cache may have compiled the same kernel from a copy of its file.
            files = re.findall(r'^\s*\.file\s+1\s+"(.*)"', ptx, re.MULTILINE)
            first = files[0].encode().decode("unicode_escape").encode("latin-1").decode() if files else ""
            self.modules[metadata.hash] = self.gpu.load(ptx, first)
        return self.modules[metadata.hash]

    def launch(self, source: Any, metadata: Any, grid: tuple[int, int, int], values: tuple[Any, ...]) -> None:
        __tracebackhide__ = True
        cluster = tuple(getattr(metadata, "cluster_dims", (metadata.num_ctas, 1, 1)))
        blocks = tuple(programs * each for programs, each in zip(grid, cluster, strict=True))
        scratch_bytes = metadata.global_scratch_size * blocks[0] * blocks[1] * blocks[2]
        allocate = _allocation._allocator.get()
        scratch = allocate(scratch_bytes, metadata.global_scratch_align, 0) if scratch_bytes else None
        arguments = Arguments(getattr(metadata, "tensordesc_meta", None))
        for (name, kind), value in zip(source.signature.items(), values, strict=True):
            arguments.add(str(name), kind, value)
        arguments.add("Triton's scratch memory", "*i8", as_tensor(scratch))
        arguments.add("the profiler's scratch memory", "*i8", None)
        file = source.fn.fn.__code__.co_filename if hasattr(source, "fn") else source.name
        sizes = (blocks, (metadata.num_warps * WARP_LANES, 1, 1), cluster)
        with self.lock, arguments.placed_on(self.gpu) as parameters:
            module = self.module_of(source, metadata)
            result, text = self.gpu.launch(
                module, metadata.name, file, sizes, metadata.shared, parameters, self.is_trial
            )
        report = json.loads(result)
        self.emulation.launches.append(report)
        if any(finding["severity"] == "error" for finding in report["findings"]):
            raise KernelFault(text.rstrip(), report["findings"])
        if not report["finished"]:
            raise Unavailable(text.rstrip())
        if not self.is_trial:
            print(report["output"], end="")

    def run_tuned(self, run: Callable[..., Any], tuner: Any, *args: Any, **options: Any) -> Any:
        """Nothing is timed, so the first configuration that fits wins. It goes last, after any trials."""
        __tracebackhide__ = True
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        configs = list(tuner.prune_configs(options)) if len(tuner.configs) > 1 else tuner.configs

        def attempt(config: Any, is_trial: bool) -> Any:
            __tracebackhide__ = True
            with mock.patch.object(tuner, "configs", [config]), mock.patch.object(self, "is_trial", is_trial):
                try:
                    return run(tuner, *args, **options)
                except KernelFault as fault:
                    raise KernelFault(f"{fault}\n  The configuration was {config}.", fault.findings) from None

        for config in configs[1:] if self.emulation.every_config else []:
            with contextlib.suppress(*UNFIT):
                attempt(config, True)
        for config in configs[:-1]:
            with contextlib.suppress(*UNFIT):
                return attempt(config, False)
        return attempt(configs[-1], False)


@contextlib.contextmanager
def emulated_driver(emulation: Emulation) -> Iterator[None]:
    driver = _Driver(emulation)
    jit, tuner = triton.runtime.JITFunction, triton.runtime.Autotuner
    run_jit = jit.run
    # An emulation inside another takes the place of the outer one.
    run_tuner = getattr(tuner.run, "__wrapped__", tuner.run)

    def run_on_arrays(kernel: Any, *args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return run_jit(kernel, *map(as_tensor, args), **{name: as_tensor(value) for name, value in options.items()})

    @functools.wraps(run_tuner)
    def run_untimed(*args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return driver.run_tuned(run_tuner, *args, **options)

    with (
        mock.patch.object(triton.runtime.driver, "_active", driver),
        mock.patch.object(jit, "run", run_on_arrays),
        mock.patch.object(tuner, "run", run_untimed),
    ):
        yield

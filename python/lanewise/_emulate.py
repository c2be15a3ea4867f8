"""lanewise.emulate: Triton kernels on an emulated GPU."""

import contextlib
import importlib.util
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import _core
from ._core import BadInput, Unavailable

OLDEST_TRITON = (3, 5)


class KernelFault(RuntimeError):  # noqa: N818
    """A launch had an error. The text is its report, and `findings` is the list that `check --json` gives."""

    def __init__(self, report: str, findings: list[dict[str, Any]]) -> None:
        super().__init__(report, findings)
        self.findings = findings

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass
class Emulation:
    """`launches` has the report of each launch so far, as `check --json` gives it."""

    gpu: _core.EmulatedGpu = field(repr=False)
    every_config: bool
    launches: list[dict[str, Any]] = field(default_factory=list)


@contextlib.contextmanager
def emulate(arch: str, *, every_config: bool = False, sms: int | None = None) -> Iterator[Emulation]:
    """Inside, Triton kernels compile for `arch`, and run in the emulator on CPU tensors or NumPy arrays.

    A launch with an error raises KernelFault. An autotuned kernel runs its first configuration that fits, and with
    `every_config` the others are checked too. `sms` is by default that of the architecture's best-known GPU.
    """
    if sms is not None and not 1 <= sms <= 1024:
        raise BadInput(f"sms must be from 1 to 1024, not {sms}.")
    emulation = Emulation(_core.EmulatedGpu(str(arch), sms or 0), every_config)
    _require_triton()
    from ._triton import emulated_driver

    with contextlib.ExitStack() as stack:
        if importlib.util.find_spec("torch") is not None:
            from ._torch_on_host import cuda_on_host

            stack.enter_context(cuda_on_host(emulation.gpu))
        stack.enter_context(emulated_driver(emulation))
        yield emulation


def _require_triton() -> None:
    needed = "lanewise.emulate needs Triton {}.{} or later".format(*OLDEST_TRITON)
    if importlib.util.find_spec("triton") is None:
        raise Unavailable(f"{needed}: pip install triton.")
    version = importlib.import_module("triton").__version__
    if tuple(map(int, version.split(".")[:2])) < OLDEST_TRITON:
        raise Unavailable(f"{needed}, and this is {version}: pip install --upgrade triton.")
    if importlib.import_module("triton.knobs").runtime.interpret:
        raise BadInput("Triton's interpreter compiles no kernel for the emulator to run, so unset TRITON_INTERPRET.")

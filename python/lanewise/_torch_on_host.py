"""Lets PyTorch code that asks for "cuda" run on the CPU, and tells it about the emulated GPU."""

import contextlib
import types
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch  # type: ignore[import-not-found]

from . import _core


def _on_host(device: Any) -> Any:
    is_cuda = isinstance(device, (str, torch.device)) and str(device).startswith("cuda")
    return "cpu" if is_cuda or type(device) is int else device


class _HostMode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Callable[..., Any], kinds: object, args: tuple[Any, ...] = (), options: Any = None
    ) -> Any:
        options = {name: _on_host(value) if name == "device" else value for name, value in (options or {}).items()}
        if function is torch.Tensor.cuda:
            return args[0].clone()
        if function == torch.Tensor.is_cuda.__get__:
            return True
        if function is torch.device and args and _on_host(args[0]) == "cpu":
            return function("cpu")
        if function is torch.Tensor.to and len(args) > 1:
            args = (args[0], _on_host(args[1]), *args[2:])
        return function(*args, **options)


@contextlib.contextmanager
def cuda_on_host(gpu: _core.EmulatedGpu) -> Iterator[None]:
    major, minor = divmod(gpu.sm, 10)
    properties = types.SimpleNamespace(
        name=f"lanewise's emulator, as sm_{gpu.sm}",
        major=major,
        minor=minor,
        multi_processor_count=gpu.sm_count,
        max_threads_per_multi_processor=gpu.threads_per_sm,
        shared_memory_per_block_optin=gpu.shared_bytes,
        warp_size=32,
    )
    answers = {
        "is_available": True,
        "is_bf16_supported": gpu.sm >= 80,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_device_name": properties.name,
        "get_device_properties": properties,
        "set_device": None,
        "synchronize": None,
    }
    backward = torch.autograd.function.BackwardCFunction
    apply = backward.apply

    def apply_on_host(*args: Any) -> Any:
        """PyTorch sets a mode aside while it handles a call, and so throughout `backward`."""
        with _HostMode():
            return apply(*args)

    with contextlib.ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(mock.patch.object(torch.cuda, name, return_value=answer))
        stack.enter_context(mock.patch.object(torch.cuda, "device", contextlib.nullcontext))
        stack.enter_context(mock.patch.object(backward, "apply", apply_on_host))
        stack.enter_context(_HostMode())
        yield

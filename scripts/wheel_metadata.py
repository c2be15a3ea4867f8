"""A wheel's dependencies, for pyproject.toml. NVIDIA's are of the CUDA that the build will use."""

from dependencies import chosen_toolkit
from requirements import DISASSEMBLER, MODULES, OLDEST_COMPILER, OLDEST_CUDA, dotted, runtime_constant, wheels_in


def nvidia_wheels(major: int) -> list[str]:
    style = "suffixed" if major <= int(runtime_constant("last_suffixed_cuda")) else "plain"
    pattern = runtime_constant(f"{style}_wheel")
    oldest = {"nvrtc": OLDEST_COMPILER} | dict.fromkeys(wheels_in(f"{style}_header_wheels"), OLDEST_CUDA)
    return [pattern.format(part=runtime_constant(part), major=major, oldest=dotted(v)) for part, v in oldest.items()]


def dynamic_metadata(settings: object, project: object) -> dict[str, list[str]]:
    _, (major, _) = chosen_toolkit()
    return {"dependencies": [*MODULES["run"], *nvidia_wheels(major), DISASSEMBLER]}


def dynamic_wheel(settings: object) -> dict[str, bool]:
    return {"dependencies": True}

"""A wheel's dependencies, for pyproject.toml. NVIDIA's are of the CUDA that the build will use."""

from dependencies import cuda_to_build_with
from requirements import DISASSEMBLER, MODULES, OLDEST_CUDA, dotted, runtime_constant


def nvidia_wheels(major: int) -> list[str]:
    suffixed = major <= int(runtime_constant("last_suffixed_cuda"))
    parts = map(runtime_constant, ["nvrtc", "runtime", "cccl", "nvcc" if suffixed else "crt"])
    return [
        f"nvidia-{part}-cu{major}>={dotted(OLDEST_CUDA)}" if suffixed else f"nvidia-{part}=={major}.*" for part in parts
    ]


def dynamic_metadata(settings: object, project: object) -> dict[str, list[str]]:
    major, _ = cuda_to_build_with()
    return {"dependencies": [*MODULES["run"], *nvidia_wheels(major), DISASSEMBLER]}


def dynamic_wheel(settings: object) -> dict[str, bool]:
    return {"dependencies": True}

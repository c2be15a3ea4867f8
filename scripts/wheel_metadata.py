"""A wheel's dependencies, for pyproject.toml. NVIDIA's are of the CUDA that the build will use."""

from dependencies import cuda_to_build_with
from requirements import DISASSEMBLER, MODULES, OLDEST_CUDA, dotted, runtime_constant


def nvidia_wheels(major: int) -> list[str]:
    oldest = major == OLDEST_CUDA[0]
    parts = map(runtime_constant, ["nvrtc", "runtime", "cccl", "nvcc" if oldest else "crt"])
    return [
        f"nvidia-{part}-cu{major}>={dotted(OLDEST_CUDA)}" if oldest else f"nvidia-{part}=={major}.*" for part in parts
    ]


def dynamic_metadata(settings: object, project: object) -> dict[str, list[str]]:
    major, _ = cuda_to_build_with()
    return {"dependencies": [*MODULES["run"], *nvidia_wheels(major), DISASSEMBLER]}


def dynamic_wheel(settings: object) -> dict[str, bool]:
    return {"dependencies": True}

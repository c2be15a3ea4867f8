"""What pip is told that lanewise needs, which pyproject.toml cannot read from elsewhere."""

import importlib
import re

import pytest


@pytest.fixture
def script(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "scripts")
    return importlib.import_module


def test_pip_and_the_program_want_the_same_python(root, script):
    (wanted,) = re.findall(r'requires-python = ">=(.+)"', (root / "pyproject.toml").read_text())
    assert wanted == script("requirements").runtime_constant("oldest_python")


def test_wheels_have_the_names_that_nvidia_gives_them(script):
    wheels = script("wheel_metadata").nvidia_wheels
    assert {"nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvcc-cu12"} <= {name.split(">=")[0] for name in wheels(12)}
    assert {"nvidia-cuda-nvrtc==13.*", "nvidia-cuda-crt==13.*"} <= set(wheels(13))

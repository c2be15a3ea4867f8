"""What pip is told that lanewise needs, which pyproject.toml cannot read from elsewhere."""

import importlib
import re
import sys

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


@pytest.mark.parametrize(("driver", "wanted"), [((12, 4), ">=12.8,<12.9"), ((13, 1), ">=12.8,<13.2")])
def test_an_older_driver_still_gets_a_compiler_that_works(script, monkeypatch, tmp_path, driver, wanted):
    dependencies = script("dependencies")
    monkeypatch.setattr(dependencies, "STAMP", tmp_path / "version.txt")
    monkeypatch.setattr(dependencies, "toolkit_version", lambda _: (12, 6))
    monkeypatch.setattr(dependencies, "driver_cuda_version", lambda: driver)
    monkeypatch.setattr(dependencies, "install_nvidia_wheels", lambda packages: sys.exit(packages[0]))
    with pytest.raises(SystemExit, match=re.escape(wanted)):
        dependencies.fetch_toolkit()
    assert "nvidia-cuda-nvrtc-cu12>=12.8" in script("wheel_metadata").nvidia_wheels(12)

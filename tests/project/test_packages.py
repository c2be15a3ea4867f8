"""The ways to install that each need a build of their own, and the network. `make test-packages` runs them."""

import json
import os
import shutil
import sys

import pytest
from routes import ROOT, build_consumer, check_gemm_consumers, check_program, make_repository, run

pytestmark = pytest.mark.skipif(not os.environ.get("LANEWISE_TEST_PACKAGES"), reason="`make test-packages` runs this")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("packages")


@pytest.fixture(scope="module")
def env(scratch):
    """So that ccache serves each build from the last, all name the compiler alike and lie just inside their sources."""
    return {"CXX": os.environ.get("CXX", "c++"), "CCACHE_BASEDIR": str(scratch.parent), "TMPDIR": str(scratch)}


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    return make_repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="module")
def packages(git_url, scratch, env):
    """The tarball, the .deb and an installation, from a checkout that is then deleted."""
    checkout = scratch / "checkout"
    run("git", "clone", git_url, checkout)
    run("make", "package", "install", f"PREFIX={scratch / 'installed'}", cwd=checkout, env=env)
    for package in (checkout / "build").glob("lanewise[-_][0-9]*"):
        shutil.move(package, scratch)
    shutil.rmtree(checkout)
    return scratch


def test_make_install(packages, tmp_path):
    program = packages / "installed" / "bin" / "lanewise"
    check_program(program, tmp_path)
    run(program, "run", "--out", "results", cwd=tmp_path)
    assert list((tmp_path / "results").glob("*.png"))


def test_the_tarball(packages, tmp_path, has_gpu):
    run("tar", "-xf", *packages.glob("*.tar.gz"), "--strip-components=1", cwd=tmp_path)
    check_program(tmp_path / "bin" / "lanewise", tmp_path)
    build_consumer(tmp_path / "consumer", f"-DCMAKE_PREFIX_PATH={tmp_path}")
    check_gemm_consumers(tmp_path / "consumer", has_gpu)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="Debian's tools are not installed")
def test_the_deb(packages, tmp_path):
    (deb,) = packages.glob("*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ("libc6", "libstdc++6", "python3-matplotlib"))
    assert "libfmt" not in depends
    run("dpkg-deb", "--extract", deb, tmp_path)
    check_program(tmp_path / "usr" / "bin" / "lanewise", tmp_path)


def test_fetchcontent_builds_the_gemm(git_url, tmp_path, env, has_gpu):
    sources = tmp_path / "lanewise"
    folders = f"-DFETCH_OPTIONS=SOURCE_DIR;{sources};BINARY_DIR;{sources / 'build'};PATCH_COMMAND;mkdir;-p;build"
    options = ["-GUnix Makefiles", "-DCMAKE_BUILD_TYPE=Release", f"-DGIT_URL={git_url}", folders]
    build_consumer(tmp_path, *options, env=env)
    check_gemm_consumers(tmp_path, has_gpu)
    assert not (sources / "build" / "lanewise").exists()


def new_python(folder):
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin" / "python"


def check_python(python, folder):
    clean = {"LANEWISE_PYTHON": "", "PYTHONPATH": "", "PYTEST_ADDOPTS": ""}
    check_program(python.with_name("lanewise"), folder, clean)
    doctor = json.loads(run(python.with_name("lanewise"), "doctor", "--json", env=clean))
    assert str(python.parent) in doctor["parts"]["python"]["detail"]
    assert doctor["parts"]["disassembler"]["found"]
    run(python, "-m", "pytest", ROOT / "tests" / "python", cwd=folder, env=clean)


def test_pip_installs_a_wheel(git_url, tmp_path, env):
    python = new_python(tmp_path / "venv")
    run(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{git_url}", env=env)
    run(python, "-m", "pip", "install", "pytest", *tmp_path.glob("*.whl"))
    check_python(python, tmp_path)


def test_pip_installs_from_git(git_url, tmp_path, env):
    python = new_python(tmp_path / "venv")
    run(python, "-m", "pip", "install", "pytest", f"git+{git_url}", env=env)
    check_python(python, tmp_path)

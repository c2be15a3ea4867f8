"""Installing the build under test, and using lanewise from other CMake projects."""

import re
import shutil
from pathlib import Path

import pytest
from routes import (
    CONSUMER,
    PACKAGES,
    ROOT,
    WITHOUT_PACKAGES,
    build_consumer,
    check_gemm_consumers,
    check_program,
    make_repository,
    run,
)


@pytest.fixture(scope="module")
def prefix(lanewise, tmp_path_factory):
    """An installation that has since been moved."""
    build = lanewise.path.parent
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("the program under test is not in its build folder")
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved here")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    return make_repository(tmp_path_factory.mktemp("repository"))


def test_the_installed_program_does_its_jobs_from_any_folder(prefix, tmp_path):
    check_program(prefix / "bin" / "lanewise", tmp_path)


def test_an_installation_needs_only_the_systems_basic_libraries(prefix):
    basic = r"lib(c|m|z|dl|rt|pthread|stdc\+\+|gcc_s|asan|ubsan)\.so"
    for file in (prefix / "bin" / "lanewise", *prefix.glob("lib*/liblanewise.so")):
        libraries = re.findall(r"(\S+) => (.+) \(", run("ldd", file, env={"LD_LIBRARY_PATH": ""}))
        assert libraries
        assert [
            name for name, path in libraries if not re.match(basic, name) and prefix not in Path(path).parents
        ] == []
    assert [file for file in prefix.rglob("*.cmake") if str(ROOT) in file.read_text()] == []
    assert [file for file in (prefix / "include").rglob("*") if file.is_symlink()] == []


def test_find_package_gives_every_target_and_needs_no_other_package(prefix, tmp_path, has_gpu):
    (examples,) = prefix.glob("share/doc/*/examples")
    options = [f"-DEXAMPLES={examples}", f"-DWITH_NVCC={bool(shutil.which('nvcc'))}"]
    build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", *WITHOUT_PACKAGES, *options)
    check_gemm_consumers(tmp_path, has_gpu)


def test_no_header_is_installed_but_those_that_the_public_names_need(prefix):
    folder = prefix / "include" / "lanewise"
    needed = set()
    waiting = list(CONSUMER.glob("use_*"))
    while waiting:
        names = re.findall(r"^#include <lanewise/(.+)>", waiting.pop().read_text(), re.MULTILINE)
        found = {folder / name for name in names} - needed
        needed |= found
        waiting += found
    assert {file for file in (prefix / "include").rglob("*") if file.is_file()} == needed
    assert {path.name for path in folder.iterdir()} == {"ptx_atoms", "fragments", "reference", "runtime", "gemm"}


def test_the_c_library_holds_no_recording_or_plot(prefix):
    program = (prefix / "bin" / "lanewise").read_bytes()
    (library,) = (path.read_bytes() for path in prefix.glob("lib*/liblanewise.so"))
    for name in ("recordings/h100-quick.lwrec", "recordings/h100-gemm.json", *ROOT.glob("plots/*.py")):
        content = (ROOT / name).read_bytes()[:4096]
        assert content in program, name
        assert not content or content not in library, name


def test_fetched_headers_look_up_and_compile_nothing(git_url, tmp_path):
    build_consumer(tmp_path, f"-DGIT_URL={git_url}", "-DLANEWISE_HEADERS_ONLY=ON")
    assert not re.search(rf"^({'|'.join(PACKAGES)})_", (tmp_path / "CMakeCache.txt").read_text(), re.MULTILINE)
    assert list((tmp_path / "_deps" / "lanewise-build").rglob("*.o")) == []


def test_fetched_headers_work_where_the_rest_cannot_be_built(git_url, tmp_path):
    build_consumer(tmp_path, f"-DGIT_URL={git_url}", *WITHOUT_PACKAGES)


def test_a_fetched_gemm_needs_nothing_of_the_programs(git_url, tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package in ("CLI11", "benchmark", "pugixml", "GTest")]
    hidden.append("-DNVML_INCLUDE_DIR=OFF")
    # Ninja's help leaves out the targets that `all` builds.
    run("cmake", "-G", "Unix Makefiles", "-S", CONSUMER, "-B", tmp_path, f"-DGIT_URL={git_url}", *hidden)
    assert "use_gemm" in run("cmake", "--build", tmp_path, "--target", "help")


def test_the_headers_install_alone(tmp_path):
    run("cmake", "-S", ROOT, "-B", tmp_path / "build", "-DLANEWISE_HEADERS_ONLY=ON", *WITHOUT_PACKAGES)
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    build_consumer(tmp_path / "consumer", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")


def test_one_sentence_names_all_that_a_build_lacks(tmp_path):
    said = " ".join(run("cmake", "-S", ROOT, "-B", tmp_path, *WITHOUT_PACKAGES, status=1).split())
    assert re.search("CUDA Toolkit.*libfmt-dev.*libbenchmark-dev.*libpugixml-dev.*LANEWISE_FETCH=ON", said)

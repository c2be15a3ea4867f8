"""`lanewise check` on ordering between threads, and on the launch and the target that it takes from a source."""

import re
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(shutil.which("nvcc") is None, reason="these kernels need nvcc")

ORDERING = Path(__file__).parent.parent / "kernels" / "ordering.cuh"
CASES = re.findall(r"^// (-.*?): (.*)\n.*?(\w+)(?:\) \{|\(int\* data)", ORDERING.read_text(), re.MULTILINE)
BUFFERS = ["--arg", "data=s32:1x64", "--arg", "flag=s32:1x1:zero", "--arg", "out=s32:1x128:zero"]


def errors(result):
    return [finding for finding in result["findings"] if finding["severity"] == "error"]


def covered(result):
    return " ".join(result["covered"])


@pytest.mark.parametrize(("options", "verdicts", "name"), CASES, ids=[case[2] for case in CASES])
def test_each_variant_gets_its_verdict(lanewise, options, verdicts, name):
    command = ["check", ORDERING, "--quick", "--arch", "sm_90a", "--kernel", name, *options.split(), *BUFFERS]
    for variant, verdict in enumerate(verdicts.split(" | ")):
        kind, _, words = verdict.partition(" ")
        result = lanewise.json(*command, "--arg", f"s32:{variant}", status=int(kind != "ok"))
        if kind != "ok":
            first = errors(result)[0]
            assert first["kind"] == kind, (variant, first)
            assert words in first["message"], (variant, first)


def test_no_kernel_is_left_out():
    assert len(CASES) == len(re.findall(r"^(KERNEL|PAIR|extern)", ORDERING.read_text(), re.MULTILINE))


@pytest.fixture
def source(tmp_path):
    def write(text, name="kernel.cu"):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        return file

    return write


def test_the_toolkits_own_synchronisation_passes(lanewise, source):
    file = source("""#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/atomic>
#include <cuda/semaphore>
namespace cg = cooperative_groups;
__device__ cuda::binary_semaphore<cuda::thread_scope_device> lock(1);
__global__ void kernel(int* flag, int* out) {
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  const int sum = cg::reduce(tile, int(threadIdx.x), cg::plus<int>());
  if (threadIdx.x != 0) return;
  lock.acquire(); out[0] += sum; lock.release();
  cuda::atomic_ref<int, cuda::thread_scope_device> turn(*flag);
  while (turn.load(cuda::memory_order_acquire) != 2 - blockIdx.x) {}
  out[1] += sum;
  turn.fetch_add(1, cuda::memory_order_release);
}""")
    options = ["--grid", 3, "--block", 128, "--arg", "flag=s32:1x1:zero", "--arg", "out=s32:1x2:zero"]
    assert lanewise.json("check", file, "--quick", *options)["finished"]


LAUNCHES = """#define CEIL(a, b) (((a) + (b) - 1) / (b))
namespace cfg { constexpr int warps = 3; }
constexpr int up(int a, int b) { return (a + b - 1) / b; }
__global__ void other(int* p) {}
__global__ void scoped(int* p, int n) { extern __shared__ int s[]; s[threadIdx.x] = n; *p += s[threadIdx.x]; }
template <int N> __global__ void instance(int* p) { atomicAdd(p, N); }
__global__ void edge(int* p) { p[blockIdx.x == gridDim.x - 1 ? 0 : blockIdx.x] = blockIdx.x + 9000; }
__global__ void unsized(int* p) { extern __shared__ int s[]; s[0] = 1; *p = *(volatile int*)s; }
void first(int* p) { dim3 threads(32); int n = 5; other<<<n, threads>>>(p); }
void second(int* p, int n) {
  dim3 threads(cfg::warps * 32), blocks;
  blocks.x = CEIL(n, threads.x); blocks.y = up(n, 1 << 10);
#if 0
  scoped<<<1, 1>>>(p, n);
#endif
  scoped<<<blocks, threads, threads.x * sizeof(int)>>>(p, n);
}
int main() {
  int* p = nullptr;
  const int n = SIZE;
  first(p); second(p, n);
  instance<1><<<1, 32>>>(p);
  void* arguments[] = {&p};
  cudaLaunchKernel((void*)instance<2>, dim3(2, 3), 64, arguments);
  edge<<<1 << 20, 1024 / 32>>>(p);
  unsized<<<1, 1>>>(p);
}"""


@pytest.mark.parametrize(
    ("options", "kinds", "words"),
    [
        (["scoped"], ["race"], "--grid 17,2,1 --block 96,1,1 --shared 384, from the source's launch"),
        (["scoped", "--arg", "p=s32:1x1", "--arg", "s32:100"], ["race"], "--grid 2,1,1 --block 96,1,1"),
        (["instance<2>"], [], "--grid 2,3,1 --block 64,1,1"),
        (["edge", "--block", 1], ["race"], "of the 1048576 blocks"),
        (["unsized"], ["out-of-bounds"], "--shared 0"),
    ],
)
def test_the_launch_is_the_sources_own(lanewise, source, options, kinds, words):
    command = ["check", source(LAUNCHES), "--quick", "-D", "SIZE=1600", "--kernel", *options]
    result = lanewise.json(*command, status=len(kinds))
    assert [finding["kind"] for finding in errors(result)][:1] == kinds
    assert words in covered(result)
    assert any("sampled" in caveat for caveat in result["caveats"]) == (options[0] == "edge")
    assert any("sampled" in caveat for caveat in result["caveats"]) == (options[0] == "edge")


@pytest.mark.parametrize(
    ("guard", "arch"), [("__CUDA_ARCH__ >= 900", "sm_90"), ("__CUDA_ARCH__ == 860", "sm_86"), ("NEW", "sm_89")]
)
def test_guarded_code_is_not_compiled_away(lanewise, source, guard, arch):
    file = source(
        f"#define AT_LEAST(n) (__CUDA_ARCH__ >= n)\n#define NEW AT_LEAST(890)\n__global__ void kernel(int* p) {{\n"
        f"#if {guard}\n*p = threadIdx.x;\n#endif\n}}"
    )
    result = lanewise.json("check", file, "--quick", status=1)
    assert errors(result)[0]["kind"] == "race"
    assert f"only the code for {arch}" in covered(result)


def test_a_header_that_appears_is_noticed(lanewise, source):
    file = source('__global__ void kernel() {\n#if __has_include("new.h")\nprintf("found");\n#endif\n}')
    assert lanewise.json("check", file, "--quick", "--block", 1)["output"] == ""
    source("", "new.h")
    assert lanewise.json("check", file, "--quick", "--block", 1)["output"] == "found"


@pytest.mark.parametrize("host", ["", "int main() {}"])
def test_lines_are_found_in_any_folder(lanewise, source, host):
    file = source(f"__global__ void kernel(int* p) {{\n*p = threadIdx.x; }}\n{host}", "josé 核/kernel.cu")
    first = errors(lanewise.json("check", file, "--quick", status=1))[0]
    assert (first["file"], first["line"]) == (str(file), 2)

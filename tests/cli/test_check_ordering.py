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


def assert_verdict(lanewise, command, verdict):
    kind, _, words = verdict.partition(" ")
    result = lanewise.json(*command, status=int(kind != "ok"))
    if kind != "ok":
        first = errors(result)[0]
        assert first["kind"] == kind, (command, first)
        assert words in first["message"], (command, first)


@pytest.mark.parametrize(("options", "verdicts", "name"), CASES, ids=[case[2] for case in CASES])
def test_each_variant_gets_its_verdict(lanewise, options, verdicts, name):
    command = ["check", ORDERING, "--quick", "--arch", "sm_90a", "--kernel", name, *options.split(), *BUFFERS]
    for variant, verdict in enumerate(verdicts.split(" | ")):
        assert_verdict(lanewise, [*command, "--arg", f"s32:{variant}"], verdict)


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


HELPERS = ORDERING.read_text().partition("\n// --")[0]
WAITS = r"""
KERNEL(copy_source) {
  __shared__ int box[64];
  __shared__ long long full;
  if (T == 0) init(&full, 64);
  __syncthreads();
  PTX("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(at(box + T)), "l"(data + T));
  if (v == 1) data[T] = 1000;
  if (v == 3) __syncthreads();
  if (v < 4) PTX("cp.async.wait_all;" ::);
  else PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(at(&full)));
  if (v == 5) data[T] = 1000;
  if (v >= 4) WAIT("", &full);
  if (v == 2) __syncthreads();
  if (v != 3) data[v < 2 ? T : 63 - T] = 2000; else if (T == 63) *data = 2000;
  out[T] = box[T];
}
PAIR(multicast_source) {
  __shared__ int4 box;
  __shared__ long long full;
  init(&full, 1);
  PTX("fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 16;" :: "r"(at(&full)));
  meet();
  if (B == 0) PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                  " [%0], [%1], 16, [%2], %3;" :: "r"(at(&box)), "l"(data), "r"(at(&full)), "h"(short(3)));
  if (B == 0 && v == 1) *data = 1000;
  WAIT("", &full);
  if (B == 0 && v == 2) *data = 1000;
  meet();
  if (B == 0) *data = 2000;
  out[B] = box.x;
}
KERNEL(one_lane_waits) {
  __shared__ long long full;
  if (T == 0) init(&full, 1);
  __syncthreads();
  if (T >= 32) {
    data[T] = T + 100;
    __syncwarp();
    if (T == 32) PTX("st.release.cta.s32 [%0], 1; mbarrier.arrive.shared.b64 _, [%1];" :: "l"(flag), "r"(at(&full)));
    return;
  }
  if (T == 0) {
    if (v < 2) while (!acquire(flag)) {}
    else if (v < 4) WAIT("", &full);
    else while (!*(volatile int*)flag) {}
  }
  if (v >= 4) __threadfence_block();
  if (v % 2 == 0) __syncwarp();
  out[T] = load(data + T + 32);
}"""


@pytest.mark.parametrize(
    ("options", "verdicts"),
    [
        (
            "copy_source --block 64",
            "ok | missing-wait be reading | ok | race until its wait | ok | missing-wait reading",
        ),
        ("multicast_source --grid 2 --block 1", "ok | missing-wait still be reading | missing-wait every block"),
        ("one_lane_waits --block 64", " | ".join(["ok | race only for the lane"] * 3)),
    ],
)
def test_a_wait_covers_no_more_than_it_says(lanewise, source, options, verdicts):
    command = ["check", source(HELPERS + WAITS), "--quick", "--arch", "sm_90a", *BUFFERS, "--kernel", *options.split()]
    for variant, verdict in enumerate(verdicts.split(" | ")):
        assert_verdict(lanewise, [*command, "--arg", f"s32:{variant}"], verdict)


WGMMA_LOOP = r"""
#define D "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
#define AB "r"(a), "l"(at(tile) >> 4 | 8ull << 16 | 8ull << 32)
#define MMA "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned."
#define WIDER PTX(MMA "m64n16k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, {%8,%8,%8,%8}, %9, 1, 1, 1, 0;" \
                  : D, "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7]) : AB)
#define FINISH PTX("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::)
KERNEL(kernel) {
  __shared__ __align__(1024) short tile[256];
  tile[T] = tile[T + 128] = 0x3c00;
  PTX("fence.proxy.async;" ::);
  __syncthreads();
  float d[8] = {};
  int a = 0x3c003c00;
#pragma unroll 1
  for (int i = 0; i < v; ++i) {
    PTX(MMA "m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, {%4,%4,%4,%4}, %5, 1, 1, 1, 0;" : D : AB);
    STEP;
  }
  FINISH;
  out[T] = d[0] + d[1] + d[2] + d[3];
}"""


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        ("", "ok"),
        ("FINISH; a += 1024; d[0] = i; WIDER; FINISH", "ok"),
        ("const int next = load(flag) + a + 1024; FINISH; a = next", "ok"),
        ("a += 1024", "missing-wait writes a register of A"),
        ("d[0] = i; FINISH", "missing-wait writes an accumulator"),
        ('PTX("mov.f32 %0, 0.0;" : "+f"(d[1]) :); FINISH', "missing-wait writes an accumulator"),
        ("WIDER; FINISH", "missing-wait another shape"),
    ],
)
def test_a_wgmma_holds_its_registers_until_the_wait(lanewise, source, step, verdict):
    file = source(HELPERS + WGMMA_LOOP.replace("STEP", step))
    options = ["--quick", "--arch", "sm_90a", "--block", 128, *BUFFERS, "--arg", "s32:3"]
    assert_verdict(lanewise, ["check", file, *options], verdict)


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


VOLATILE = """
__device__ volatile float parts[4];
__device__ unsigned count;
template <bool Right> __global__ void warps(float* sum) {
  __shared__ volatile float own[2];
  if (threadIdx.x % 32 == 0) own[threadIdx.x / 32] = threadIdx.x;
  if (Right) __syncthreads();
  if (threadIdx.x == 63) sum[blockIdx.x] = own[0] + own[1];
}
template <bool Right> __global__ void last_block(float* sum) {
  if (threadIdx.x != 0) return;
  parts[blockIdx.x] = blockIdx.x + 1;
  if (Right) __threadfence();
  if (atomicAdd(&count, 1) == 3) *sum = parts[0] + parts[1] + parts[2] + parts[3];
}
template <bool Right> __global__ void add(float* sum) {
  if (threadIdx.x != 0) return;
  if (Right) atomicAdd(sum, 1); else *(volatile float*)sum += 1;
}
template <bool Right> __global__ void swap(float* sum) {
  if (threadIdx.x != 0) return;
  int seen = *(int*)sum, guess;
  do seen = atomicCAS((int*)sum, guess = seen, __float_as_int(__int_as_float(seen) + 1));
  while (Right && seen != guess);
}
"""


@pytest.mark.parametrize("kernel", ["warps", "last_block", "add", "swap"])
def test_volatile_data_and_a_lone_swap_still_race(lanewise, source, kernel):
    options = ["--quick", "--grid", 4, "--block", 64, "--arg", "sum=f32:1x4:zero"]
    lanewise.json("check", source(VOLATILE), "--kernel", f"{kernel}<true>", *options)
    result = lanewise.json("check", source(VOLATILE), "--kernel", f"{kernel}<false>", *options, status=1)
    assert errors(result)[0]["kind"] == "race"

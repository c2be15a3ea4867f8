// Two streams that an event orders, with pinned, managed and pitched memory, and a host function.
#include "common.cuh"

__global__ void scale(int* values, int by) { values[blockIdx.x * blockDim.x + threadIdx.x] *= by; }

__global__ void total(const int* values, int* sum) { atomicAdd(sum, values[blockIdx.x * blockDim.x + threadIdx.x]); }

int main() {
  constexpr int count = 512;
  cudaStream_t first, second;
  cudaEvent_t start, scaled;
  MUST(cudaStreamCreate(&first));
  MUST(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  MUST(cudaEventCreate(&start));
  MUST(cudaEventCreate(&scaled));
  int *pinned, *values, *sum;
  MUST(cudaMallocHost(&pinned, count * sizeof(int)));
  MUST(cudaMallocManaged(&sum, sizeof(int)));
  MUST(cudaMallocAsync(&values, count * sizeof(int), first));
  for (int i = 0; i < count; ++i) pinned[i] = i % 19;
  *sum = 1;
  MUST(cudaEventRecord(start, first));
  MUST(cudaMemcpyAsync(values, pinned, count * sizeof(int), cudaMemcpyHostToDevice, first));
  for (int repeat = 0; repeat < 3; ++repeat) scale<<<4, 128, 0, first>>>(values, 3);
  MUST(cudaEventRecord(scaled, first));
  MUST(cudaStreamWaitEvent(second, scaled));
  total<<<4, 128, 0, second>>>(values, sum);
  total<<<4, 128, 0, second>>>(pinned, sum);
  MUST(cudaLaunchHostFunc(second, [](void* text) { puts(static_cast<char*>(text)); }, const_cast<char*>("summed")));
  MUST(cudaStreamSynchronize(second));
  float milliseconds = -1;
  MUST(cudaEventElapsedTime(&milliseconds, start, scaled));
  printf("sum %d, and a time that is %s\n", *sum, milliseconds >= 0 ? "set" : "unset");

  int* rows;
  size_t pitch;
  MUST(cudaMallocPitch(&rows, &pitch, 12 * sizeof(int), 8));
  MUST(cudaMemset2D(rows, pitch, 1, 12 * sizeof(int), 8));
  MUST(cudaMemcpy2D(rows, pitch, values, 32 * sizeof(int), 8 * sizeof(int), 8, cudaMemcpyDeviceToDevice));
  MUST(cudaMemcpy2D(pinned, 12 * sizeof(int), rows, pitch, 12 * sizeof(int), 8, cudaMemcpyDeviceToHost));
  show("rows", pinned, 12 * 8);
  MUST(cudaFreeAsync(values, first));
  MUST(cudaFreeHost(pinned));
  printf("device 99: %s\n", cudaGetErrorName(cudaSetDevice(99)));
}

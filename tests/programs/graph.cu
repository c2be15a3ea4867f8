// A captured graph that steps a recurrence, with a module's variables and a kernel's printf.
#include "common.cuh"

__constant__ int weights[3];
__device__ int steps = 100;

__global__ void step(const int* from, int* to) {
  const int i = threadIdx.x;
  to[i] = (weights[0] * from[(i + 63) % 64] + weights[1] * from[i] + weights[2] * from[(i + 1) % 64]) % 1009;
  if (i == 0) ++steps;
}

__global__ void say(const int* values) { printf("after step %d: %d\n", steps, values[7]); }

int main() {
  const int chosen[] = {2, -3, 5};
  MUST(cudaMemcpyToSymbol(weights, chosen, sizeof chosen));
  int* x = filled<int>(64, 500);
  int* y = filled<int>(64, 0);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  step<<<1, 64, 0, stream>>>(x, y);
  step<<<1, 64, 0, stream>>>(y, x);
  MUST(cudaStreamEndCapture(stream, &graph));
  MUST(cudaGraphInstantiate(&runnable, graph));
  show("before", x, 64);
  for (int round = 0; round < 3; ++round) {
    for (int repeat = 0; repeat < 5; ++repeat) MUST(cudaGraphLaunch(runnable, stream));
    say<<<1, 1, 0, stream>>>(x);
    MUST(cudaStreamSynchronize(stream));
  }
  int taken = 0;
  MUST(cudaMemcpyFromSymbol(&taken, steps, sizeof taken));
  printf("steps %d\n", taken);
  show("after", x, 64);
}

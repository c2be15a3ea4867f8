// The driver's interface alone, with a module of PTX.
#include <cuda.h>

#include "common.cuh"

constexpr char ptx[] = R"(
.version 8.0
.target sm_80
.address_size 64
.visible .entry add_index(.param .u64 values, .param .u32 factor) {
  .reg .b32 %r<4>;
  .reg .b64 %rd<3>;
  ld.param.u64 %rd1, [values];
  ld.param.u32 %r1, [factor];
  mov.u32 %r2, %tid.x;
  mad.wide.u32 %rd2, %r2, 4, %rd1;
  ld.global.u32 %r3, [%rd2];
  mad.lo.u32 %r3, %r2, %r1, %r3;
  st.global.u32 [%rd2], %r3;
  ret;
})";

int main() {
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr values;
  MUST(cuInit(0));
  MUST(cuDeviceGet(&device, 0));
  MUST(cuDevicePrimaryCtxRetain(&context, device));
  MUST(cuCtxSetCurrent(context));
  for (const auto attribute :
       {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR}) {
    int value = 0;
    MUST(cuDeviceGetAttribute(&value, attribute, device));
    printf("attribute %d is %d\n", attribute, value);
  }
  MUST(cuModuleLoadData(&module, ptx));
  printf("a missing kernel gives %d\n", cuModuleGetFunction(&kernel, module, "missing"));
  MUST(cuModuleGetFunction(&kernel, module, "add_index"));
  MUST(cuMemAlloc(&values, 64 * sizeof(int)));
  MUST(cuMemsetD32(values, 1000, 64));
  unsigned factor = 7;
  void* arguments[] = {&values, &factor};
  MUST(cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));
  int host[64];
  MUST(cuMemcpyDtoH(host, values, sizeof host));
  printf("%d to %d\n", host[0], host[63]);
  MUST(cuMemFree(values));
}

// The runtime's allocations and copies.
#include <lanewise/debug/program/stand_in/connection.hpp>

using namespace lw::debug::stand_in;

namespace {

constexpr std::size_t pitch_granule = 512;

cudaError_t then_synchronize(cudaError_t status) {
  synchronize();
  return status;
}

template <class Row>
cudaError_t each_row(std::size_t height, Row row) {
  cudaError_t status = cudaSuccess;
  for (std::size_t i = 0; i < height && status == cudaSuccess; ++i) status = row(i);
  return status;
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t size) { return allocate(pointer, size, cudaMemoryTypeDevice); }
cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t) { return cudaMalloc(pointer, size); }
cudaError_t cudaMallocHost(void** pointer, size_t size) { return allocate(pointer, size, cudaMemoryTypeHost); }
cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned) { return cudaMallocHost(pointer, size); }
cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned) {
  return allocate(pointer, size, cudaMemoryTypeManaged);
}
cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  *pitch = (width + pitch_granule - 1) / pitch_granule * pitch_granule;
  return cudaMalloc(pointer, *pitch * height);
}

cudaError_t cudaFree(void* pointer) { return release(pointer); }
cudaError_t cudaFreeHost(void* pointer) { return release(pointer); }
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  // A graph may run again, so its memory stays.
  cudaStreamCaptureStatus capture{};
  cudaStreamIsCapturing(stream, &capture);
  return capture == cudaStreamCaptureStatusNone ? release(pointer) : cudaSuccess;
}

cudaError_t cudaHostRegister(void*, size_t, unsigned) { return cudaSuccess; }
cudaError_t cudaHostUnregister(void*) { return cudaSuccess; }
cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned) {
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, host);
  if (attributes.devicePointer == nullptr) lack("cudaHostGetDevicePointer for memory from cudaHostRegister");
  *device = host;
  return cudaSuccess;
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void*, size_t, cudaMemLocation, unsigned, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, cudaMemLocation) { return cudaSuccess; }
#else
cudaError_t cudaMemPrefetchAsync(const void*, size_t, int, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, int) { return cudaSuccess; }
#endif

cudaError_t cudaMemcpy(void* to, const void* from, size_t count, cudaMemcpyKind kind) {
  return then_synchronize(copy(to, from, count, kind));
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return enqueue(stream, [=] { return copy(to, from, count, kind); });
}
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  if (width > to_pitch || width > from_pitch) return noted(cudaErrorInvalidPitchValue);
  return enqueue(stream, [=] {
    return each_row(height, [&](size_t row) {
      return copy(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * from_pitch, width,
                  kind);
    });
  });
}
cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return then_synchronize(cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, nullptr));
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t count, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  void* start = nullptr;
  if (const cudaError_t status = cudaGetSymbolAddress(&start, symbol)) return status;
  return cudaMemcpyAsync(static_cast<char*>(start) + offset, from, count, kind, stream);
}
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t count, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  void* start = nullptr;
  if (const cudaError_t status = cudaGetSymbolAddress(&start, symbol)) return status;
  return cudaMemcpyAsync(to, static_cast<char*>(start) + offset, count, kind, stream);
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t count, size_t offset, cudaMemcpyKind kind) {
  return then_synchronize(cudaMemcpyToSymbolAsync(symbol, from, count, offset, kind, nullptr));
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t count, size_t offset, cudaMemcpyKind kind) {
  return then_synchronize(cudaMemcpyFromSymbolAsync(to, symbol, count, offset, kind, nullptr));
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t count, cudaStream_t stream) {
  return enqueue(stream, [=] { return fill(to, count, bytes_of(static_cast<char>(value))); });
}
cudaError_t cudaMemset(void* to, int value, size_t count) { return cudaMemsetAsync(to, value, count, nullptr); }
cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return each_row(
      height, [&](size_t row) { return cudaMemsetAsync(static_cast<char*>(to) + row * pitch, value, width, stream); });
}
cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(to, pitch, value, width, height, nullptr);
}
}

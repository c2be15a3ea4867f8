// For the whole programs here, which must print the same on a GPU as in the emulator.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#define MUST(call)                                               \
  if (const int status = (call)) {                               \
    printf("line %d failed with status %d\n", __LINE__, status); \
    exit(1);                                                     \
  }

/// Whole numbers from -`most` to `most`, times `step`, in device memory.
template <class T>
T* filled(size_t count, int most, float step = 1) {
  static unsigned state = 1;
  std::vector<T> host(count);
  for (T& one : host) {
    state = state * 1664525 + 1013904223;
    one = static_cast<T>((static_cast<int>(state >> 8) % (2 * most + 1) - most) * step);
  }
  T* device = nullptr;
  MUST(cudaMalloc(&device, count * sizeof(T)));
  MUST(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

template <class T>
std::vector<T> fetched(const T* device, size_t count) {
  std::vector<T> host(count);
  MUST(cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDefault));
  return host;
}

/// Prints the ends of an array, and a hash of all its values, to which a zero's sign makes no difference.
template <class T>
void show(const char* name, const T* device, size_t count) {
  const std::vector<T> host = fetched(device, count);
  unsigned long long hash = 0;
  for (const T& one : host) hash = hash * 1000003 + static_cast<long long>(static_cast<float>(one) * 0x1p32);
  printf("%s: %.9g to %.9g, hash %016llx\n", name, static_cast<float>(host.front()), static_cast<float>(host.back()),
         hash);
}

// Internal to this layer: the calling thread's context.
#pragma once

#include <lanewise/runtime/driver.hpp>

namespace lw::runtime::detail {

inline CUcontext current_context() {
  CUcontext context = nullptr;
  driver().current_context(&context);
  return context;
}

/// The driver's calls, unlike the runtime's, fail on a thread that has not used CUDA yet.
inline void ensure_context(int ordinal) {
  if (current_context() == nullptr) check(cudaSetDevice(ordinal), "cudaSetDevice");
}

}  // namespace lw::runtime::detail

// A GEMM kernel's `Config`, and all that follows from it. The host and the kernel both read it.
#pragma once

#include <lanewise/gemm/shared_plan.cuh>
#include <lanewise/gemm/slots.cuh>

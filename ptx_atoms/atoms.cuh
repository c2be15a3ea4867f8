// Every wrapper.
#pragma once

#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/ptx_atoms/cp_async.cuh>
#include <lanewise/ptx_atoms/matrix_moves.cuh>
#include <lanewise/ptx_atoms/mbarrier.cuh>
#include <lanewise/ptx_atoms/mma.cuh>
#include <lanewise/ptx_atoms/wgmma.cuh>

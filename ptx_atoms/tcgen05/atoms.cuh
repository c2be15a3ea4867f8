// Every wrapper of tcgen05, and of the TMA and cluster launch control forms that came with it.
#pragma once

#include <lanewise/ptx_atoms/tcgen05/cluster.cuh>
#include <lanewise/ptx_atoms/tcgen05/memory.cuh>
#include <lanewise/ptx_atoms/tcgen05/mma.cuh>

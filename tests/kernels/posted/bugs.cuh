// Kernels in the styles that people post, each right unless -D BUG=N picks one of its mistakes. A file's first lines
// give the options for `check`, and for each mistake the kind that must come first (model-labelled), on a line whose
// comment has the mistake's number.
#pragma once
#ifndef BUG
#define BUG 0
#endif
#define OR_BUG(number, right, wrong) (BUG == (number) ? (wrong) : (right))

__device__ inline unsigned smem_u32(const void* p) { return (unsigned)__cvta_generic_to_shared(p); }

// What the stand-in CUDA libraries, inside a user's program, say to the lanewise process that holds the emulated GPU.
#pragma once

#include <array>
#include <cstdint>

#include <lanewise/ptx_atoms/types.cuh>

namespace lw::debug::protocol {

/// Holds "SOCKET FILE": the descriptors of the connection, and of the memory that both processes map.
inline constexpr const char* descriptors_variable = "LANEWISE_DEVICE";

/// Pinned and managed memory has addresses from here on, in both processes. The shared file starts here too.
inline constexpr std::uint64_t shared_start = std::uint64_t{5} << 44;
inline constexpr std::uint64_t shared_bytes = std::uint64_t{1} << 42;

/// Each comment gives the words and the data of the request, and after the arrow those of the reply.
enum class Call : std::uint64_t {
  hello,          ///< The program is loaded.
  describe,       ///< -> the architecture, the count of SMs.
  add_module,     ///< A fatbin or PTX -> the module.
  find_kernel,    ///< module, and its name -> the kernel, static shared bytes, most threads; each parameter's size.
  find_variable,  ///< module, and its name -> address, bytes.
  allocate,       ///< bytes, whether the host reaches it too -> address.
  holds,          ///< address -> whether it is in an allocation.
  release,        ///< address.
  write,          ///< address, and the bytes.
  read,           ///< address, bytes -> the bytes.
  copy,           ///< to, from, bytes.
  fill,           ///< address, bytes, and the pattern.
  encode_map,     ///< A `MapRequest` -> the CUtensorMap.
  launch,         ///< A `LaunchRequest`, and then the parameters without gaps -> what the kernel printed.
  gemm,           ///< A `GemmRequest`.
  lack,           ///< The name of what lanewise lacks. There is no reply.
};

/// It leads each request and each reply, and `bytes` of data follow it.
struct Header {
  std::uint64_t code = 0;  ///< A `Call`, or in a reply a cudaError_t.
  std::array<std::uint64_t, 3> words{};
  std::uint64_t bytes = 0;
};

struct LaunchRequest {
  std::uint64_t kernel = 0;
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::array<std::uint32_t, 3> cluster{1, 1, 1};
  std::uint64_t shared_bytes = 0;
  std::int64_t allowed_shared_bytes = -1;  ///< From cudaFuncSetAttribute, or -1.
};

/// The arguments of cuTensorMapEncodeTiled.
struct MapRequest {
  std::uint64_t base = 0;
  int type = 0;
  int rank = 0;
  std::array<std::uint64_t, 5> extents{};
  std::array<std::uint64_t, 5> strides{};
  std::array<std::uint32_t, 5> box{};
  std::array<std::uint32_t, 5> steps{};
  int interleave = 0;
  int swizzle = 0;
  int promotion = 0;
  int fill = 0;
};

/// A matrix as the product sees it, after any transposition.
struct GemmOperand {
  std::uint64_t address = 0;
  std::int64_t row_stride = 0;  ///< These three are in elements.
  std::int64_t col_stride = 0;
  std::int64_t batch_stride = 0;
  Type type = Type::none;
};

/// D = alpha x A x B + beta x C + bias, for each of a batch.
struct GemmRequest {
  std::array<char, 32> function{};
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batches = 1;
  double alpha = 1;
  double beta = 0;
  GemmOperand a, b, c, d, bias;
  bool relu = false;
};

}  // namespace lw::debug::protocol

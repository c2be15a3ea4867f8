// What lanewise needs of a machine, and the wheels in which NVIDIA supplies it. CMake and the scripts read it too.
#pragma once

#include <array>
#include <string_view>

namespace lw::runtime {

/// Of the driver, and of the headers and runtime that lanewise is built with, as CUDA's calls give a version.
inline constexpr int oldest_cuda = 12040;
/// Of NVRTC and nvcc, whose code runs under any driver of their major version. 12.4 lacks the "C" constraint that the
/// wrappers use, and until 12.8 ptxas built Hopper's fp8 mma.sync with other arithmetic.
inline constexpr int oldest_compiler = 12080;
inline constexpr std::string_view oldest_python = "3.10";

/// Parts of CUDA, as `wheel_requirement` takes them.
namespace wheel {
inline constexpr std::string_view nvrtc = "cuda-nvrtc";
inline constexpr std::string_view runtime = "cuda-runtime";
inline constexpr std::string_view nvcc = "cuda-nvcc";
inline constexpr std::string_view cccl = "cuda-cccl";
inline constexpr std::string_view cublas = "cublas";
inline constexpr std::string_view crt = "cuda-crt";
}  // namespace wheel

/// Up to this major version, wheels' names end in it, and that of nvcc holds the headers of crt and no nvcc.
inline constexpr int last_suffixed_cuda = 12;
/// How pip is asked for a part, and the parts that hold headers: up to that version, and after it.
inline constexpr std::string_view suffixed_wheel = "nvidia-{part}-cu{major}>={oldest}";
inline constexpr std::string_view plain_wheel = "nvidia-{part}=={major}.*";
inline constexpr std::array suffixed_header_wheels{wheel::runtime, wheel::cccl, wheel::nvcc};
inline constexpr std::array plain_header_wheels{wheel::runtime, wheel::cccl, wheel::crt};

/// A library that is loaded at run time.
struct Library {
  std::string_view stem;  ///< Between "lib" and ".so".
  std::string_view wheel;
};
inline constexpr Library nvrtc_library{"nvrtc", wheel::nvrtc};
inline constexpr Library cublaslt_library{"cublasLt", wheel::cublas};

struct Disassembler {
  const char* program;
  const char* option;  ///< Makes it list a cubin's instructions.
};
/// In order of preference.
inline constexpr Disassembler disassemblers[] = {{"nvdisasm", "--print-code"}, {"cuobjdump", "--dump-sass"}};
/// A release reads the code of older ones too, so this one is not held to the build's version of CUDA.
inline constexpr std::string_view disassembler_package = "nvidia-cuda-nvdisasm";
/// Below nvidia/, where that package puts it.
inline constexpr std::string_view disassembler_folder = "cu13";

}  // namespace lw::runtime

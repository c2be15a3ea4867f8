# Finds what the compiled parts need, and sets can_build_libraries and can_build_program.
include(${CMAKE_CURRENT_LIST_DIR}/Requirements.cmake)

if(LANEWISE_FETCH)
  find_package(Python ${oldest_python} REQUIRED COMPONENTS Interpreter)
  # pip isolates a build through PYTHONPATH, which would blind the pip that the script starts.
  execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH CXX=${CMAKE_CXX_COMPILER} ${Python_EXECUTABLE}
                          ${PROJECT_SOURCE_DIR}/scripts/dependencies.py build --for-cmake
                  OUTPUT_VARIABLE fetched OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  list(POP_FRONT fetched CUDAToolkit_ROOT)
  list(APPEND CMAKE_PREFIX_PATH ${fetched})
endif()

foreach(root IN ITEMS "$ENV{CUDAToolkit_ROOT}" "${CUDAToolkit_ROOT}")
  if(root AND EXISTS "${root}/version.txt")
    # CUDA 12's wheels have no nvcc, and CMake would prefer the toolkit of any other nvcc that it finds.
    set(CUDAToolkit_BIN_DIR "${root}/bin")
  endif()
endforeach()

# Appends `description` to `missing` unless the package is found.
macro(lanewise_find description package)
  find_package(${package} ${ARGN} QUIET)
  if(NOT ${package}_FOUND)
    list(APPEND missing "${description}")
  endif()
endmacro()

macro(lanewise_find_library package)
  string(JSON debian GET "${packages_json}" libraries ${package} debian)
  lanewise_find("${package} (${debian})" ${package})
endmacro()

set(missing "")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  list(APPEND missing "g++ 12 or later")
endif()
# Kernels compile at run time, so the build needs the toolkit's headers and static runtime but never nvcc.
lanewise_find("CUDA Toolkit ${oldest_cuda} or later" CUDAToolkit ${oldest_cuda})
lanewise_find("threads" Threads)
lanewise_find_library(fmt)
lanewise_find_library(nlohmann_json)
string(COMPARE EQUAL "${missing}" "" can_build_libraries)
lanewise_find_library(CLI11)
lanewise_find_library(ZLIB)
lanewise_find_library(benchmark)
lanewise_find_library(pugixml)
find_path(NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/.deps/cuda/include NO_CACHE)
if(NOT NVML_INCLUDE_DIR)
  list(APPEND missing "nvml.h (cuda-nvml-dev)")
endif()
string(COMPARE EQUAL "${missing}" "" can_build_program)

list(JOIN missing ", " missing)
set(remedy "needs ${missing}: install what is named, or set LANEWISE_FETCH=ON to have libraries and CUDA fetched")
if(PROJECT_IS_TOP_LEVEL AND NOT can_build_program)
  message(FATAL_ERROR "lanewise ${remedy}. The atoms and fragments need nothing: set LANEWISE_HEADERS_ONLY=ON.")
elseif(NOT can_build_libraries)
  message(WARNING "There is only lanewise::headers, since the rest ${remedy}. LANEWISE_HEADERS_ONLY=ON silences this.")
elseif(NOT can_build_program)
  message(STATUS "The lanewise program is left out, since it ${remedy}.")
endif()

# CUDA 12's wheels have only the shared runtime.
set(cudart CUDA::cudart)
if(TARGET CUDA::cudart_static)
  set(cudart CUDA::cudart_static)
endif()

# Where lanewise looks first at run time. A wheel may be built in a temporary folder, which anyone could later fill.
if(NOT SKBUILD)
  set(first_cuda_bin_dir ${CUDAToolkit_BIN_DIR})
  set(first_cuda_library_dir ${CUDAToolkit_LIBRARY_DIR})
endif()

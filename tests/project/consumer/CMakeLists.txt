# A user's project. It takes lanewise from GIT_URL if that is given, and otherwise from an installation.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(lanewise GIT_REPOSITORY ${GIT_URL} GIT_TAG HEAD ${FETCH_OPTIONS})
  FetchContent_MakeAvailable(lanewise)
else()
  find_package(lanewise 0.1 REQUIRED)
endif()

add_executable(use_headers use_headers.cpp)
target_link_libraries(use_headers PRIVATE lanewise::headers)

# EXAMPLES is a copy of examples/.
if(EXAMPLES AND WITH_NVCC)
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  enable_language(CUDA)
  add_library(kernels OBJECT use_atoms.cu use_gemm_parts.cu ${EXAMPLES}/tile_product.cu)
  target_compile_options(kernels PRIVATE -gencode=arch=compute_90a,code=sm_90a)
  target_link_libraries(kernels PRIVATE lanewise::headers)
endif()

if(EXAMPLES)
  foreach(example custom_epilogue fused_operands)
    add_executable(${example} ${EXAMPLES}/${example}.cpp)
    target_link_libraries(${example} PRIVATE lanewise::gemm)
  endforeach()
endif()

if(TARGET lanewise::gemm)
  add_executable(use_reference use_reference.cpp)
  target_link_libraries(use_reference PRIVATE lanewise::reference)
  add_executable(use_gemm use_gemm.cpp)
  target_link_libraries(use_gemm PRIVATE lanewise::gemm)
  add_executable(use_c use_c.c)
  target_link_libraries(use_c PRIVATE lanewise::c)
endif()

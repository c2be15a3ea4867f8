cmake_minimum_required(VERSION 3.25)
project(lanewise VERSION 0.1.0 DESCRIPTION "Tensor-core layouts, references, checks, probes and a GEMM" LANGUAGES CXX)

option(LANEWISE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LANEWISE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# CI's build type. Sanitized code compiles several times faster unoptimised, and only reference/ needs the speed.
set(CMAKE_CXX_FLAGS_CHECKED "-O0 -g1")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Kernels compile at run time, so the build needs the toolkit's headers and static runtime but never nvcc.
if(EXISTS "$ENV{CUDAToolkit_ROOT}/version.txt")
  # CUDA 12's wheels have no nvcc, and CMake would prefer the toolkit of any other nvcc that it finds.
  set(CUDAToolkit_BIN_DIR "$ENV{CUDAToolkit_ROOT}/bin")
endif()
find_package(CUDAToolkit 12.4 REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(benchmark REQUIRED)

include(cmake/Layers.cmake)
include(cmake/Embed.cmake)

add_library(lanewise_headers INTERFACE)
add_library(lanewise::headers ALIAS lanewise_headers)
target_include_directories(lanewise_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(lanewise_headers INTERFACE cxx_std_20)

lanewise_layer(reference lanewise_headers fmt::fmt Threads::Threads)
target_compile_options(lanewise_reference PRIVATE $<$<CONFIG:Checked>:-O2>)
lanewise_layer(formats lanewise_reference nlohmann_json::nlohmann_json)
lanewise_layer(render lanewise_formats)
# CUDA 12's wheels have only the shared runtime.
lanewise_layer(runtime lanewise_render $<IF:$<TARGET_EXISTS:CUDA::cudart_static>,CUDA::cudart_static,CUDA::cudart>
               ${CMAKE_DL_LIBS})
lanewise_layer(gemm lanewise_runtime)
lanewise_layer(emulator lanewise_formats)
target_compile_options(lanewise_emulator PRIVATE $<$<CONFIG:Checked>:-O1>)
lanewise_layer(validators lanewise_gemm lanewise_emulator)
lanewise_layer(microbench lanewise_validators benchmark::benchmark)

lanewise_embed(lanewise_runtime ptx_atoms/*.cuh fragments/*.cuh runtime/*.cuh gemm/*.cuh validators/*.cuh
               microbench/*.cuh recordings/*.lwrec recordings/h100-bench.json recordings/h100-gemm.json plots/*.py)
target_compile_definitions(lanewise_runtime PRIVATE LANEWISE_CUDA_BIN_DIR="${CUDAToolkit_BIN_DIR}"
                                                    LANEWISE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")

# liblanewise.so: the GEMM's C interface, and no other symbol.
add_library(lanewise_c SHARED gemm/c_api.cpp)
lanewise_compile_options(lanewise_c)
set_target_properties(lanewise_c PROPERTIES OUTPUT_NAME lanewise SOVERSION 1)
target_link_libraries(lanewise_c PRIVATE lanewise_gemm)
target_link_options(lanewise_c PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/gemm/c_api.map)

foreach(example custom_epilogue fused_operands)
  add_executable(${example} examples/${example}.cpp)
  lanewise_compile_options(${example})
  target_link_libraries(${example} PRIVATE lanewise_gemm)
endforeach()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(lanewise ${cli_sources})
lanewise_compile_options(lanewise)
target_link_libraries(lanewise PRIVATE lanewise_microbench CLI11::CLI11)

if(LANEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

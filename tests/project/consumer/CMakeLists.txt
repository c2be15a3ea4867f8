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

if(KERNEL)
  set(CMAKE_CUDA_ARCHITECTURES 80)
  enable_language(CUDA)
  add_executable(use_atoms ${KERNEL})
  target_link_libraries(use_atoms PRIVATE lanewise::headers)
endif()

if(TARGET lanewise::gemm)
  add_executable(use_gemm use_gemm.cpp)
  target_link_libraries(use_gemm PRIVATE lanewise::gemm)
  add_executable(use_c use_c.c)
  target_link_libraries(use_c PRIVATE lanewise::c)
endif()

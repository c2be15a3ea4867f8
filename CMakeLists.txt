cmake_minimum_required(VERSION 3.25)
project(lanewise VERSION 0.1.0 DESCRIPTION "Tensor-core layouts, references, checks, probes and a GEMM" LANGUAGES CXX)

option(LANEWISE_HEADERS_ONLY "Give only lanewise::headers, which looks up and compiles nothing" OFF)
option(LANEWISE_FETCH "Fetch missing libraries and CUDA into .deps/, as `make` does" OFF)
option(LANEWISE_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_PYTHON_MODULE "Build the Python module, which needs nanobind" OFF)
option(LANEWISE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LANEWISE_UNITY "Compile each top-level folder as one batch. Without it, a cold build is slower and an edit quicker" ON)
option(LANEWISE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# The sanitizers' build type. Sanitized code compiles several times faster unoptimised, and only reference/ needs the speed.
set(CMAKE_CXX_FLAGS_CHECKED "-O0 -g1")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT LANEWISE_INSTALL AND NOT LANEWISE_TESTS)
  # Another project compiles only what it links.
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_library(lanewise_headers INTERFACE)
add_library(lanewise::headers ALIAS lanewise_headers)
target_include_directories(lanewise_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(lanewise_headers INTERFACE cxx_std_20)
# CMake 3.25.1 knows no cuda_std_20.
target_compile_options(lanewise_headers INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20>)

if(NOT LANEWISE_HEADERS_ONLY)
  include(cmake/Dependencies.cmake)
  include(cmake/Layers.cmake)
  include(cmake/Embed.cmake)
endif()

if(can_build_libraries)
  lanewise_layer(reference lanewise_headers $<BUILD_INTERFACE:fmt::fmt> $<BUILD_INTERFACE:Threads::Threads>)
  target_compile_options(lanewise_reference PRIVATE $<$<CONFIG:Checked>:-O2>)
  lanewise_layer(support lanewise_headers $<BUILD_INTERFACE:fmt::fmt> $<BUILD_INTERFACE:Threads::Threads>
                 $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  lanewise_layer(runtime lanewise_support $<BUILD_INTERFACE:${cudart}> ${CMAKE_DL_LIBS})
  # Only the program reads sensors, so the libraries build without nvml.h.
  if(can_build_program)
    set_source_files_properties(runtime/sensors.cpp PROPERTIES INCLUDE_DIRECTORIES ${NVML_INCLUDE_DIR})
  else()
    set_source_files_properties(runtime/sensors.cpp PROPERTIES HEADER_FILE_ONLY ON)
  endif()
  # Users of the GEMM convert their numbers with reference/.
  lanewise_layer(gemm lanewise_runtime lanewise_reference)
  # Otherwise g++ inlines none of its exported functions, and planning calls many small ones.
  target_compile_options(lanewise_gemm PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
  # liblanewise.so takes this as an object.
  set_source_files_properties(gemm/c_api.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  lanewise_embed(lanewise_runtime device_headers ptx_atoms/*.cuh fragments/*.cuh gemm/*.cuh validators/*.cuh
                 microbench/*.cuh fleet/*.cuh)
  target_compile_definitions(lanewise_runtime PRIVATE LANEWISE_CUDA_BIN_DIR="${first_cuda_bin_dir}"
                                                      LANEWISE_CUDA_LIBRARY_DIR="${first_cuda_library_dir}")

  # liblanewise.so: the GEMM's C interface, and no other symbol.
  add_library(lanewise_c SHARED $<FILTER:$<TARGET_OBJECTS:lanewise_gemm>,INCLUDE,c_api>)
  add_library(lanewise::c ALIAS lanewise_c)
  lanewise_compile_options(lanewise_c)
  set_target_properties(lanewise_c PROPERTIES OUTPUT_NAME lanewise SOVERSION 1 LINKER_LANGUAGE CXX)
  target_include_directories(lanewise_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(lanewise_c PRIVATE lanewise_gemm)
  target_link_options(lanewise_c PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/gemm/c_api.map)

  foreach(example custom_epilogue fused_operands)
    add_executable(${example} examples/${example}.cpp)
    lanewise_compile_options(${example})
    target_link_libraries(${example} PRIVATE lanewise_gemm)
  endforeach()
endif()

if(can_build_program)
  lanewise_layer(arrays lanewise_support lanewise_reference ZLIB::ZLIB)
  lanewise_layer(output lanewise_support ZLIB::ZLIB)
  lanewise_embed(lanewise_output plot_scripts plots/*.py plots/*.js plots/*.css)
  lanewise_layer(emulator lanewise_support lanewise_reference)
  target_compile_options(lanewise_emulator PRIVATE $<$<CONFIG:Checked>:-O1>)
  lanewise_layer(validators lanewise_emulator lanewise_gemm lanewise_output)
  # Only this one includes the emulator, whose changes then leave the rest of the batch alone.
  set_source_files_properties(validators/harness/emulated_gpu.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(lanewise_validators PRIVATE pugixml::pugixml)
  lanewise_embed(lanewise_validators own_recordings recordings/*.lwrec recordings/h100-bench.json
                 recordings/h100-gemm.json)
  lanewise_layer(microbench lanewise_validators benchmark::benchmark)
  lanewise_layer(debug lanewise_arrays lanewise_emulator lanewise_output lanewise_runtime)
  include(cmake/StandIn.cmake)
  lanewise_layer(inspect lanewise_arrays lanewise_microbench)
  lanewise_layer(reports lanewise_inspect)
  lanewise_layer(fleet lanewise_microbench)

  file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
  add_executable(lanewise ${cli_sources})
  lanewise_compile_options(lanewise)
  lanewise_batch_sources(lanewise)
  lanewise_link_folder(cli)
  # Only this one includes CLI11, and it is not worth optimising.
  set_source_files_properties(cli/command.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
  target_link_libraries(lanewise PRIVATE lanewise_debug lanewise_fleet lanewise_reports CLI11::CLI11)

  # These wait for a GPU or print a page, and light optimisation takes a third off their build time.
  foreach(target lanewise lanewise_fleet lanewise_reports lanewise_microbench lanewise_output)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
  endforeach()
  foreach(target lanewise_inspect lanewise_validators)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()

  if(LANEWISE_PYTHON_MODULE)
    include(cmake/PythonModule.cmake)
  endif()
  if(LANEWISE_TESTS)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()

if(LANEWISE_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL AND can_build_program AND NOT SKBUILD)
    include(cmake/Package.cmake)
  endif()
endif()

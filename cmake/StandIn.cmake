# The one library that stands in for libcudart, libcuda and cuBLAS in users' programs. It travels inside the binary.
set(stand_in_dir ${PROJECT_BINARY_DIR}/stand_in)

# Every function of the headers gets a weak definition that says its name, so that any program links and loads.
set(functions "")
foreach(header cuda.h cuda_runtime_api.h cuda_profiler_api.h cublas_api.h cublasLt.h)
  foreach(folder IN LISTS CUDAToolkit_INCLUDE_DIRS)
    if(EXISTS ${folder}/${header})
      file(READ ${folder}/${header} text)
      string(REGEX MATCHALL "API[ \n]+cu[A-Za-z0-9_]+\\(|[ (]cu[A-Za-z0-9]+_v[0-9]" found "${text}")
      list(APPEND functions ${found})
    endif()
  endforeach()
endforeach()
list(TRANSFORM functions REPLACE "^(API[ \n]+|[ (])([A-Za-z0-9_]+).*" "\\2")
list(REMOVE_DUPLICATES functions)
set(definitions "")
foreach(function IN LISTS functions)
  string(APPEND definitions "[[gnu::weak]] void ${function}() { lanewise_lack(__func__); }\n")
endforeach()
file(CONFIGURE OUTPUT ${stand_in_dir}/lacking.cpp CONTENT "extern \"C\" {\nvoid lanewise_lack(const char*);\n${definitions}}\n")

# Programs ask for these versions by name, and then take any function that has none.
set(major ${CUDAToolkit_VERSION_MAJOR})
file(CONFIGURE OUTPUT ${stand_in_dir}/versions.map
     CONTENT "libcudart.so.${major} { local: _Z*; };\nlibcublas.so.${major} {};\nlibcublasLt.so.${major} {};\n")

file(GLOB stand_in_sources CONFIGURE_DEPENDS debug/program/stand_in/*.cpp)
add_library(lanewise_stand_in SHARED ${stand_in_sources} ${stand_in_dir}/lacking.cpp)
lanewise_batch_sources(lanewise_stand_in)
set_source_files_properties(${stand_in_dir}/lacking.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_LINTING ON)
set_target_properties(lanewise_stand_in PROPERTIES NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY $<1:${stand_in_dir}>)
# Users' programs are not sanitized, so neither is this. It only passes messages, and is not worth optimising.
target_compile_options(lanewise_stand_in PRIVATE -O0 -g0 -fno-sanitize=all -Wall -Wextra -Wno-missing-field-initializers
                                                 -Wno-unknown-pragmas -Wno-deprecated-declarations)
target_include_directories(lanewise_stand_in PRIVATE ${private_includes})
target_include_directories(lanewise_stand_in SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(lanewise_stand_in PRIVATE lanewise_headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(lanewise_stand_in PRIVATE -s -fno-sanitize=all LINKER:-soname,libcuda.so.1,-Bsymbolic
                    LINKER:--version-script=${stand_in_dir}/versions.map)

lanewise_embed(lanewise_debug stand_ins debug/*.h BUILT ${stand_in_dir}/liblanewise_stand_in.so)
add_dependencies(lanewise_debug lanewise_stand_in)

# The Python module. Outside a wheel it is laid out in python/ in the build folder, to be put on PYTHONPATH.
find_package(Python ${oldest_python} QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  set(reason "The Python module needs Python ${oldest_python} or later with its headers (python3-dev) and nanobind: install them.")
  if(SKBUILD)
    message(FATAL_ERROR ${reason})
  endif()
  message(WARNING "${reason} It is left out, and so are its tests.")
  return()
endif()

file(GLOB python_sources CONFIGURE_DEPENDS python/*.cpp)
nanobind_add_module(lanewise_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${python_sources})
lanewise_compile_options(lanewise_python)
target_link_libraries(lanewise_python PRIVATE lanewise_debug lanewise_gemm)
# PyTorch and CuPy bring their own copies of fmt and of CUDA's runtime.
target_link_options(lanewise_python PRIVATE LINKER:--exclude-libs,ALL)
# A RUNPATH would hide the interpreter's own RPATH, through which conda's Python finds its newer libstdc++.
target_link_options(lanewise_python PRIVATE LINKER:--disable-new-dtags)

set(package ${PROJECT_BINARY_DIR}/python/lanewise)
set_target_properties(lanewise_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/bin)
file(GLOB files CONFIGURE_DEPENDS python/lanewise/*.py* python/lanewise/py.typed)
foreach(file IN LISTS files ITEMS ${PROJECT_SOURCE_DIR}/include)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lanewise ${package}/bin/lanewise SYMBOLIC)

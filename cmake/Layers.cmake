function(lanewise_compile_options target)
  # Contraction would make the bit-exact reference depend on the host's FMA unit.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -Wno-unknown-pragmas
                                           -ffp-contract=off)
  target_compile_definitions(${target} PRIVATE LANEWISE_VERSION="${PROJECT_VERSION}")
  if(LANEWISE_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  if(LANEWISE_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  endif()
endfunction()

# Compiles the target's sources in one batch. Parsing the same headers again is most of a build.
function(lanewise_batch_sources target)
  if(NOT LANEWISE_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # A batch includes its sources, and g++ then takes their file-local types for a header's.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # With its usual heap, g++ spends a tenth of a batch collecting garbage.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>)
endfunction()

# include/lanewise/ links to the public folders. This lets the build reach a private one as <lanewise/NAME/...> too.
set(private_includes ${PROJECT_BINARY_DIR}/private)
function(lanewise_link_folder name)
  if(NOT EXISTS ${PROJECT_SOURCE_DIR}/include/lanewise/${name})
    file(MAKE_DIRECTORY ${private_includes}/lanewise)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${private_includes}/lanewise/${name} SYMBOLIC)
  endif()
endfunction()

# A static library of every source in the folder `name`, which passes the remaining arguments on to its users.
function(lanewise_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.cpp)
  # These are a library of their own, for other programs to load.
  list(FILTER sources EXCLUDE REGEX "/debug/program/stand_in/")
  add_library(lanewise_${name} STATIC ${sources})
  add_library(lanewise::${name} ALIAS lanewise_${name})
  lanewise_compile_options(lanewise_${name})
  lanewise_batch_sources(lanewise_${name})
  lanewise_link_folder(${name})
  target_include_directories(lanewise_${name} PUBLIC $<BUILD_INTERFACE:${private_includes}>)
  target_link_libraries(lanewise_${name} PUBLIC ${ARGN})
endfunction()

# Links the files that match the given globs into `target`, as the function `table` of support/embedded.hpp.
# Files that the build makes follow BUILT.
function(lanewise_embed target table)
  cmake_parse_arguments(arg "" "" BUILT ${ARGN})
  list(TRANSFORM arg_UNPARSED_ARGUMENTS PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE globs)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS ${globs})
  list(APPEND paths ${arg_BUILT})
  set(blobs "")
  set(rows "")
  foreach(path IN LISTS paths)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${path})
    string(MAKE_C_IDENTIFIER lanewise_${name} symbol)
    string(APPEND blobs "EMBED(${symbol}, \"${path}\")\n")
    string(APPEND rows "      {\"${name}\", {${symbol}, ${symbol}_end}},\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${PROJECT_BINARY_DIR}/${table}.cpp @ONLY)
  set_source_files_properties(${PROJECT_BINARY_DIR}/${table}.cpp PROPERTIES OBJECT_DEPENDS "${paths}"
                                                                            SKIP_UNITY_BUILD_INCLUSION ON)
  # ccache cannot see the files that the assembler reads, and never caches a compilation with this option.
  set_source_files_properties(${PROJECT_BINARY_DIR}/${table}.cpp PROPERTIES COMPILE_OPTIONS -save-temps=obj)
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/${table}.cpp)
endfunction()

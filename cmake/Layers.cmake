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

# A static library of every source in the folder `name`, which passes the remaining arguments on to its users.
function(lanewise_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.cpp)
  add_library(lanewise_${name} STATIC ${sources})
  add_library(lanewise::${name} ALIAS lanewise_${name})
  lanewise_compile_options(lanewise_${name})
  target_link_libraries(lanewise_${name} PUBLIC ${ARGN})
  set(layers_so_far ${layers_so_far} ${name} PARENT_SCOPE)
endfunction()

# Reads what lanewise needs from the two files that state it. scripts/requirements.py does the same.
set(requirement_files ${PROJECT_SOURCE_DIR}/runtime/toolkit/requirements.hpp ${PROJECT_SOURCE_DIR}/cmake/packages.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${requirement_files})

file(READ ${PROJECT_SOURCE_DIR}/runtime/toolkit/requirements.hpp header)
string(REGEX MATCH "oldest_cuda = ([0-9]+)" _ "${header}")
math(EXPR major "${CMAKE_MATCH_1} / 1000")
math(EXPR minor "${CMAKE_MATCH_1} % 1000 / 10")
set(oldest_cuda ${major}.${minor})
string(REGEX MATCH "oldest_python = \"([0-9.]+)\"" _ "${header}")
set(oldest_python ${CMAKE_MATCH_1})

file(READ ${PROJECT_SOURCE_DIR}/cmake/packages.json packages_json)
string(JSON modules GET "${packages_json}" modules run)
string(REGEX MATCHALL "[a-z_]+" plotting_modules "${modules}")

# fuzzer.cpp is compiled here too, so that it cannot fall behind.
add_executable(fuzz_tests inputs_test.cpp targets.cpp fuzzer.cpp)
lanewise_compile_options(fuzz_tests)
target_compile_options(fuzz_tests PRIVATE -O0)
target_link_libraries(fuzz_tests PRIVATE test_helpers lanewise_emulator lanewise_reports)
gtest_discover_tests(fuzz_tests TEST_PREFIX fuzz. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

add_executable(parser_benchmark EXCLUDE_FROM_ALL scaling.cpp)
lanewise_compile_options(parser_benchmark)
target_link_libraries(parser_benchmark PRIVATE lanewise_emulator lanewise_reports benchmark::benchmark)

# Clang builds only the parsers, with libFuzzer and the sanitizers. The rest comes from the ordinary build.
find_program(LANEWISE_FUZZ_COMPILER NAMES clang++-19 clang++-18 clang++-17 clang++-16 clang++ DOC "Clang 16 or later")
if(NOT LANEWISE_FUZZ_COMPILER OR LANEWISE_SANITIZE)
  return()
endif()
set(clang ${LANEWISE_FUZZ_COMPILER} -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
set(includes $<TARGET_PROPERTY:lanewise_reports,INCLUDE_DIRECTORIES>)
file(GLOB sources ${PROJECT_SOURCE_DIR}/emulator/ptx/*.cpp ${PROJECT_SOURCE_DIR}/arrays/*.cpp fuzzer.cpp targets.cpp)
foreach(name support/json support/text output/result reports/measurements validators/result/numerics
             validators/result/recording)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/${name}.cpp)
endforeach()
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_custom_command(
    OUTPUT ${name}.o
    COMMAND ${clang} -std=c++20 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -DLANEWISE_VERSION=\"fuzz\"
            "-I$<JOIN:$<FILTER:${includes},EXCLUDE,^/usr/include$>,;-I>" -MD -MF ${name}.d -c ${source} -o ${name}.o
    DEPENDS ${source} DEPFILE ${name}.d COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND objects ${name}.o)
endforeach()
set(libraries lanewise_emulator lanewise_reports lanewise_microbench lanewise_validators lanewise_gemm lanewise_output
              lanewise_runtime lanewise_support lanewise_reference fmt::fmt ZLIB::ZLIB benchmark::benchmark ${cudart})
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:\\0>")
add_custom_command(OUTPUT fuzzer COMMAND ${clang} ${objects} ${libraries} -o fuzzer
                   DEPENDS ${objects} lanewise_emulator lanewise_reports VERBATIM)
add_custom_target(fuzz DEPENDS fuzzer)

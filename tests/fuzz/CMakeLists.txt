# Each NAME_fuzz.cpp is the libFuzzer program fuzz_NAME; `./dev fuzz` builds and runs them.
option(WEIR_FUZZ "Build the libFuzzer targets, which need clang" OFF)
if(NOT WEIR_FUZZ)
  return()
endif()

# Only the parsers' folders are compiled again, instrumented. The linker takes them before the
# libraries' own.
set(sanitizers address,undefined)
file(GLOB parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/serialization/*/*.cpp
  ${PROJECT_SOURCE_DIR}/runtime/frontends/job_file/*.cpp ${PROJECT_SOURCE_DIR}/state/checkpoints/*.cpp
  ${PROJECT_SOURCE_DIR}/runtime/frontends/sql/*/*.cpp ${PROJECT_SOURCE_DIR}/runtime/rewrites/*.cpp)
add_library(weir_fuzzed OBJECT ${parsers})
weir_compile(weir_fuzzed)
target_compile_options(weir_fuzzed PUBLIC -fsanitize=fuzzer-no-link,${sanitizers} -fno-sanitize-recover=all)
target_link_options(weir_fuzzed PUBLIC -fsanitize=fuzzer,${sanitizers} -no-pie)
target_link_libraries(weir_fuzzed
  PUBLIC weir::sql PRIVATE CapnProto::capnp fmt::fmt simdjson::simdjson tomlplusplus::tomlplusplus
  ${WEIR_boost_json_LIBRARY})

file(GLOB targets CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source ${targets})
  string(REGEX REPLACE ".*/(.*)_fuzz.cpp" "fuzz_\\1" name ${source})
  add_executable(${name} ${source})
  weir_compile(${name})
  target_link_libraries(${name} PRIVATE weir_fuzzed)
endforeach()

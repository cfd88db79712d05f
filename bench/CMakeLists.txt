option(WEIR_BUILD_BENCHMARKS "Build the benchmark programs along with the tests" ON)
if(NOT WEIR_BUILD_BENCHMARKS)
  return()
endif()

# NAME.cpp becomes the target bench_NAME and the program bench/NAME, linked to the given libraries.
function(weir_bench_programs pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_executable(bench_${name} ${source})
    weir_compile(bench_${name})
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(bench_${name} PRIVATE ${ARGN})
  endforeach()
endfunction()

weir_bench_programs(*.cpp weir::weir)

# The tools check weir's results, so they share no code with it.
weir_bench_programs(tools/*.cpp)

add_library(bench_count_waits MODULE preload/count_waits.cpp)
weir_compile(bench_count_waits)
set_target_properties(bench_count_waits PROPERTIES PREFIX "" OUTPUT_NAME count_waits)
target_link_libraries(bench_count_waits PRIVATE ${CMAKE_DL_LIBS})

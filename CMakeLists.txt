cmake_minimum_required(VERSION 3.25)
project(weir VERSION 1.0.0 DESCRIPTION "Exactly-once stream joins with repeatable results" LANGUAGES CXX)

option(WEIR_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_STRICT "Treat warnings as errors" OFF)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/components.cmake)

add_subdirectory(serialization)
add_subdirectory(state)
add_subdirectory(actors)
add_subdirectory(runtime)
include(runtime/frontends/cpp/components.cmake)
include(cmake/connectors.cmake)
include(runtime/frontends/sql/component.cmake)
include(runtime/testing/component.cmake)

if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(WEIR_INSTALL)
  include(cmake/install.cmake)
elseif(NOT PROJECT_IS_TOP_LEVEL)
  # Inside another project, only what that project links is built.
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
endif()

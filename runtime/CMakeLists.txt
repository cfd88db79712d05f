option(WEIR_WITH_HTTP "Build --http and `weir status`, on cpp-httplib and prometheus-cpp" ON)

set(left_out program frontends/sql frontends/cpp/sql connectors/http connectors/registry)
foreach(connector kafka postgres s3)
  list(APPEND left_out connectors/${connector} frontends/cpp/${connector} frontends/job_file/${connector})
endforeach()
if(NOT WEIR_WITH_HTTP)
  list(APPEND left_out monitor/http)
endif()

weir_sources(sources EXCLUDE ${left_out})
add_library(weir_runtime STATIC ${sources})
weir_compile(weir_runtime)
target_compile_definitions(weir_runtime
  PRIVATE WEIR_VERSION="${PROJECT_VERSION}" WEIR_WITH_HTTP=$<BOOL:${WEIR_WITH_HTTP}>)
target_link_libraries(weir_runtime
  PUBLIC weir_actors Boost::headers
  PRIVATE fmt::fmt spdlog::spdlog tomlplusplus::tomlplusplus Threads::Threads
          ${WEIR_caf_openssl_LIBRARY} ${WEIR_caf_io_LIBRARY} ${WEIR_ssl_LIBRARY} ${WEIR_crypto_LIBRARY}
          ${WEIR_xxhash_LIBRARY} ${WEIR_boost_iostreams_LIBRARY} ${WEIR_boost_json_LIBRARY}
          CapnProto::capnp)
add_library(weir::weir ALIAS weir_runtime)

if(WEIR_WITH_HTTP)
  include(monitor/http/component.cmake)
endif()

add_executable(weir program/main.cpp)
weir_compile(weir)
target_link_libraries(weir PRIVATE weir::weir)
set_target_properties(weir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The command describes itself. The target `weir_manual` leaves weir.1 and weir.bash beside it.
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/weir.1 ${PROJECT_BINARY_DIR}/weir.bash
  COMMAND weir manual > weir.1
  COMMAND weir completion > weir.bash
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
  DEPENDS weir)
add_custom_target(weir_manual DEPENDS ${PROJECT_BINARY_DIR}/weir.1 ${PROJECT_BINARY_DIR}/weir.bash)
if(PROJECT_IS_TOP_LEVEL)
  set_target_properties(weir_manual PROPERTIES EXCLUDE_FROM_ALL FALSE)
endif()

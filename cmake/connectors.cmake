# The connectors that need a client library. Each is a component of its own, made of the folders of
# its name in runtime/connectors, runtime/frontends/cpp and runtime/frontends/job_file, which the core leaves out.
option(WEIR_WITH_KAFKA "Build weir::kafka, on librdkafka and libcurl" ON)
option(WEIR_WITH_S3 "Build weir::s3, on libcurl" ON)
option(WEIR_WITH_POSTGRES "Build weir::postgres, on libpq" ON)

# The further arguments are its libraries, and after WITH the patterns of more sources.
function(weir_connector name)
  cmake_parse_arguments(arg "" "" "WITH" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${arg_WITH}
       runtime/connectors/${name}/*.cpp runtime/frontends/cpp/${name}/*.cpp runtime/frontends/job_file/${name}/*.cpp)
  add_library(weir_${name} STATIC ${sources})
  weir_compile(weir_${name})
  target_link_libraries(weir_${name} PUBLIC weir::weir PRIVATE fmt::fmt ${arg_UNPARSED_ARGUMENTS})
  weir_component(${name} weir_${name} runtime/${name}.hpp runtime/connectors/${name}/${name}_options.hpp)
  target_link_libraries(weir PRIVATE weir_${name})
endfunction()

if(WEIR_WITH_KAFKA OR WEIR_WITH_S3)
  find_library(WEIR_curl_LIBRARY curl REQUIRED)
  add_library(weir_http_client STATIC runtime/connectors/http/http_client.cpp)
  weir_compile(weir_http_client)
  target_link_libraries(weir_http_client PRIVATE weir::weir ${WEIR_curl_LIBRARY})
endif()

if(WEIR_WITH_KAFKA)
  find_library(WEIR_rdkafka_LIBRARY rdkafka REQUIRED)
  weir_connector(kafka weir_http_client ${WEIR_rdkafka_LIBRARY} ${WEIR_boost_json_LIBRARY}
    WITH serialization/avro/*.cpp runtime/connectors/registry/*.cpp)
endif()

if(WEIR_WITH_S3)
  weir_connector(s3 weir_http_client ${WEIR_crypto_LIBRARY})
endif()

if(WEIR_WITH_POSTGRES)
  find_library(WEIR_pq_LIBRARY pq REQUIRED)
  find_path(WEIR_libpq_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql REQUIRED)
  weir_connector(postgres ${WEIR_pq_LIBRARY} ${WEIR_crypto_LIBRARY})
  target_include_directories(weir_postgres SYSTEM PRIVATE ${WEIR_libpq_INCLUDE_DIR})
endif()

target_compile_definitions(weir PRIVATE
  WEIR_WITH_KAFKA=$<BOOL:${WEIR_WITH_KAFKA}> WEIR_WITH_POSTGRES=$<BOOL:${WEIR_WITH_POSTGRES}>
  WEIR_WITH_S3=$<BOOL:${WEIR_WITH_S3}>)

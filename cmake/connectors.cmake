# The connectors that need a client library. Each is a component of its own, made of the folders of
# its name in runtime/connectors, runtime/frontends/cpp and runtime/frontends/job_file, which the core leaves out.
option(WEIR_WITH_KAFKA "Build weir::kafka, on librdkafka" ON)
option(WEIR_WITH_POSTGRES "Build weir::postgres, on libpq" ON)

function(weir_connector name)
  file(GLOB sources CONFIGURE_DEPENDS
       runtime/connectors/${name}/*.cpp runtime/frontends/cpp/${name}/*.cpp runtime/frontends/job_file/${name}/*.cpp)
  add_library(weir_${name} STATIC ${sources})
  weir_compile(weir_${name})
  target_link_libraries(weir_${name} PUBLIC weir::weir PRIVATE fmt::fmt ${ARGN})
  weir_component(${name} weir_${name} runtime/${name}.hpp runtime/connectors/${name}/${name}_options.hpp)
  target_link_libraries(weir PRIVATE weir_${name})
endfunction()

if(WEIR_WITH_KAFKA)
  find_library(WEIR_rdkafka_LIBRARY rdkafka REQUIRED)
  weir_connector(kafka ${WEIR_rdkafka_LIBRARY})
endif()

if(WEIR_WITH_POSTGRES)
  find_library(WEIR_pq_LIBRARY pq REQUIRED)
  find_path(WEIR_libpq_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql REQUIRED)
  weir_connector(postgres ${WEIR_pq_LIBRARY} ${WEIR_crypto_LIBRARY})
  target_include_directories(weir_postgres SYSTEM PRIVATE ${WEIR_libpq_INCLUDE_DIR})
endif()

target_compile_definitions(weir PRIVATE
  WEIR_WITH_KAFKA=$<BOOL:${WEIR_WITH_KAFKA}> WEIR_WITH_POSTGRES=$<BOOL:${WEIR_WITH_POSTGRES}>)

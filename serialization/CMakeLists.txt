file(GLOB schemas CONFIGURE_DEPENDS wire/*.capnp)
set(CAPNPC_SRC_PREFIX ${CMAKE_CURRENT_SOURCE_DIR}/wire)
set(CAPNPC_OUTPUT_DIR ${PROJECT_BINARY_DIR}/generated/weir/schemas)
file(MAKE_DIRECTORY ${CAPNPC_OUTPUT_DIR})
if(schemas)
  capnp_generate_cpp(schema_sources schema_headers ${schemas})
endif()

# Avro is a part of weir::kafka.
weir_sources(sources EXCLUDE avro)
add_library(weir_serialization STATIC ${sources} ${schema_sources})
weir_compile(weir_serialization)
target_include_directories(weir_serialization SYSTEM PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>)
target_link_libraries(weir_serialization
  PRIVATE CapnProto::capnp fmt::fmt simdjson::simdjson ${WEIR_cctz_LIBRARY} ${WEIR_xxhash_LIBRARY}
          ${WEIR_utf8proc_LIBRARY})

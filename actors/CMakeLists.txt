weir_sources(sources)
add_library(weir_actors STATIC ${sources})
weir_compile(weir_actors)
target_link_libraries(weir_actors
  PUBLIC weir_state
  PRIVATE Boost::headers CapnProto::capnp fmt::fmt Threads::Threads ${WEIR_caf_core_LIBRARY} ${WEIR_cctz_LIBRARY}
          ${WEIR_xxhash_LIBRARY} ${WEIR_re2_LIBRARY} ${WEIR_utf8proc_LIBRARY} ${WEIR_crypto_LIBRARY})

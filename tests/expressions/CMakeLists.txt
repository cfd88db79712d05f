weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})

# The comparison with PostgreSQL starts a server as the connectors' tests do.
if(WEIR_WITH_KAFKA AND WEIR_WITH_POSTGRES)
  target_include_directories(test_expressions SYSTEM PRIVATE ${WEIR_libpq_INCLUDE_DIR})
  target_sources(test_expressions PRIVATE postgres/differential_test.cpp ../connectors/servers.cpp)
  target_link_libraries(test_expressions PRIVATE weir::kafka weir::postgres ${WEIR_pq_LIBRARY} ${WEIR_rdkafka_LIBRARY})
  target_compile_definitions(test_expressions
    PRIVATE WEIR_POSTGRES_SERVER="${PROJECT_SOURCE_DIR}/tests/support/postgres_server")
endif()

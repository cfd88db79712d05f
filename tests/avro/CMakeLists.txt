if(NOT WEIR_WITH_KAFKA OR NOT WEIR_WITH_HTTP)
  return()
endif()

weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_avro PRIVATE weir::kafka ${WEIR_rdkafka_LIBRARY} ${WEIR_httplib_LIBRARY})
target_compile_options(test_avro PRIVATE ${WEIR_httplib_CFLAGS_OTHER})

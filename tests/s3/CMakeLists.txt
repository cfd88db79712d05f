if(NOT WEIR_WITH_S3 OR NOT WEIR_WITH_HTTP)
  return()
endif()

weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_s3 PRIVATE weir::s3 ${WEIR_httplib_LIBRARY})
target_compile_options(test_s3 PRIVATE ${WEIR_httplib_CFLAGS_OTHER})

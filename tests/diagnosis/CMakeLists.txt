weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_diagnosis PRIVATE weir::testing)

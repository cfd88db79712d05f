weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_plans PRIVATE weir::sql)
target_compile_definitions(test_plans PRIVATE WEIR_GOLDEN_PLANS="${CMAKE_CURRENT_SOURCE_DIR}/golden")

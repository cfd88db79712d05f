weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_plans PRIVATE WEIR_GOLDEN_PLANS="${CMAKE_CURRENT_SOURCE_DIR}/golden")

weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_diagnosis PRIVATE weir::testing)

# Each diagnosis runs its job thousands of times, which is thirty times slower under a sanitizer.
# These cases go through each kind of probe there.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set(cases connectors/a_source_that_forgets_its_offset connectors/a_sink_that_appends_again_on_recovery
            impurity/a_static_counter impurity/the_real_date arrival_order/across_partitions
            state_outside/a_counter_in_a_capture)
  list(JOIN cases : filter)
  set_tests_properties(diagnosis PROPERTIES ENVIRONMENT BOOST_TEST_RUN_FILTERS=${filter})
endif()

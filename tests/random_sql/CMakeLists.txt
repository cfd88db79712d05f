find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME random_sql
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/examples/pipeline
          $<TARGET_FILE:Python3::Interpreter> -B ${CMAKE_CURRENT_SOURCE_DIR}/compare.py $<TARGET_FILE:weir>)
set_tests_properties(random_sql PROPERTIES TIMEOUT 600)

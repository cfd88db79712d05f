find_package(Python3 REQUIRED COMPONENTS Interpreter)

weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_sql PRIVATE weir::sql)

string(FIND "${CMAKE_CXX_FLAGS}" -fsanitize sanitizer_flag)
foreach(script language commands promises)
  add_test(NAME sql_${script}
    COMMAND ${CMAKE_COMMAND} -E env WEIR=$<TARGET_FILE:weir> PYTHONPATH=${PROJECT_SOURCE_DIR}/examples/pipeline
            WEIR_SANITIZED=$<NOT:$<EQUAL:${sanitizer_flag},-1>>
            $<TARGET_FILE:Python3::Interpreter> -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}.py)
  set_tests_properties(sql_${script} PROPERTIES TIMEOUT 600)
endforeach()

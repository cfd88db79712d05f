if(NOT WEIR_WITH_POSTGRES)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(copy_table copy_table.cpp)
weir_compile(copy_table)
target_compile_options(copy_table PRIVATE -O0)
target_link_libraries(copy_table PRIVATE weir::postgres)

foreach(script changes failures)
  add_test(NAME postgres_source_${script}
    COMMAND ${CMAKE_COMMAND} -E env WEIR=$<TARGET_FILE:weir> PYTHONPATH=${PROJECT_SOURCE_DIR}/examples/pipeline
            COPY_TABLE=$<TARGET_FILE:copy_table>
            $<TARGET_FILE:Python3::Interpreter> -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}.py)
  set_tests_properties(postgres_source_${script} PROPERTIES TIMEOUT 600)
endforeach()

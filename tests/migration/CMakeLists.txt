find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_library(kill_at_write MODULE kill_at_write.cpp)
target_link_libraries(kill_at_write PRIVATE ${CMAKE_DL_LIBS})

set(variables WEIR=$<TARGET_FILE:weir> KILL_LIBRARY=$<TARGET_FILE:kill_at_write>
  PYTHONPATH=${PROJECT_SOURCE_DIR}/examples/pipeline WITH_POSTGRES=$<BOOL:${WEIR_WITH_POSTGRES}>)
set(command ${CMAKE_COMMAND} -E env ${variables} $<TARGET_FILE:Python3::Interpreter> -B ${CMAKE_CURRENT_SOURCE_DIR}/resume.py)
add_test(NAME migration COMMAND ${command})
set_tests_properties(migration PROPERTIES TIMEOUT 600)

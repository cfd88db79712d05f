find_package(Python3 REQUIRED COMPONENTS Interpreter)

weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})

add_library(kill_at_write MODULE preload/kill_at_write.cpp)
weir_compile(kill_at_write)
# It is loaded ahead of any sanitizer's runtime.
target_compile_options(kill_at_write PRIVATE -O1 -fno-sanitize=all)
target_link_libraries(kill_at_write PRIVATE ${CMAKE_DL_LIBS})

set(variables WEIR=$<TARGET_FILE:weir> KILL_LIBRARY=$<TARGET_FILE:kill_at_write>
  PYTHONPATH=${PROJECT_SOURCE_DIR}/examples/pipeline WITH_POSTGRES=$<BOOL:${WEIR_WITH_POSTGRES}>)
set(command ${CMAKE_COMMAND} -E env ${variables} $<TARGET_FILE:Python3::Interpreter> -B ${CMAKE_CURRENT_SOURCE_DIR}/resume.py)
add_test(NAME stored_jobs COMMAND ${command})
set_tests_properties(stored_jobs PROPERTIES TIMEOUT 600)

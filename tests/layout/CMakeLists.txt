find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME layout COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/includes.py)

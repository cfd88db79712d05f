find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME docs_snippets
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/compile_snippets.py
          ${PROJECT_SOURCE_DIR}/docs ${CMAKE_CXX_COMPILER} -I${WEIR_INCLUDE_DIR})

add_test(NAME docs_tutorial
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run_tutorial.py
          ${PROJECT_SOURCE_DIR}/docs/tutorial.md $<TARGET_FILE:weir>)

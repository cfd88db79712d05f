# Compiles one file of this folder. It must give the errors that its comments name, and no others.
set(source ${CMAKE_CURRENT_LIST_DIR}/${name}.cpp)
set(limit "")
if(compiler_id MATCHES Clang)
  set(limit -ferror-limit=0)
endif()
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C
                        ${compiler} -std=c++20 -fsyntax-only ${limit} -I${include_dir} ${source}
                ERROR_VARIABLE output)

file(STRINGS ${source} messages REGEX "// weir: ")
foreach(message ${messages})
  string(REGEX REPLACE "^ *// " "" message "${message}")
  if(NOT output MATCHES "error: [^\n]*${message}")
    message(FATAL_ERROR "No error says \"${message}\":\n${output}")
  endif()
endforeach()

string(REGEX MATCHALL "error: " errors "${output}")
list(LENGTH errors found)
list(LENGTH messages expected)
if(NOT found EQUAL expected)
  message(FATAL_ERROR "${expected} mistakes gave ${found} errors:\n${output}")
endif()

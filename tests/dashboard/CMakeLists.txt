if(NOT WEIR_WITH_HTTP)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(lacking "")
foreach(component kafka sql)
  if(NOT TARGET weir::${component})
    list(APPEND lacking --without ${component})
  endif()
endforeach()
add_test(NAME dashboard
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/drive.py $<TARGET_FILE:weir> ${lacking})
set_tests_properties(dashboard PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)

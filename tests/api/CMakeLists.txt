weir_test_folder(${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_api PRIVATE weir::caf)

foreach(name wrong wrong_mail)
  add_test(NAME api_${name}_wiring
    COMMAND ${CMAKE_COMMAND} -Dcompiler=${CMAKE_CXX_COMPILER} -Dcompiler_id=${CMAKE_CXX_COMPILER_ID}
            -Dinclude_dir=${WEIR_INCLUDE_DIR} -Dname=${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/wiring/check.cmake)
endforeach()

find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS unit_test_framework)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(weir_test_support STATIC ${support})
weir_compile(weir_test_support)
target_link_libraries(weir_test_support PUBLIC weir::weir fmt::fmt Boost::unit_test_framework)

# Every folder with files named *_test.cpp is one program, test_FOLDER, and one CTest test. A folder
# that needs more has its own CMakeLists.txt, which may call this function and add to its target.
function(weir_test_folder folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${name} ${sources})
  weir_compile(test_${name})
  # The time goes to the library; optimizing the tests themselves would only slow the build.
  target_compile_options(test_${name} PRIVATE -O0)
  target_link_libraries(test_${name} PRIVATE weir_test_support)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true *)
foreach(folder ${folders})
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(EXISTS ${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  elseif(tests)
    weir_test_folder(${folder})
  endif()
endforeach()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Runs the command after `folder` as a test. check.py says how its output is checked.
function(weir_example_test name folder)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/examples/check.py ${folder} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# The sources in a folder become the program example_FOLDER. It and each job file there are tested.
# A folder that needs more has its own CMakeLists.txt, which may call this and add to its target.
function(weir_example folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(example_${name} ${sources})
    weir_compile(example_${name})
    target_compile_options(example_${name} PRIVATE -O0) # Their inputs are small.
    target_link_libraries(example_${name} PRIVATE weir::weir)
    weir_example_test(example_${name} ${folder} $<TARGET_FILE:example_${name}>)
  endif()
  file(GLOB jobs CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.toml ${folder}/*.sql)
  foreach(job ${jobs})
    weir_example_test(example_${job} ${folder} ${PROJECT_BINARY_DIR}/weir run ${job})
  endforeach()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true *)
foreach(folder ${folders})
  if(EXISTS ${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  elseif(IS_DIRECTORY ${folder})
    weir_example(${folder})
  endif()
endforeach()

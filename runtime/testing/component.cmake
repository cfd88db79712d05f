# The simulator is in weir_runtime anyway, for the command `chaos`.
add_library(weir_testing INTERFACE)
target_link_libraries(weir_testing INTERFACE weir::weir)
weir_component(testing weir_testing
  runtime/testing.hpp runtime/testing/faults.hpp runtime/testing/harness.hpp
  runtime/testing/records.hpp runtime/testing/simulator.hpp
  runtime/diagnosis/cause.hpp runtime/diagnosis/testable_sink.hpp)

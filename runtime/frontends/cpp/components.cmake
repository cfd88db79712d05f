weir_component(weir weir_runtime runtime/weir.hpp)

add_library(weir_caf INTERFACE)
target_link_libraries(weir_caf INTERFACE weir::weir Threads::Threads ${WEIR_caf_core_LIBRARY})
weir_component(caf weir_caf runtime/caf.hpp)

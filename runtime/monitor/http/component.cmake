find_library(WEIR_httplib_LIBRARY cpp-httplib REQUIRED)
find_library(WEIR_prometheus_LIBRARY prometheus-cpp-core REQUIRED)
target_link_libraries(weir_runtime PRIVATE ${WEIR_httplib_LIBRARY} ${WEIR_prometheus_LIBRARY})

# The layout of httplib's classes depends on the definitions with which the library was built.
find_package(PkgConfig REQUIRED)
pkg_check_modules(WEIR_httplib REQUIRED cpp-httplib)
target_compile_options(weir_runtime PRIVATE ${WEIR_httplib_CFLAGS_OTHER})

# The dashboard's files become string constants. Its scripts are joined in this order and share one
# scope, so that a page costs few connections, each of which takes a thread of the server.
set(constants "#pragma once\n#include <string_view>\n")
foreach(entry "html;dashboard.html" "css;dashboard.css" "poller;poller.js"
              "js;dom.js;figures.js;parts.js;plots.js;layout.js;graph.js;sections.js;dashboard.js")
  list(POP_FRONT entry kind)
  string(APPEND constants "namespace weir { constexpr std::string_view dashboard_${kind} = R\"weir(")
  foreach(name ${entry})
    set(file ${CMAKE_CURRENT_LIST_DIR}/dashboard/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} content)
    string(APPEND constants "${content}\n")
  endforeach()
  string(APPEND constants ")weir\"; }\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/weir/dashboard_files.h CONTENT "@constants@" @ONLY)

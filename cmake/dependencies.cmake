find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
# Cap'n Proto probes for libatomic with a C program, which g++ rejects when C is not enabled.
set(FOUND_LIBATOMIC TRUE)
find_package(CapnProto REQUIRED CONFIG)
find_package(fmt REQUIRED CONFIG)
find_package(simdjson REQUIRED CONFIG)
find_package(spdlog REQUIRED CONFIG)
find_package(tomlplusplus REQUIRED CONFIG)

# These ship no CMake package.
foreach(library caf_core caf_io caf_openssl ssl crypto lmdb cctz xxhash z zstd utf8proc boost_iostreams boost_json re2)
  find_library(WEIR_${library}_LIBRARY ${library} REQUIRED)
endforeach()

#include <weir/runtime/connectors/postgres/libpq.hpp>

#include <weir/serialization/base/error.hpp>

#include <dlfcn.h>

namespace weir {

void* libpq_function(const char* name) {
  static void* const library = dlopen("libpq.so.5", RTLD_NOW);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function != nullptr) return function;
  throw error{errc::invalid_job,
              "writing to PostgreSQL needs libpq.so.5; on Debian, install the package libpq5"};
}

} // namespace weir

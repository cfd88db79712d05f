#pragma once

// libpq is loaded when a job first needs it. It brings a dozen libraries for LDAP and Kerberos with
// it, and linking them would add about 4 ms to the start of every run.

#include <libpq-fe.h>

namespace weir {

/// Throws `invalid_job` if the library or the function is missing.
void* libpq_function(const char* name);

} // namespace weir

/// The function of that name, as in `WEIR_PQ(PQexec)(connection, text)`.
#define WEIR_PQ(name) reinterpret_cast<decltype(&(name))>(::weir::libpq_function(#name))

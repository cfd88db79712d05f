#pragma once

// PostgreSQL tables, included as <weir/postgres.hpp>. Link weir::postgres.

#include <weir/runtime/frontends/cpp/postgres/postgres.hpp>
#include <weir/weir.hpp>

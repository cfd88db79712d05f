#pragma once

// SQL over typed streams, included as <weir/sql.hpp>. Link weir::sql.

#include <weir/runtime/frontends/cpp/sql/sql_query.hpp>
#include <weir/weir.hpp>

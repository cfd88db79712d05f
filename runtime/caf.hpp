#pragma once

// An application's own CAF actors, included as <weir/caf.hpp>. Link weir::caf.

#include <weir/runtime/frontends/cpp/caf.hpp>
#include <weir/weir.hpp>

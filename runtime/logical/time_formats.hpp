#pragma once

#include <weir/runtime/logical/node.hpp>
#include <weir/serialization/text/time_text.hpp>

namespace weir::logical {

/// How the sources behind a column write it, if it is their time column or a window's bound.
std::vector<time_format> time_formats_of(const relation& rows, const std::string& column);

} // namespace weir::logical

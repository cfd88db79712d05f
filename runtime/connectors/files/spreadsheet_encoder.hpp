#pragma once

#include <weir/serialization/rows/schema.hpp>
#include <weir/serialization/text/row_encoder.hpp>

#include <memory>

namespace weir {

/// CSV in which text stays text when a spreadsheet opens it: a cell or column name that starts with
/// `=`, `+`, `-` or `@`, goes on, and is no number gets a leading apostrophe.
std::unique_ptr<row_encoder> make_spreadsheet_encoder(schema columns);

} // namespace weir

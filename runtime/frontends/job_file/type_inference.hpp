#pragma once

#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

namespace weir {

using column_warning = std::function<void(const std::string& column, const std::string& text)>;

/// The columns of `format`, which are undeclared, each with the narrowest type that loses nothing
/// of its values: `007` is text. It reads all of a finite input, and what an endless one has now,
/// up to a million rows. An endless one without rows gives no columns. If `format` is `inferred`,
/// further fields of JSON rows follow. It warns of a column that a few values make text.
schema infer_types(const row_format& format, const source_input& input, file_system& files,
                   const column_warning& warn);

} // namespace weir

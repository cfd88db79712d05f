#pragma once

#include <weir/runtime/connectors/files/file_source.hpp>

namespace weir {

/// Gets some rows of one partition and the bad ones among them. Returns whether to go on.
using scan_visitor =
    std::function<bool(const partition&, const batch& rows, std::span<const bad_row> bad)>;

/// Reads the partitions of finite files in turn, outside any job. Returns whether it came to their
/// end within `most_rows`.
bool scan_input(const file_input& input, row_format format, file_system& files,
                std::size_t most_rows, const scan_visitor& visit);

/// The same for any source. It leaves a partition that has nothing more for now.
bool scan_source(const source_connector& connector, const schema& columns, file_system& files,
                 std::size_t most_rows, const scan_visitor& visit);

} // namespace weir

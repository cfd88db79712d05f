#include <weir/runtime/frontends/job_file/input_scan.hpp>

#include <algorithm>

namespace weir {

bool scan_input(const file_input& input, row_format format, file_system& files,
                std::size_t most_rows, const scan_visitor& visit) {
  constexpr std::size_t rows_at_once = 4096;
  const connector_context context{.columns = format.columns,
                                  .files = &files,
                                  .now = [] { return timestamp{}; },
                                  .wake = [] {},
                                  .warn = [](const std::string&) {}};
  const auto connector = input.connector(std::move(format));
  const auto source = connector->open(context, {});
  for (const partition& each : source->partitions()) {
    const auto reader = source->open(each, std::nullopt);
    for (auto status = read_status::more; status == read_status::more;) {
      if (most_rows == 0) return false;
      read_result found;
      status = reader->read(found, std::min(most_rows, rows_at_once));
      most_rows -= found.rows.rows() + found.bad.size();
      if (!visit(each, found.rows.take(), found.bad.size())) return false;
    }
  }
  return true;
}

} // namespace weir

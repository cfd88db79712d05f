#include <weir/runtime/frontends/job_file/input_scan.hpp>

#include <algorithm>
#include <thread>

namespace weir {

bool scan_input(const file_input& input, row_format format, file_system& files,
                std::size_t most_rows, const scan_visitor& visit) {
  const schema columns = format.columns;
  return scan_source(*input.connector(std::move(format)), columns, files, most_rows, visit);
}

bool scan_source(const source_connector& connector, const schema& columns, file_system& files,
                 std::size_t most_rows, const scan_visitor& visit) {
  constexpr std::size_t rows_at_once = 4096;
  // A broker's first rows take a moment to come.
  int patience = 100;
  const connector_context context{.columns = columns,
                                  .files = &files,
                                  .now = [] { return timestamp{}; },
                                  .wake = [] {},
                                  .warn = [](const std::string&) {}};
  const auto source = connector.open(context, {});
  for (const partition& each : source->partitions()) {
    const auto reader = source->open(each, std::nullopt);
    bool has_rows = false;
    for (auto status = read_status::more; status == read_status::more;) {
      if (most_rows == 0) return false;
      read_result found;
      status = reader->read(found, std::min(most_rows, rows_at_once));
      most_rows -= found.rows.rows() + found.bad.size();
      if (found.rows.rows() > 0) has_rows = true;
      if (status == read_status::waiting && !has_rows && patience-- > 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
        status = read_status::more;
      }
      if (!visit(each, found.rows.take(), found.bad)) return false;
    }
  }
  return true;
}

} // namespace weir

#include <weir/actors/contracts/sink.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

namespace weir {

rows_rejected::rows_rejected(std::vector<rejection> rows)
    : error{errc::bad_input, rows.at(0).reason}, rows_{
                                                     std::make_shared<const std::vector<rejection>>(
                                                         std::move(rows))} {}

error rows_for_another_destination(const std::string& sink) {
  return {errc::incompatible_state,
          fmt::format("sink '{0}' had another kind of destination, and the last checkpoint holds "
                      "rows that may not have reached it; run the job as it was and stop it "
                      "cleanly before you change it, or give the sink a new name",
                      sink)};
}

} // namespace weir

#include <weir/runtime/frontends/cpp/aggregators.hpp>

#include <compare>

namespace weir::detail {
namespace {

std::strong_ordering compare_cells(cell one, cell other) {
  if (one.kind != other.kind) {
    // A number too large for an integer cell is JSON, and above all that fit.
    const bool huge = one.kind == cell_kind::json && other.kind == cell_kind::integer;
    const bool fits = one.kind == cell_kind::integer && other.kind == cell_kind::json;
    return huge || fits ? other.kind <=> one.kind : one.kind <=> other.kind;
  }
  switch (one.kind) {
  case cell_kind::integer: return one.integer() <=> other.integer();
  case cell_kind::time: return one.time() <=> other.time();
  case cell_kind::real:
    if (one.real() < other.real()) return std::strong_ordering::less;
    if (one.real() > other.real()) return std::strong_ordering::greater;
    break;
  default: break;
  }
  return one.bytes <=> other.bytes;
}

} // namespace

bool content_order::less(row_view one, row_view other) {
  cell_reader others = other.cells();
  for (cell_reader cells = one.cells(); !cells.done();) {
    const std::strong_ordering order = compare_cells(cells.next(), others.next());
    if (std::is_neq(order)) return std::is_lt(order);
  }
  return false;
}

std::string top_settings(std::size_t limit) {
  if (limit == 0) throw error{errc::invalid_job, "the limit of a top list must be above zero"};
  return "top " + std::to_string(limit);
}

} // namespace weir::detail

#include <weir/actors/tasks/row_sampler.hpp>

#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/value_parser.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t longest_sample_text = 200;
constexpr std::size_t most_sample_cells = 64;

/// A row may have megabytes, and a sample must cost next to nothing.
constexpr std::size_t longest_copied = 4 * longest_sample_text + 4;

void copy_start_of(row_view row, std::string& to) {
  byte_buffer shortened;
  cell_reader cells = row.cells();
  for (std::size_t index = 0; index < most_sample_cells && !cells.done(); ++index) {
    const cell next = cells.next();
    if (next.bytes.size() <= longest_copied) {
      row_writer{shortened}.add(next);
    } else if (next.is_textual()) {
      row_writer{shortened}.text(next.bytes.substr(0, longest_copied));
    } else {
      row_writer{shortened}.text("(" + std::to_string(next.bytes.size()) + " bytes)");
    }
  }
  to = shortened.view();
}

} // namespace

std::string sample_text(std::string_view text) {
  const std::string_view start =
      first_characters(text.substr(0, longest_copied), longest_sample_text);
  return std::string{start} + (start.size() < text.size() ? "..." : "");
}

void keep_sample(row_sample latest, std::vector<row_sample>& samples) {
  if (samples.size() == most_row_samples) samples.erase(samples.begin());
  samples.push_back(std::move(latest));
}

row_sample& row_sampler::add(const record& row, timestamp now) {
  slot& next = ring_[added_++ % ring_.size()];
  if (row.size <= longest_copied) {
    next.bytes = row.row().bytes();
  } else {
    copy_start_of(row.row(), next.bytes);
  }
  next.sample.seen = now;
  next.sample.count = row.count;
  return next.sample;
}

void row_sampler::show(std::vector<row_sample>& shown) {
  for (shown_ = std::max(shown_, added_ - std::min(added_, ring_.size())); shown_ < added_;
       ++shown_) {
    const slot& next = ring_[shown_ % ring_.size()];
    row_sample made = next.sample;
    for (cell_reader cells{next.bytes}; !cells.done() && made.cells.size() < most_sample_cells;) {
      const cell value = cells.next();
      made.cells.emplace_back();
      if (!value.is_null()) made.cells.back() = sample_text(to_string(value));
    }
    keep_sample(std::move(made), shown);
  }
}

} // namespace weir

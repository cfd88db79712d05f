#include <weir/runtime/connectors/files/parsed_ahead.hpp>

#include <weir/serialization/base/error.hpp>

#include <ctime>

namespace weir {
namespace {

/// These clocks decide only which thread parses a row, so no result depends on them.
duration read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return std::chrono::seconds{now.tv_sec} + duration{now.tv_nsec};
}

} // namespace

parsed_ahead::parsed_ahead(std::shared_ptr<open_file> file, std::size_t threads,
                           block_parsers::parser_maker make_parser)
    : file_{std::move(file)}, threads_{threads}, make_parser_{std::move(make_parser)},
      began_{read_clock(CLOCK_MONOTONIC)}, cpu_before_{read_clock(CLOCK_THREAD_CPUTIME_ID)} {}

/// Handing rows over costs a copy. Of two cores, the rest of the job is likely to need the other,
/// unless the reader is hardly ever kept waiting.
bool parsed_ahead::is_worth_threads() const {
  if (threads_ > 2) return true;
  const duration passed = read_clock(CLOCK_MONOTONIC) - began_;
  return passed >= std::chrono::milliseconds{30} &&
         read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ >= passed / 10 * 9;
}

bool parsed_ahead::has_rows(text_window& window, const text_position& at) {
  const std::uint64_t index = window.offset() / text_window::hashed_block;
  if (block_ != nullptr || index < next_block_) return block_ != nullptr;
  next_block_ = index + 1;
  if (!parsers_) {
    if (!is_worth_threads()) return false;
    parsers_ = std::make_unique<block_parsers>(file_, threads_, make_parser_);
  }
  parsed_block& block = parsers_->take(index);
  if (block.is_usable && join(block, window, at)) {
    pause_ /= 2;
    block_ = &block;
    return true;
  }
  // In a file that is full of bad rows, the other threads' work would only be wasted.
  constexpr std::uint64_t longest_pause = 256;
  next_block_ += pause_ / 4;
  pause_ = std::min(2 * pause_ + 1, longest_pause);
  return false;
}

bool parsed_ahead::join(parsed_block& block, text_window& window, const text_position& at) {
  const auto skipped = static_cast<std::uint64_t>(window.cursor().next - window.unread().data());
  const std::uint64_t here = window.offset() + skipped;
  if (here < block.start || here >= block.end) return false;
  const char* const first = block.text.data();
  text_cursor passed{first + (block.start - block.text_offset), first + (here - block.text_offset)};
  read_ = settled_ = pass_rows(block, passed, SIZE_MAX / 2);
  if (passed.next != passed.end || !block.is_usable || !window.adopt(block.text, block.text_offset))
    return false;
  window.consume(skipped);
  line_shift_ = at.line - passed.line;
  return true;
}

std::size_t parsed_ahead::read(text_window& window, text_position& at, batch_builder& into,
                               std::size_t most_rows) {
  const std::span<const record> all = block_->rows.records;
  const std::size_t count = std::min(most_rows, all.size() - read_);
  into.add_run(all.subspan(read_, count), line_shift_ + at.inline_rows);
  read_ += count;
  if (read_ == all.size()) {
    window.consume_hashed(block_->end - window.offset(), block_->index, block_->hash);
    at.line = block_->end_line + line_shift_;
    block_ = nullptr;
  }
  return count;
}

void parsed_ahead::settle(text_window& window, text_position& at) {
  if (block_ == nullptr || settled_ == read_) return;
  const char* const first = window.unread().data();
  text_cursor text{first, first + (block_->end - window.offset())};
  text.line = at.line;
  settled_ += pass_rows(*block_, text, read_ - settled_);
  WEIR_ASSERT(settled_ == read_);
  window.consume(static_cast<std::size_t>(text.next - first));
  at.line = text.line;
}

std::size_t parsed_ahead::pass_rows(parsed_block& block, text_cursor& text, std::size_t most_rows) {
  if (text.next == text.end) return 0;
  batch_builder ignored;
  return block.parser->parse(text, most_rows, ignored,
                             [&](std::uint64_t /*line*/, const std::string& /*reason*/,
                                 std::string_view /*text*/) { block.is_usable = false; });
}

} // namespace weir

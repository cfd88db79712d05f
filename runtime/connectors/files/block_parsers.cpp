#include <weir/runtime/connectors/files/block_parsers.hpp>

#include <weir/serialization/text/row_converter.hpp>

#include <algorithm>

namespace weir {
namespace {

/// How far past its block the last line may end. A longer one is left to the file's own parser.
constexpr std::size_t block_overhang = 4096;

} // namespace

block_parsers::block_parsers(std::shared_ptr<open_file> file, std::size_t threads,
                             parser_maker make_parser)
    : file_{std::move(file)}, depth_{2 * threads}, make_parser_{std::move(make_parser)} {
  threads_.reserve(threads);
  try {
    while (threads_.size() + 1 < threads) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    // With fewer threads it only takes longer.
    depth_ = 2 * (threads_.size() + 1);
  }
}

block_parsers::~block_parsers() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  queued_.notify_all();
  for (std::thread& each : threads_) each.join();
}

parsed_block& block_parsers::take(std::uint64_t index) {
  using enum parsed_block::progress;
  if (taken_) recycle(std::move(taken_));
  std::unique_lock lock{mutex_};
  while (!ahead_.empty() && ahead_.front()->index < index) {
    done_.wait(lock, [this] { return ahead_.front()->state != running; });
    recycle(std::move(ahead_.front()));
    ahead_.pop_front();
  }
  while (ahead_.size() < depth_) {
    if (spare_.empty()) spare_.push_back(std::make_unique<parsed_block>());
    parsed_block& next = *spare_.back();
    if (!next.parser) {
      next.parser = make_parser_([&next](const std::string& /*text*/) { next.is_usable = false; });
    }
    next.index = index + ahead_.size();
    next.state = queued;
    ahead_.push_back(std::move(spare_.back()));
    spare_.pop_back();
    queued_.notify_one();
  }
  while (ahead_.front()->state != done) {
    if (!run_one(lock)) done_.wait(lock);
  }
  taken_ = std::move(ahead_.front());
  ahead_.pop_front();
  return *taken_;
}

void block_parsers::recycle(std::unique_ptr<parsed_block> block) {
  // A parser remembers what it has met with, and may have met it in text that it misread.
  if (!block->is_usable) {
    block->parser.reset();
    block->builder = {};
  }
  block->rows = {};
  spare_.push_back(std::move(block));
}

void block_parsers::work() {
  for (std::unique_lock lock{mutex_}; !stopping_;) {
    if (!run_one(lock)) queued_.wait(lock);
  }
}

bool block_parsers::run_one(std::unique_lock<std::mutex>& lock) {
  using enum parsed_block::progress;
  const auto found =
      std::ranges::find_if(ahead_, [](const auto& each) { return each->state == queued; });
  if (found == ahead_.end()) return false;
  parsed_block& block = **found;
  block.state = running;
  lock.unlock();
  try {
    parse(block);
  } catch (const std::exception&) {
    // The file's own reader meets the same trouble in its turn, and reports it.
    block.is_usable = false;
  }
  lock.lock();
  block.state = done;
  done_.notify_one();
  return true;
}

void block_parsers::parse(parsed_block& block) const {
  constexpr std::size_t before = text_window::marked_tail;
  constexpr std::size_t block_end = before + text_window::hashed_block;
  constexpr std::size_t size = block_end + block_overhang;
  block.is_usable = false;
  block.text_offset = block.index * text_window::hashed_block - before;
  block.text.clear();
  char* const room = block.text.room(size + text_padding);
  if (file_->read(block.text_offset, {room, size}) < size) return;
  std::memset(room + size, 0, text_padding);
  block.text.grow_to(room + size);

  const std::string_view text = block.text.view();
  const std::size_t first_end = text.find('\n', before - 1);
  if (first_end >= block_end - 1) return;
  const std::size_t last_end = text.find('\n', block_end - 1);
  text_cursor lines{room + first_end + 1,
                    room + (last_end == std::string_view::npos ? text.rfind('\n') : last_end) + 1};
  block.hash = text_window::hash_block(text.substr(before, text_window::hashed_block));
  block.start = block.text_offset + first_end + 1;

  block.is_usable = true;
  block.parser->parse(lines, SIZE_MAX / 2, block.builder,
                      [&](std::uint64_t /*line*/, const std::string& /*reason*/,
                          std::string_view /*text*/) { block.is_usable = false; });
  if (lines.inline_rows != 0 || !block.parser->can_split_at(1)) block.is_usable = false;
  block.rows = block.builder.take();
  block.end = block.text_offset + static_cast<std::uint64_t>(lines.next - room);
  block.end_line = lines.line;
}

} // namespace weir

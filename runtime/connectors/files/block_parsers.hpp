#pragma once

#include <weir/runtime/connectors/files/text_window.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace weir {

/// The rows of the lines that start in one hashed block of a file, parsed on the guess that the
/// first of those lines starts a row. Their lines count from 1.
struct parsed_block {
  enum class progress : std::uint8_t { queued, running, done };

  std::uint64_t index = 0;
  progress state = progress::queued;
  std::unique_ptr<text_parser> parser;

  /// It was read whole, and its parser had nothing to report. The rest counts only then.
  bool is_usable = false;

  /// The block, with some text on both sides of it, and where in the file that starts.
  byte_buffer text;
  std::uint64_t text_offset = 0;
  std::uint64_t hash = 0;

  /// It is kept from block to block, since it then knows how much room to take.
  batch_builder builder;
  batch rows;

  /// The offset of the first line, and the offset and line after the last whole row.
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t end_line = 1;
};

/// Threads that read, hash and parse the blocks of a file ahead of the one that uses them. They
/// hold at most two blocks each.
class block_parsers {
public:
  /// Makes a parser that can start at any line, and gives it that function to warn with.
  using parser_maker =
      std::function<std::unique_ptr<text_parser>(std::function<void(const std::string&)>)>;

  /// The caller is one of the `threads`.
  block_parsers(std::shared_ptr<open_file> file, std::size_t threads, parser_maker make_parser);
  ~block_parsers();
  block_parsers(const block_parsers&) = delete;
  block_parsers& operator=(const block_parsers&) = delete;

  /// Waits for a block, which lasts until the next call. Indexes must rise, from 1.
  parsed_block& take(std::uint64_t index);

private:
  void recycle(std::unique_ptr<parsed_block> block);
  void work();

  /// Runs the first queued block, without the lock, and says whether there was one.
  bool run_one(std::unique_lock<std::mutex>& lock);
  void parse(parsed_block& block) const;

  std::shared_ptr<open_file> file_;
  std::size_t depth_;
  parser_maker make_parser_;
  std::unique_ptr<parsed_block> taken_;
  std::vector<std::unique_ptr<parsed_block>> spare_;

  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable done_;
  std::deque<std::unique_ptr<parsed_block>> ahead_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

} // namespace weir

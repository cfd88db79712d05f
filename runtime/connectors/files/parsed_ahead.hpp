#pragma once

// One large file on many cores. Other threads parse the blocks ahead of the reader, each from its
// first line on. That line may lie within a quoted cell, so a block's rows are used only if the
// reader has itself come to a row's end at which the block's parser came to one too. All else, such
// as a block with a bad row, is left to the reader's own parser. So rows, lines, messages and
// positions are those of a serial read, however the threads run.

#include <weir/runtime/connectors/files/block_parsers.hpp>
#include <weir/runtime/connectors/files/file_position.hpp>

namespace weir {

class parsed_ahead {
public:
  parsed_ahead(std::shared_ptr<open_file> file, std::size_t threads,
               block_parsers::parser_maker make_parser);

  /// Whether it has the rows that follow `at`. If so, only it may move the window until it has not.
  bool has_rows(text_window& window, const text_position& at);

  /// Adds up to `most_rows` of them, and returns how many.
  std::size_t read(text_window& window, text_position& at, batch_builder& into,
                   std::size_t most_rows);

  /// Moves the window and `at` past the rows that were read. Otherwise that waits for a block's
  /// end.
  void settle(text_window& window, text_position& at);

private:
  [[nodiscard]] bool is_worth_threads() const;
  bool join(parsed_block& block, text_window& window, const text_position& at);

  /// Finds the end of rows, by parsing them again. Returns how many there were.
  static std::size_t pass_rows(parsed_block& block, text_cursor& text, std::size_t most_rows);

  std::shared_ptr<open_file> file_;
  std::size_t threads_;
  block_parsers::parser_maker make_parser_;

  /// When it was made, by the steady clock and by the CPU time of the reader's thread.
  duration began_;
  duration cpu_before_;

  std::unique_ptr<block_parsers> parsers_;
  parsed_block* block_ = nullptr;

  /// Of the block's rows: those that were read, and those that the window has passed.
  std::size_t read_ = 0;
  std::size_t settled_ = 0;

  /// What makes the file's lines of the block's.
  std::uint64_t line_shift_ = 0;

  /// The next block to try, and how many to leave out if it is of no use.
  std::uint64_t next_block_ = 1;
  std::uint64_t pause_ = 0;
};

} // namespace weir

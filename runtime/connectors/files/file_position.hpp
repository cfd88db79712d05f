#pragma once

#include <weir/runtime/connectors/files/text_window.hpp>

namespace weir {

/// How far the text of one file has been read.
struct text_position {
  text_mark read;
  text_digest digest;
  std::uint64_t line = 1;
  std::uint64_t inline_rows = 0;

  /// The end of the first row; at offset 0 while there has been none.
  text_mark first_row;

  /// The rest of this line belongs to a row that was refused for its length.
  bool in_long_row = false;

  [[nodiscard]] bool has_rows() const { return first_row.offset != 0; }
};

/// What a following source knows of a file besides its text.
struct file_history {
  std::uint32_t ordinal = 0;

  /// Its path when it was first seen, and its path now; both as the job's pattern spells them.
  std::string home;
  std::string path;

  /// As it was when it was last found to hold the text that has been read.
  file_status status;

  /// Rotated files outside the pattern that were modified by then are older than the job.
  std::int64_t older_than_job = 0;

  /// The partition that had ended in this same file before the file grew again.
  std::string predecessor;

  bool ended = false;

  /// No file under the source's folders holds it any more.
  bool gone = false;

  /// The file has been seen to grow since the reader last came to its end.
  bool has_unread = false;
};

/// The stored position of a file partition.
struct file_position {
  text_position text;
  file_history history;

  /// Empty bytes stand for the start.
  static file_position decode(std::string_view bytes);
  [[nodiscard]] std::string encode() const;
};

} // namespace weir

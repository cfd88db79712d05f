#pragma once

#include <weir/runtime/connectors/files/file_aliases.hpp>
#include <weir/runtime/connectors/files/file_names.hpp>
#include <weir/runtime/connectors/files/text_reader.hpp>

namespace weir {

/// What the logs of one following source share.
struct follow_setup {
  file_pattern pattern;
  text_reading how;
  connector_context context;
  file_aliases aliases;

  /// How many logs have not ended.
  std::size_t live_logs = 0;

  /// A window on a file that may still be being written.
  [[nodiscard]] text_window look_at(const std::filesystem::path& file) const;
};

/// One log's text, read from whichever file holds it now. It ends once it has been rotated away and
/// its writer has left it.
class followed_log {
public:
  followed_log(std::shared_ptr<const follow_setup> setup, std::string name, file_position position)
      : setup_{std::move(setup)}, name_{std::move(name)}, stored_{std::move(position)} {}

  read_status read(read_result& into, std::size_t most_rows);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const file_history& history() const { return stored_.history; }
  [[nodiscard]] file_position position() const;
  [[nodiscard]] bool has_rows() const { return position().text.has_rows(); }

  /// No file under the source's folders holds it any more.
  [[nodiscard]] bool is_gone() const { return gone_; }

  /// Whether this file starts with the text that has been read.
  [[nodiscard]] text_match compare(const std::filesystem::path& file, const file_status& status);

  /// Records a file that `compare` has accepted.
  void found_at(const std::filesystem::path& file, const file_status& status);

  /// Nothing more can be read, except through a descriptor that is still open. Says whether one is.
  bool lose();

  /// Records a copy that was taken before the last rows were read, and so has nothing to add.
  void found_stale_copy(const std::filesystem::path& file, const file_status& status);

  /// `superseded`: the writer is known to have gone on in another file.
  void set_rotated(bool rotated, bool superseded);

private:
  bool open();
  void close();
  [[nodiscard]] bool has_been_left();

  std::shared_ptr<const follow_setup> setup_;
  std::string name_;

  /// Its text position counts only while there is no reader.
  file_position stored_;
  std::shared_ptr<disk_input> input_;
  std::unique_ptr<text_reader> reader_;

  bool gone_ = false;
  bool exhausted_ = false;
  bool rotated_ = false;
  bool superseded_ = false;
  std::optional<timestamp> quiet_since_;
};

} // namespace weir

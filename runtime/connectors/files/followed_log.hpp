#pragma once

#include <weir/runtime/connectors/files/file_aliases.hpp>
#include <weir/runtime/connectors/files/file_names.hpp>
#include <weir/runtime/connectors/files/reader_pool.hpp>
#include <weir/runtime/connectors/files/text_reader.hpp>

namespace weir {

/// What the logs of one following source share.
struct follow_setup {
  file_pattern pattern;
  text_reading how;
  connector_context context;
  file_aliases aliases;

  /// As in `file_options`.
  bool read_replaced = false;

  /// How many logs have not ended.
  std::size_t live_logs = 0;

  /// Set for each instance.
  std::shared_ptr<reader_pool> readers = {};

  /// A window on a file that may still be being written.
  [[nodiscard]] text_window look_at(const std::filesystem::path& file) const;
};

/// One log's text, read from whichever file holds it now. It ends once it has been rotated away and
/// its writer has left it.
class followed_log {
public:
  followed_log(std::shared_ptr<const follow_setup> setup, std::string name, file_position position)
      : setup_{std::move(setup)}, name_{std::move(name)}, stored_{std::move(position)},
        seat_{*setup_->readers}, exhausted_{stored_.history.gone} {}

  read_status read(read_result& into, std::size_t most_rows);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const file_history& history() const { return stored_.history; }
  [[nodiscard]] file_position position() const;
  [[nodiscard]] bool has_rows() const {
    return reader_ ? reader_->has_rows() : stored_.text.has_rows();
  }

  [[nodiscard]] bool is_gone() const { return history().gone; }

  /// Whether this file starts with the text that has been read.
  [[nodiscard]] text_match compare(const std::filesystem::path& file, const file_status& status);

  /// Whether this file, which `compare` has not accepted, starts with the log's first row.
  [[nodiscard]] bool starts_alike(const std::filesystem::path& file) const;

  /// Whether this file, which has taken its place, may yet grow into the text that has been read.
  /// If so, nothing is read until it is found again.
  bool awaits_rewrite(const std::filesystem::path& file, const file_status& status);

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
  void keep_within_budget(read_status status);
  read_status read_on(read_result& into, std::size_t most_rows);
  read_status read_last_line(read_result& into);
  [[nodiscard]] bool has_been_left();
  [[nodiscard]] bool has_rested(const file_status& status, duration time);
  void warn(const std::string& message) const;

  std::shared_ptr<const follow_setup> setup_;
  std::string name_;

  /// Its text position counts only while there is no reader.
  file_position stored_;
  std::shared_ptr<disk_input> input_;
  std::unique_ptr<text_reader> reader_;
  reader_pool::seat seat_;

  /// Its reader was closed to save memory; if at the file's end, the file as it was then.
  bool was_closed_ = false;
  bool has_warned_ = false;
  std::optional<file_status> read_whole_;

  bool exhausted_;
  bool rotated_ = false;
  bool superseded_ = false;
  std::optional<timestamp> quiet_since_;

  /// When the file was first seen as it is now.
  file_status seen_as_;
  timestamp seen_since_;

  /// What has taken the log's place, while that is being written.
  std::optional<file_status> rewrite_;

  /// The file as it was when its end proved to be unfinished, which is not tried again.
  std::optional<file_status> cut_off_;
  std::optional<file_status> unended_;
};

} // namespace weir

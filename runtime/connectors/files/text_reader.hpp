#pragma once

#include <weir/actors/contracts/source.hpp>
#include <weir/runtime/connectors/files/file_options.hpp>
#include <weir/runtime/connectors/files/file_position.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/json/json_decoder.hpp>

namespace weir {

json_dialect dialect_of(file_format format);

class parsed_ahead;

/// How the files of one source are read.
struct text_reading {
  file_format format = file_format::csv;
  text_settings settings;
  std::string encoding;

  /// All files of a source together get a fixed share of descriptors and of memory.
  static bool keeps_open(std::size_t files) { return files <= 64; }
  static std::size_t step(std::size_t files);
};

/// Runs `action`, and puts the file's name before any complaint about its content.
template <class Action>
auto naming_file(const std::string& label, Action action) {
  try {
    return action();
  } catch (const cut_off_input& failure) {
    throw cut_off_input{label + ": " + failure.what()};
  } catch (const error& failure) {
    if (failure.code() != errc::bad_input) throw;
    throw error{errc::bad_input, label + ": " + failure.what()};
  }
}

/// Whether the text after a mark goes on with the line before it, which was read as a CSV row.
bool continues_last_row(const text_window& text, const text_position& read, file_format format);

/// Reads the rows of one file or pipe, from a position on.
class text_reader {
public:
  text_reader(std::shared_ptr<raw_input> raw, const text_reading& how, std::string label,
              std::size_t step);
  ~text_reader();
  text_reader(const text_reader&) = delete;
  text_reader& operator=(const text_reader&) = delete;

  /// Lets it parse on that many threads, if its input is a plain file that is kept open and does
  /// not grow. `how` must outlive it.
  void use_threads(std::size_t threads, const text_reading& how) {
    threads_ = threads;
    how_ = &how;
  }

  /// Comes before any `read`. Says whether the text up to there is what was read before.
  bool resume(const text_position& from);

  /// For a reader that replaces one which was closed to save memory. It repeats no warning, and
  /// `keeps_turn` until it has read enough to be worth the cost of opening it.
  bool reopen(const text_position& from, bool had_warned);

  [[nodiscard]] bool has_warned() const { return has_warned_; }

  /// About how much memory it holds.
  [[nodiscard]] std::size_t footprint() const { return parser_bytes_ + window_->footprint(); }

  /// Has the text end at an offset that an earlier reader of it had reached.
  void stop_at(std::uint64_t offset) { stop_ = offset; }

  /// Without `stop_at`, `ended` comes only once `raw` has ended.
  read_status read(read_result& into, std::size_t most_rows);

  /// Whether `read` has left text that may be the start of a row.
  [[nodiscard]] bool has_partial_row() const;

  /// Reads one row from that text as if the file ended there, and says whether it made a good one,
  /// or a bad one of whole lines. The reader must not be used afterwards, but for its `position`.
  bool read_partial_row(read_result& into);

  [[nodiscard]] text_position position();
  [[nodiscard]] bool has_rows() const { return position_.has_rows(); }

private:
  read_status read_rows(read_result& into, std::size_t most_rows, duration patience);
  std::size_t parse(read_result& into, std::size_t most_rows);
  bool has_rows_ahead();
  [[nodiscard]] bool sees_stop() const;
  [[nodiscard]] text_cursor cursor() const;
  void advance_to(const text_cursor& text);
  void refuse_long_row(read_result& into);

  std::shared_ptr<raw_input> raw_;
  std::string label_;
  file_format format_;
  std::string encoding_;
  std::size_t step_;
  std::unique_ptr<text_window> window_;
  std::unique_ptr<text_parser> parser_;
  std::size_t parser_bytes_;
  text_position position_;

  std::size_t threads_ = 1;
  const text_reading* how_ = nullptr;
  std::unique_ptr<parsed_ahead> ahead_;

  std::uint64_t turn_end_ = 0;
  bool has_warned_ = false;
  bool is_quiet_ = false;

  /// The unread text has been found to hold no whole row.
  bool starved_ = true;

  std::uint64_t stop_ = UINT64_MAX;

  /// All that is left before the stop is a last row without a line end.
  bool at_last_row_ = false;
};

} // namespace weir

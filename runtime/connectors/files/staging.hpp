#pragma once

#include <weir/actors/contracts/fencing.hpp>
#include <weir/actors/contracts/sink.hpp>
#include <weir/runtime/connectors/files/file_options.hpp>
#include <weir/serialization/text/row_encoder.hpp>
#include <weir/state/files/file_system.hpp>

namespace weir {

std::unique_ptr<row_encoder> make_row_encoder(file_format format, const schema& columns);

/// A short mark for file names, which tells the job and the sink.
std::string sink_mark(const connector_context& context);

/// Whether `text` starts with the mark of any sink of this job. Without a state, nothing does.
bool has_job_mark(const connector_context& context, std::string_view text);

/// What a writer has made durable for a checkpoint.
struct staged_piece {
  /// Empty if there are no bytes.
  std::string name;
  std::uint64_t size = 0;

  /// Where it goes in a single output file.
  std::uint64_t offset = 0;

  /// The writer goes on adding to the file, past `size`.
  bool open = false;

  std::uint64_t rows = 0;

  /// It belongs to the last checkpoint of a run.
  bool last = false;

  /// Of the part that it becomes, if that is known.
  std::string extension;

  /// Of the last bytes of a single output file once the piece is in it; 0 if that is not known.
  std::uint64_t tail_digest = 0;

  static staged_piece decode(std::string_view bytes);
  [[nodiscard]] std::string encode() const;
};

/// Throws if the transaction has rows that were not staged in files, and may be unpublished.
void require_staged_rows(const connector_context& context, const sink_transaction& restored);

/// The hidden files in which one sink keeps work in progress. Their names hold the job, the sink,
/// the attempt and the instance, so no two writers ever share one, and an attempt that wakes late
/// can tell its successors' files and leaves them alone.
///
/// A marker says which attempt owns the area. No file system ties a change to such a check, so what
/// an earlier owner may still have under way must be harmless in itself: see the committers.
class staging_area {
public:
  /// `target` is what the files are to become: the name of one file, or `part`.
  staging_area(const connector_context& context, std::filesystem::path folder,
               const std::string& target);

  [[nodiscard]] file_system& files() const { return *files_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// The name of a file of this attempt's that has no rows, but is a sign by being there.
  [[nodiscard]] std::string marker(std::string_view meaning) const;

  /// Whether any attempt has left that marker.
  [[nodiscard]] bool has_marker(std::string_view meaning) const;

  /// Makes this attempt the owner, unless a later one is. From then on no earlier one can `cut`.
  void take_over() const;

  [[nodiscard]] bool is_owner() const;

  /// Throws `taken_over` if a later attempt owns the area. Lists the folder.
  void refuse_if_taken_over() const;

  /// Does `work`, but throws `taken_over` if that happens before or meanwhile, since whatever else
  /// has then gone wrong is the successor's doing.
  void as_owner(const std::function<void()>& work) const;

  /// At the end of a run: removes the owner's marker, and what earlier attempts have left since.
  void leave() const;

  /// A name that this attempt has not used.
  std::string new_name();

  /// Writes the piece into `to` at `offset`, and syncs that. Says whether the piece was there.
  bool copy(const staged_piece& piece, open_file& to, std::uint64_t offset) const;

  /// Makes `to` a copy of the piece without what its writer has added since, unless this attempt is
  /// overtaken first. Does nothing if the piece is gone.
  void cut(const staged_piece& piece, const std::filesystem::path& to);

  /// Removes the files of this and earlier attempts, but for the owner's marker and `kept`.
  void clear(std::string_view kept = {}) const;

  /// Removes those of all of the job's sinks, and the other files whose names are `is_output`.
  void discard(const connector_context& context,
               const std::function<bool(const std::string&)>& is_output = nullptr) const;

  /// Puts an empty file in the place of `file`, unless another run takes over first. To remove it
  /// instead could hit the successor's file of that name.
  void empty(const connector_context& context, const std::filesystem::path& file);

private:
  struct hidden_file {
    std::string name;
    std::uint32_t attempt = 0;
  };

  /// This sink's, with names that end so.
  [[nodiscard]] std::vector<hidden_file> list(std::string_view ending = {}) const;

  file_system* files_;
  std::filesystem::path folder_;
  std::string stem_;
  std::string sink_mark_;
  std::uint32_t attempt_;
  std::size_t instance_;
  std::uint64_t names_used_ = 0;
};

/// Encodes rows into one staged file after another. A file is made only once there is text for it.
class staged_writer {
public:
  staged_writer(staging_area area, std::unique_ptr<row_encoder> encoder)
      : area_{std::move(area)}, encoder_{std::move(encoder)} {}

  /// Whether the current file has no text yet.
  [[nodiscard]] bool empty() const { return piece_.size == 0 && buffer_.empty(); }

  /// Has `tail` go on from these bytes, which precede the first that it writes.
  void continue_from(std::string tail) { tail_ = std::move(tail); }

  /// The last `tail_bytes` up to the latest `prepare`, over all files.
  [[nodiscard]] const std::string& tail() const { return tail_; }
  static constexpr std::size_t tail_bytes = 1024;

  void write_header() { buffer_.append(encoder_->header()); }
  void write(std::span<const record> rows);

  /// Makes the file and its name durable. Unless it is to be kept open, the next text starts anew.
  /// Throws `io` if the file has been removed, so that a rollback writes its rows again.
  staged_piece prepare(bool keep_open);

private:
  void flush();
  void make_durable();

  staging_area area_;
  std::unique_ptr<row_encoder> encoder_;
  byte_buffer buffer_;
  std::unique_ptr<open_file> file_;
  staged_piece piece_;
  std::string tail_;
  std::uint64_t synced_ = 0;
};

} // namespace weir

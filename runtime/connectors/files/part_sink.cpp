// A part appears by one rename, which also takes its staged file away. Readers may move parts, so
// a recovery that finds neither file must know whether the rename took place. Before it renames, a
// committer therefore checks that the staged files are all there, and leaves a receipt that says
// so.

#include <weir/runtime/connectors/files/part_sink.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace weir {
namespace {

/// `part-CHECKPOINT-INDEX-SINK.csv`, with numbers of a fixed width so that names sort by commit.
struct part_name {
  std::uint64_t checkpoint = 0;
  std::size_t index = 0;
  std::string sink;

  [[nodiscard]] std::string spell(std::string_view extension) const {
    return fmt::format("part-{:012}-{:05}-{}.{}", checkpoint, index, sink, extension);
  }

  static std::optional<part_name> read(const std::string& name) {
    constexpr std::size_t extension_start = 36;
    if (name.size() <= extension_start) {
      return std::nullopt;
    }
    part_name part{.sink = name.substr(24, 12)};
    std::from_chars(&name[5], &name[17], part.checkpoint);
    std::from_chars(&name[18], &name[23], part.index);
    const bool ours = name == part.spell("csv") || name == part.spell("jsonl");
    return ours ? std::optional{part} : std::nullopt;
  }
};

/// Each staged file once, at its greatest size. The closed ones come first, as they are published
/// first: an open one becomes a part of this checkpoint only in a recovery.
std::vector<staged_piece> pieces_of(const sink_transaction& transaction) {
  std::vector<staged_piece> pieces;
  for (const std::string& bytes : transaction.prepared) {
    if (bytes.empty()) continue;
    staged_piece piece = staged_piece::decode(bytes);
    if (!pieces.empty() && pieces.back().name == piece.name) pieces.pop_back();
    pieces.push_back(std::move(piece));
  }
  std::stable_partition(pieces.begin(), pieces.end(),
                        [](const staged_piece& piece) { return !piece.open; });
  return pieces;
}

/// There from an attempt's recovery to its first commit, so that its writers can tell whether they
/// see the committer's folder.
std::filesystem::path attempt_marker(const staging_area& area, const connector_context& context) {
  return area.folder() / area.marker(fmt::format("attempt-{}", context.attempt));
}

class part_writer final : public sink_writer {
public:
  part_writer(staged_writer staged, std::string extension, std::optional<duration> roll,
              std::function<duration()> uptime)
      : staged_{std::move(staged)},
        extension_{std::move(extension)}, roll_{roll}, uptime_{std::move(uptime)} {}

  void write(std::span<const record> rows) override {
    if (rows.empty()) return;
    if (staged_.empty()) {
      staged_.write_header();
      if (roll_) begun_ = uptime_();
    }
    staged_.write(rows);
  }

  // An open file is named in every checkpoint, since only the newest is ever restored.
  std::string prepare(std::uint64_t /*checkpoint*/, bool last) override {
    const bool may_defer = std::exchange(may_defer_, false);
    if (staged_.empty()) return {};
    staged_piece piece =
        staged_.prepare(!last && (roll_ ? uptime_() - begun_ < *roll_ : may_defer));
    piece.last = last;
    piece.extension = extension_;
    return piece.encode();
  }

  void may_defer() override { may_defer_ = true; }

private:
  staged_writer staged_;
  std::string extension_;
  std::optional<duration> roll_;
  std::function<duration()> uptime_;
  duration begun_{0};
  bool may_defer_ = false;
};

/// The parts that one transaction's pieces become.
class part_set {
public:
  part_set(const connector_context& context, const staging_area& area, std::string extension,
           const sink_transaction& transaction)
      : pieces{pieces_of(transaction)}, area_{area}, sink_{sink_mark(context)},
        extension_{std::move(extension)}, checkpoint_{transaction.id} {}

  const std::vector<staged_piece> pieces;

  [[nodiscard]] std::size_t closed() const {
    return static_cast<std::size_t>(std::ranges::count(pieces, false, &staged_piece::open));
  }

  [[nodiscard]] std::filesystem::path staged(std::size_t index) const {
    return area_.folder() / pieces[index].name;
  }

  [[nodiscard]] std::filesystem::path part(std::size_t index) const {
    const std::string& own = pieces[index].extension;
    return area_.folder() /
           part_name{checkpoint_, index, sink_}.spell(own.empty() ? extension_ : own);
  }

  /// Vouches for the first `count` pieces.
  [[nodiscard]] std::string receipt(std::size_t count) const {
    return area_.marker(fmt::format("receipt-{}-{}", checkpoint_, count));
  }

  /// Which of the first `count` pieces have yet to be published. Throws if one of those is not
  /// whole.
  std::vector<bool> find_staged(std::size_t count, bool committed, errc failure) const {
    std::vector<bool> found(count);
    file_system& files = area_.files();
    const auto has_receipt = [&](std::size_t covered) {
      return files.status(area_.folder() / receipt(covered)).has_value();
    };
    for (std::size_t index = 0; index < count; ++index) {
      const std::optional<file_status> status = files.status(staged(index));
      const staged_piece& piece = pieces[index];
      if (files.status(part(index))) continue;
      found[index] =
          status && (piece.open ? status->size >= piece.size : status->size == piece.size);
      if (found[index]) continue;
      if (!status && has_receipt(pieces.size())) continue;
      if (!status && !piece.open && (committed || has_receipt(closed()))) continue;
      throw error{
          failure,
          fmt::format("{} holds rows that are not published yet, but it {}. Put it back, or "
                      "start again with --fresh; to go on without those rows, make an "
                      "empty file {}",
                      staged(index).string(), status ? "has been changed" : "is gone",
                      part(index).string())};
    }
    return found;
  }

private:
  const staging_area& area_;
  std::string sink_;
  std::string extension_;
  std::uint64_t checkpoint_;
};

class part_committer final : public sink_committer {
public:
  part_committer(connector_context context, staging_area area, std::string extension)
      : context_{std::move(context)}, area_{std::move(area)}, extension_{std::move(extension)} {}

  void commit(const sink_transaction& transaction) override {
    const part_set parts{context_, area_, extension_, transaction};
    // This checkpoint is durable, so no recovery will ask about an earlier one.
    if (std::exchange(begun_, transaction.id) != transaction.id) remove_markers();
    publish(parts, parts.closed(), false);
    // The job's own record takes over from here, and a job that has ended leaves only its output.
    if (std::ranges::any_of(parts.pieces, &staged_piece::last)) remove_markers();
  }

  void recover(const sink_transaction& restored) override {
    area_.files().make_folder(area_.folder());
    const part_set parts{context_, area_, extension_, restored};
    publish(parts, parts.pieces.size(), restored.published);
    area_.clear(parts.receipt(parts.pieces.size()));
    leave_marker(attempt_marker(area_, context_));
  }

private:
  void publish(const part_set& parts, std::size_t count, bool committed) {
    if (count == 0) return;
    file_system& files = area_.files();
    const std::vector<bool> was_staged = parts.find_staged(count, committed, errc::io);
    leave_marker(area_.folder() / parts.receipt(count));
    for (std::size_t index = 0; index < count; ++index) {
      const std::filesystem::path staged = parts.staged(index);
      if (!was_staged[index]) continue;
      if (!files.status(staged)) {
        // It went only just now, so the receipt is false.
        remove_markers();
        throw error{errc::io, staged.string() + " was removed while it was being published"};
      }
      if (parts.pieces[index].open) {
        // The writer of an earlier attempt may still be adding to the file, so it is not cut.
        const std::filesystem::path copy = area_.folder() / (area_.new_name() + "-copy");
        area_.copy(parts.pieces[index], *files.open(copy, open_mode::create), 0);
        files.rename(copy, staged);
      }
      files.rename(staged, parts.part(index));
    }
    files.sync_folder(area_.folder());
  }

  void leave_marker(std::filesystem::path file) {
    area_.files().open(file, open_mode::write);
    markers_.push_back(std::move(file));
  }

  void remove_markers() {
    for (const auto& file : std::exchange(markers_, {})) area_.files().remove(file);
  }

  connector_context context_;
  staging_area area_;
  std::string extension_;
  std::vector<std::filesystem::path> markers_;
  std::uint64_t begun_ = 0;
};

class part_sink final : public sink_connector {
public:
  part_sink(std::filesystem::path folder, file_format format, const file_options& options)
      : folder_{std::move(folder)}, format_{format}, roll_{options.roll}, shared_{options.shared} {}

  [[nodiscard]] bool local() const override { return !shared_; }
  [[nodiscard]] bool confined() const override { return true; }

  void verify(const connector_context& context, const sink_transaction& restored) const override {
    const std::optional<file_status> status = context.files->status(folder_);
    if (status && status->kind != file_kind::folder) {
      throw error{errc::invalid_job,
                  fmt::format("{} is a file, but sink '{}' needs a folder there; for one file, end "
                              "the path in .csv or .jsonl",
                              folder_.string(), context.name)};
    }
    const std::string own = sink_mark(context);
    for (const std::string& name : context.files->list(folder_)) {
      if (!name.starts_with("part-")) continue;
      const std::optional<part_name> part = part_name::read(name);
      if (part && part->sink == own && part->checkpoint <= restored.id) continue;
      throw error{errc::incompatible_state,
                  fmt::format("{} holds output that the job's state does not account for, such as "
                              "{}; move it away or give sink '{}' another path{}",
                              folder_.string(), name, context.name,
                              part && has_job_mark(context, part->sink)
                                  ? ", or use --fresh if it is this job's and may go"
                                  : "")};
    }
    require_staged_rows(context, restored);
    const staging_area hidden = area(context);
    const part_set parts{context, hidden, extension(), restored};
    parts.find_staged(parts.pieces.size(), restored.published, errc::incompatible_state);
  }

  [[nodiscard]] std::uint64_t rows_published(const sink_transaction& transaction,
                                             bool committed) const override {
    std::uint64_t staged = 0;
    for (const staged_piece& piece : pieces_of(transaction))
      staged += piece.open || !committed ? piece.rows : 0;
    return std::min(transaction.first_row + transaction.rows - staged,
                    sink_connector::rows_published(transaction, committed));
  }

  void discard(const connector_context& context) const override {
    const std::vector<std::string> names = context.files->list(folder_);
    for (const std::string& name : names) {
      const std::optional<part_name> part = part_name::read(name);
      if (part && has_job_mark(context, part->sink)) context.files->remove(folder_ / name);
    }
    area(context).discard(context);
    if (!names.empty()) context.files->sync_folder(folder_);
  }

  [[nodiscard]] std::unique_ptr<sink_writer>
  open_writer(const connector_context& context) const override {
    if (shared_ && !context.files->status(attempt_marker(area(context), context))) {
      throw error{errc::io, fmt::format("{} is not the folder that the coordinator has at that "
                                        "path; mount it on every node, or leave out `shared`",
                                        folder_.string())};
    }
    return std::make_unique<part_writer>(
        staged_writer{area(context), make_row_encoder(format_, context.columns)}, extension(),
        roll_, context.uptime);
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return std::make_unique<part_committer>(context, area(context), extension());
  }

private:
  [[nodiscard]] std::string extension() const {
    return format_ == file_format::csv ? "csv" : "jsonl";
  }

  [[nodiscard]] staging_area area(const connector_context& context) const {
    return {context, folder_, "part"};
  }

  std::filesystem::path folder_;
  file_format format_;
  std::optional<duration> roll_;
  bool shared_;
};

} // namespace

std::shared_ptr<const sink_connector>
make_part_sink(std::filesystem::path folder, file_format format, const file_options& options) {
  return std::make_shared<part_sink>(std::move(folder), format, options);
}

} // namespace weir

// A part appears by one rename, which also takes its staged file away. Readers may move parts, so
// a recovery that finds neither file must know whether the rename took place. Before it renames, a
// committer therefore checks that the staged files are all there, and leaves a receipt that says
// so.
//
// An earlier attempt may still be publishing the transaction that a later one recovers. Both rename
// the same file to the same part, and no such file is ever made twice, so just one succeeds. Once
// the recovery has ended, the earlier attempt has nothing left to rename.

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
    if (piece.name.empty()) continue;
    if (!pieces.empty() && pieces.back().name == piece.name) pieces.pop_back();
    pieces.push_back(std::move(piece));
  }
  std::stable_partition(pieces.begin(), pieces.end(),
                        [](const staged_piece& piece) { return !piece.open; });
  return pieces;
}

bool ends_run(const sink_transaction& transaction) {
  return std::ranges::any_of(transaction.prepared, [](const std::string& bytes) {
    return !bytes.empty() && staged_piece::decode(bytes).last;
  });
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
    if (staged_.empty()) return last ? staged_piece{.last = true}.encode() : std::string{};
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

  /// What an open piece becomes first, since its writer may still be adding to the staged file.
  [[nodiscard]] std::filesystem::path cut(std::size_t index) const {
    return area_.folder() / (pieces[index].name + "-cut");
  }

  [[nodiscard]] std::filesystem::path part(std::size_t index) const {
    const std::string& own = pieces[index].extension;
    return area_.folder() /
           part_name{checkpoint_, index, sink_}.spell(own.empty() ? extension_ : own);
  }

  /// Vouches for the first `count` pieces.
  [[nodiscard]] std::string receipt(std::size_t count) const {
    return fmt::format("receipt-{}-{}", checkpoint_, count);
  }

  /// Whether a receipt says that the piece was there when its publishing began.
  [[nodiscard]] bool is_vouched_for(std::size_t index) const {
    return area_.has_marker(receipt(pieces.size())) ||
           (!pieces[index].open && area_.has_marker(receipt(closed())));
  }

  /// Which of the first `count` pieces have yet to be published. Throws if one of those is not
  /// whole. It looks in the order in which a piece moves, so it misses none that is moving.
  std::vector<bool> find_staged(std::size_t count, bool committed, errc failure) const {
    std::vector<bool> found(count);
    file_system& files = area_.files();
    for (std::size_t index = 0; index < count; ++index) {
      const staged_piece& piece = pieces[index];
      std::optional<file_status> status = files.status(staged(index));
      if (!status && piece.open) status = files.status(cut(index));
      if (files.status(part(index))) continue;
      found[index] =
          status && (piece.open ? status->size >= piece.size : status->size == piece.size);
      if (found[index]) continue;
      if (!status && ((committed && !piece.open) || is_vouched_for(index))) continue;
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
    area_.as_owner([&] {
      // This checkpoint is durable, so no recovery will ask about an earlier one.
      if (std::exchange(begun_, transaction.id) != transaction.id) remove_receipt();
      publish(parts, parts.closed(), false);
    });
    if (!ends_run(transaction)) return;
    // The job's own record takes over from here, and a job that has ended leaves only its output.
    area_.leave();
    remove_receipt();
  }

  void recover(const sink_transaction& restored) override {
    area_.take_over();
    const part_set parts{context_, area_, extension_, restored};
    area_.as_owner([&] {
      publish(parts, parts.pieces.size(), restored.published);
      area_.clear(receipt_);
    });
  }

private:
  void publish(const part_set& parts, std::size_t count, bool committed) {
    if (count == 0) return;
    const std::vector<bool> was_staged = parts.find_staged(count, committed, errc::io);
    leave_receipt(parts.receipt(count));
    for (std::size_t index = 0; index < count; ++index) {
      if (!was_staged[index] || make_part(parts, index)) continue;
      // It went only just now. This receipt is false, unless another attempt has published it.
      remove_receipt();
      if (!area_.files().status(parts.part(index)) && !parts.is_vouched_for(index)) {
        throw error{errc::io,
                    parts.staged(index).string() + " was removed while it was being published"};
      }
      leave_receipt(parts.receipt(count));
    }
    area_.files().sync_folder(area_.folder());
  }

  /// Says whether the piece was still there.
  bool make_part(const part_set& parts, std::size_t index) {
    file_system& files = area_.files();
    std::filesystem::path from = parts.staged(index);
    if (const staged_piece& piece = parts.pieces[index]; piece.open) {
      // The staged file goes before the part appears, so that it cannot be cut a second time.
      if (!files.status(parts.cut(index))) area_.cut(piece, parts.cut(index));
      files.remove(std::exchange(from, parts.cut(index)));
    }
    try {
      files.rename(from, parts.part(index));
    } catch (const error&) {
      if (files.status(from)) throw;
      return false;
    }
    return true;
  }

  void leave_receipt(std::string_view meaning) {
    receipt_ = area_.marker(meaning);
    area_.files().open(area_.folder() / receipt_, open_mode::write);
  }

  void remove_receipt() {
    if (!receipt_.empty()) area_.files().remove(area_.folder() / std::exchange(receipt_, {}));
  }

  connector_context context_;
  staging_area area_;
  std::string extension_;
  std::string receipt_;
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
    area(context).discard(context, [&](const std::string& name) {
      const std::optional<part_name> part = part_name::read(name);
      return part && has_job_mark(context, part->sink);
    });
  }

  [[nodiscard]] std::unique_ptr<sink_writer>
  open_writer(const connector_context& context) const override {
    if (shared_ && !area(context).is_owner()) {
      area(context).refuse_if_taken_over();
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

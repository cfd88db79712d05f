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

  [[nodiscard]] std::string spell(file_format format) const {
    return fmt::format("part-{:012}-{:05}-{}.{}", checkpoint, index, sink,
                       format == file_format::csv ? "csv" : "jsonl");
  }

  static std::optional<part_name> read(const std::string& name) {
    constexpr std::size_t extension_start = 36;
    if (name.size() <= extension_start) {
      return std::nullopt;
    }
    part_name part{.sink = name.substr(24, 12)};
    std::from_chars(&name[5], &name[17], part.checkpoint);
    std::from_chars(&name[18], &name[23], part.index);
    const bool ours =
        name == part.spell(file_format::csv) || name == part.spell(file_format::jsonl);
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

class part_writer final : public sink_writer {
public:
  part_writer(staged_writer staged, std::optional<duration> roll, std::function<timestamp()> now)
      : staged_{std::move(staged)}, roll_{roll}, now_{std::move(now)} {}

  void write(std::span<const record> rows) override {
    if (rows.empty()) return;
    if (staged_.empty()) {
      staged_.write_header();
      if (roll_) due_ = shifted(now_(), *roll_);
    }
    staged_.write(rows);
  }

  // An open file is named in every checkpoint, since only the newest is ever restored.
  std::string prepare(std::uint64_t /*checkpoint*/, bool last) override {
    if (staged_.empty()) return {};
    return staged_.prepare(roll_ && !last && now_() < due_).encode();
  }

private:
  staged_writer staged_;
  std::optional<duration> roll_;
  std::function<timestamp()> now_;
  timestamp due_;
};

class part_committer final : public sink_committer {
public:
  part_committer(const connector_context& context, staging_area area, file_format format)
      : area_{std::move(area)}, format_{format}, sink_{sink_mark(context)}, warn_{context.warn} {}

  void commit(const sink_transaction& transaction) override {
    std::size_t index = 0;
    for (const staged_piece& piece : pieces_of(transaction)) {
      if (piece.open) break;
      if (!publish(piece, part_path(transaction.id, index++))) {
        throw error{errc::io, fmt::format("{} was removed before it could be published; leave the "
                                          "hidden files of a running job alone",
                                          (area_.folder() / piece.name).string())};
      }
    }
    if (index > 0) area_.files().sync_folder(area_.folder());
  }

  void recover(const sink_transaction& restored) override {
    area_.files().make_folder(area_.folder());
    std::size_t index = 0;
    for (const staged_piece& piece : pieces_of(restored)) {
      const std::filesystem::path part = part_path(restored.id, index++);
      if (publish(piece, part) || (restored.published && !piece.open) || !warn_) continue;
      warn_(fmt::format("{} is gone, and so is the hidden file that it is made from; unless it was "
                        "moved away after it appeared, its rows are lost",
                        part.string()));
    }
    // The parts must be durable before what they were made from goes.
    if (index > 0) area_.files().sync_folder(area_.folder());
    area_.clear();
  }

private:
  [[nodiscard]] std::filesystem::path part_path(std::uint64_t checkpoint, std::size_t index) const {
    return area_.folder() / part_name{checkpoint, index, sink_}.spell(format_);
  }

  /// Says whether the part exists now.
  bool publish(const staged_piece& piece, const std::filesystem::path& part) {
    file_system& files = area_.files();
    if (files.status(part)) return true;
    std::filesystem::path whole = area_.folder() / piece.name;
    if (!files.status(whole)) return false;
    if (piece.open) {
      // The writer of an earlier attempt may still be adding to the file, so it is copied, not cut.
      whole = area_.folder() / (area_.new_name() + "-copy");
      if (!area_.copy(piece, *files.open(whole, open_mode::create), 0)) return false;
    }
    files.rename(whole, part);
    return true;
  }

  staging_area area_;
  file_format format_;
  std::string sink_;
  std::function<void(const std::string&)> warn_;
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
                              part && is_discarded(context, part->sink)
                                  ? ", or use --fresh if it is this job's and may go"
                                  : "")};
    }
  }

  void discard(const connector_context& context) const override {
    const std::vector<std::string> names = context.files->list(folder_);
    for (const std::string& name : names) {
      const std::optional<part_name> part = part_name::read(name);
      if (part && is_discarded(context, part->sink)) context.files->remove(folder_ / name);
    }
    area(context).discard(context);
    if (!names.empty()) context.files->sync_folder(folder_);
  }

  [[nodiscard]] std::unique_ptr<sink_writer>
  open_writer(const connector_context& context) const override {
    return std::make_unique<part_writer>(
        staged_writer{area(context), make_row_encoder(format_, context.columns)}, roll_,
        context.now);
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return std::make_unique<part_committer>(context, area(context), format_);
  }

private:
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

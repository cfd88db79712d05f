#include <weir/runtime/connectors/files/single_file_sink.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

std::uint64_t size_or_zero(file_system& files, const std::filesystem::path& file) {
  return files.status(file).value_or(file_status{}).size;
}

class single_file_writer final : public sink_writer {
public:
  single_file_writer(staged_writer staged, std::uint64_t offset)
      : staged_{std::move(staged)}, offset_{offset} {
    if (offset_ == 0) staged_.write_header();
  }

  void write(std::span<const record> rows) override { staged_.write(rows); }

  // Never empty, so that every checkpoint knows how long the file must be.
  std::string prepare(std::uint64_t /*checkpoint*/, bool /*last*/) override {
    staged_piece piece = staged_.prepare(false);
    piece.offset = offset_;
    offset_ += piece.size;
    return piece.encode();
  }

private:
  staged_writer staged_;
  std::uint64_t offset_;
};

class single_file_committer final : public sink_committer {
public:
  single_file_committer(staging_area area, std::filesystem::path file)
      : area_{std::move(area)}, file_{std::move(file)} {}

  void commit(const sink_transaction& transaction) override {
    for (const std::string& bytes : transaction.prepared) append(staged_piece::decode(bytes));
  }

  void recover(const sink_transaction& restored) override {
    area_.files().make_folder(area_.folder());
    area_.files().open(file_, open_mode::write);
    area_.files().sync_folder(area_.folder());
    commit(restored);
    area_.clear();
  }

private:
  void append(const staged_piece& piece) {
    file_system& files = area_.files();
    const std::uint64_t size = size_or_zero(files, file_);
    if (size >= piece.offset && piece.size > 0 &&
        area_.copy(piece, *files.open(file_, open_mode::write), piece.offset)) {
      return files.remove(area_.folder() / piece.name);
    }
    if (size >= piece.offset + piece.size) return;
    throw error{errc::io, fmt::format("{} or its hidden staged file was cut or removed under the "
                                      "job; restore it, or use --fresh to start again",
                                      file_.string())};
  }

  staging_area area_;
  std::filesystem::path file_;
};

class single_file_sink final : public sink_connector {
public:
  single_file_sink(std::filesystem::path file, file_format format)
      : file_{std::move(file)}, format_{format} {}

  [[nodiscard]] std::size_t max_instances() const override { return 1; }
  [[nodiscard]] bool confined() const override { return true; }

  void verify(const connector_context& context, const sink_transaction& restored) const override {
    const file_status status = context.files->status(file_).value_or(file_status{});
    if (status.kind != file_kind::regular) {
      throw error{errc::invalid_job,
                  fmt::format("{} is not a regular file; give sink '{}' another path",
                              file_.string(), context.name)};
    }
    // What is still staged may have been appended wholly, in part or not at all.
    std::uint64_t least = 0;
    std::uint64_t most = 0;
    for (const std::string& bytes : restored.prepared) {
      const staged_piece piece = staged_piece::decode(bytes);
      if (most == 0) least = piece.offset;
      most = piece.offset + piece.size;
      if (piece.size > 0 && !context.files->status(file_.parent_path() / piece.name)) least = most;
    }
    if (status.size > most) {
      refuse("holds output that the job's state does not account for; move it away, or give the "
             "sink another path");
    }
    if (status.size < least) {
      refuse("lacks rows that this job has written; restore it, or use --fresh to start again");
    }
    const std::string header{make_row_encoder(format_, context.columns)->header()};
    if (const auto file = context.files->open(file_, open_mode::read)) {
      std::string start(header.size(), '\0');
      start.resize(file->read(0, start));
      if (!header.starts_with(start)) {
        refuse("has other columns than the sink has now; undo that change, or add a new sink");
      }
    }
  }

  /// Without a state, nothing shows that the file is this job's.
  void discard(const connector_context& context) const override {
    area(context).discard(context);
    if (context.job_id.empty() || !context.files->status(file_)) return;
    context.files->remove(file_);
    context.files->sync_folder(file_.parent_path());
  }

  [[nodiscard]] std::unique_ptr<sink_writer>
  open_writer(const connector_context& context) const override {
    return std::make_unique<single_file_writer>(
        staged_writer{area(context), make_row_encoder(format_, context.columns)},
        size_or_zero(*context.files, file_));
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return std::make_unique<single_file_committer>(area(context), file_);
  }

private:
  [[nodiscard]] staging_area area(const connector_context& context) const {
    return {context, file_.parent_path(), file_.filename()};
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw error{errc::incompatible_state, fmt::format("{} {}", file_.string(), why)};
  }

  std::filesystem::path file_;
  file_format format_;
};

} // namespace

std::shared_ptr<const sink_connector> make_single_file_sink(std::filesystem::path file,
                                                            file_format format) {
  return std::make_shared<single_file_sink>(std::move(file), format);
}

} // namespace weir

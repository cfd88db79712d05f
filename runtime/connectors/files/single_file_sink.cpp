// Each piece has its place in the file, which no commit cuts or replaces. So an earlier attempt
// that is still appending can only write the bytes that its successor writes there too.

#include <weir/runtime/connectors/files/single_file_sink.hpp>

#include <weir/runtime/connectors/files/spreadsheet_encoder.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

namespace weir {
namespace {

std::uint64_t size_or_zero(file_system& files, const std::filesystem::path& file) {
  return files.status(file).value_or(file_status{}).size;
}

std::string bytes_between(file_system& files, const std::filesystem::path& file,
                          std::uint64_t start, std::uint64_t end) {
  std::string bytes(end - start, '\0');
  const auto opened = files.open(file, open_mode::read);
  bytes.resize(opened ? opened->read(start, bytes) : 0);
  return bytes;
}

std::string tail_of(file_system& files, const std::filesystem::path& file, std::uint64_t size) {
  return bytes_between(files, file, size - std::min<std::uint64_t>(size, staged_writer::tail_bytes),
                       size);
}

std::uint64_t digest_of_tail(const std::string& tail) {
  return XXH3_64bits(tail.data(), tail.size());
}

class single_file_writer final : public sink_writer {
public:
  single_file_writer(staged_writer staged, std::uint64_t offset)
      : staged_{std::move(staged)}, offset_{offset} {
    if (offset_ == 0) staged_.write_header();
  }

  void write(std::span<const record> rows) override { staged_.write(rows); }

  // Never empty, so that every checkpoint knows how long the file must be.
  std::string prepare(std::uint64_t /*checkpoint*/, bool last) override {
    staged_piece piece = staged_.prepare(false);
    piece.last = last;
    piece.offset = offset_;
    piece.tail_digest = digest_of_tail(staged_.tail());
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
    const bool repeated = std::exchange(begun_, transaction.id) == transaction.id;
    for (const std::string& bytes : transaction.prepared) {
      const staged_piece piece = staged_piece::decode(bytes);
      area_.as_owner([&] {
        if (!repeated && size_or_zero(area_.files(), file_) > piece.offset) {
          throw error{errc::incompatible_state,
                      fmt::format("something else has added to {}; give the sink a file of its own",
                                  file_.string())};
        }
        append(piece);
      });
      if (piece.last) area_.leave();
    }
  }

  void recover(const sink_transaction& restored) override {
    area_.take_over();
    area_.as_owner([&] {
      area_.files().open(file_, open_mode::write);
      area_.files().sync_folder(area_.folder());
      for (const std::string& bytes : restored.prepared) append(staged_piece::decode(bytes));
      area_.clear();
    });
  }

private:
  void append(const staged_piece& piece) {
    file_system& files = area_.files();
    if (size_or_zero(files, file_) >= piece.offset && piece.size > 0 &&
        area_.copy(piece, *files.open(file_, open_mode::write), piece.offset)) {
      return files.remove(area_.folder() / piece.name);
    }
    // Looks again, since another attempt may have appended it just now.
    if (size_or_zero(files, file_) >= piece.offset + piece.size) return;
    throw error{errc::io,
                fmt::format("{} or its hidden staged file was cut or removed under the "
                            "job; restore it, or remove it and use --fresh to start again",
                            file_.string())};
  }

  staging_area area_;
  std::filesystem::path file_;
  std::uint64_t begun_ = 0;
};

class single_file_sink final : public sink_connector {
public:
  single_file_sink(std::filesystem::path file, file_format format, bool keep_formulas)
      : file_{std::move(file)}, format_{format}, keep_formulas_{keep_formulas} {}

  [[nodiscard]] std::size_t max_instances() const override { return 1; }
  [[nodiscard]] bool confined() const override { return true; }

  void verify(const connector_context& context, const sink_transaction& restored) const override {
    const file_status status = context.files->status(file_).value_or(file_status{});
    if (status.kind != file_kind::regular) {
      throw error{errc::invalid_job,
                  fmt::format("{} is not a regular file; give sink '{}' another path",
                              file_.string(), context.name)};
    }
    require_staged_rows(context, restored);
    if (const char* difference = difference_from(context, restored)) refuse(difference);
    // Whether names are guarded against spreadsheets may change.
    const auto starts_with_header_of = [&](const std::unique_ptr<row_encoder>& text) {
      const std::string_view header = text->header();
      return header.starts_with(bytes_between(*context.files, file_, 0, header.size()));
    };
    if (!starts_with_header_of(make_row_encoder(format_, context.columns)) &&
        !starts_with_header_of(make_spreadsheet_encoder(context.columns))) {
      refuse("has other columns than the sink has now; undo that change, or add a new sink");
    }
  }

  [[nodiscard]] bool accounts_for_output(const connector_context& context,
                                         const sink_transaction& stored) const override {
    try {
      const auto is_for_this_file = [&](const std::string& bytes) {
        const staged_piece piece = staged_piece::decode(bytes);
        return piece.name.empty() || is_staged_here(piece);
      };
      return std::ranges::all_of(stored.prepared, is_for_this_file) &&
             difference_from(context, stored) == nullptr;
    } catch (const error& cause) {
      // Another kind of sink has prepared it.
      if (cause.code() != errc::damaged_state) throw;
      return false;
    }
  }

  void discard(const connector_context& context) const override {
    area(context).discard(context);
    if (context.job_id.empty() || !context.files->status(file_)) return;
    context.confirm_ownership ? area(context).empty(context, file_) : context.files->remove(file_);
    context.files->sync_folder(file_.parent_path());
  }

  [[nodiscard]] std::unique_ptr<sink_writer>
  open_writer(const connector_context& context) const override {
    const bool guarded = format_ == file_format::csv && !keep_formulas_;
    staged_writer staged{area(context), guarded ? make_spreadsheet_encoder(context.columns)
                                                : make_row_encoder(format_, context.columns)};
    const std::uint64_t size = size_or_zero(*context.files, file_);
    staged.continue_from(tail_of(*context.files, file_, size));
    return std::make_unique<single_file_writer>(std::move(staged), size);
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return std::make_unique<single_file_committer>(area(context), file_);
  }

private:
  [[nodiscard]] staging_area area(const connector_context& context) const {
    return {context, file_.parent_path(), file_.filename()};
  }

  [[nodiscard]] bool is_staged_here(const staged_piece& piece) const {
    return piece.name.starts_with('.' + file_.filename().string() + '.');
  }

  /// How the file differs from what the transaction can have left; null if it does not.
  [[nodiscard]] const char* difference_from(const connector_context& context,
                                            const sink_transaction& stored) const {
    // What is still staged may have been appended wholly, in part or not at all.
    std::uint64_t least = 0;
    std::uint64_t most = 0;
    std::uint64_t tail_digest = 0;
    for (const std::string& bytes : stored.prepared) {
      const staged_piece piece = staged_piece::decode(bytes);
      if (most == 0) least = piece.offset;
      most = piece.offset + piece.size;
      tail_digest = piece.tail_digest;
      const bool staged =
          is_staged_here(piece) && context.files->status(file_.parent_path() / piece.name);
      if (piece.size > 0 && !staged) least = most;
    }
    const std::uint64_t size = size_or_zero(*context.files, file_);
    if (size < least) {
      return "lacks rows that this job has written; restore it, or remove it and use --fresh to "
             "start again";
    }
    const bool replaced = least == most && size == most && tail_digest != 0 &&
                          tail_digest != digest_of_tail(tail_of(*context.files, file_, size));
    if (size <= most && !replaced) return nullptr;
    return "holds output that the job's state does not account for; move it away, or give the sink "
           "another path";
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw error{errc::incompatible_state, fmt::format("{} {}", file_.string(), why)};
  }

  std::filesystem::path file_;
  file_format format_;
  bool keep_formulas_;
};

} // namespace

std::shared_ptr<const sink_connector>
make_single_file_sink(std::filesystem::path file, file_format format, bool keep_formulas) {
  return std::make_shared<single_file_sink>(std::move(file), format, keep_formulas);
}

} // namespace weir

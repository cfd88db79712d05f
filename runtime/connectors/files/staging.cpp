#include <weir/runtime/connectors/files/staging.hpp>

#include <weir/serialization/csv/csv_encoder.hpp>
#include <weir/serialization/json/json_encoder.hpp>
#include <weir/serialization/wire/connector_state.hpp>

#include <fmt/core.h>
#include <xxhash.h>

namespace weir {
namespace {

constexpr std::size_t staging_step = std::size_t{256} * 1024;
constexpr std::size_t job_digits = 8;
constexpr std::size_t sink_digits = 4;

std::string short_hash(const std::string& text, std::size_t digits) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size())).substr(0, digits);
}

} // namespace

std::unique_ptr<row_encoder> make_row_encoder(file_format format, const schema& columns) {
  if (format == file_format::csv) return std::make_unique<csv_encoder>(columns);
  return std::make_unique<json_encoder>(columns);
}

std::string sink_mark(const connector_context& context) {
  return short_hash(context.job_id, job_digits) + short_hash(context.name, sink_digits);
}

bool has_job_mark(const connector_context& context, std::string_view text) {
  return !context.job_id.empty() && text.starts_with(short_hash(context.job_id, job_digits));
}

staged_piece staged_piece::decode(std::string_view bytes) {
  return wire::read_connector_state(
      wire::ConnectorState::STAGED_PIECE, bytes, [](wire::ConnectorState::Reader root) {
        const auto from = root.getStagedPiece();
        return staged_piece{.name = wire::string_of(from.getName()),
                            .size = from.getSize(),
                            .offset = from.getOffset(),
                            .open = from.getOpen(),
                            .rows = from.getRows(),
                            .last = from.getLast(),
                            .extension = wire::string_of(from.getExtension()),
                            .tail_digest = from.getTailDigest()};
      });
}

std::string staged_piece::encode() const {
  return wire::write_connector_state([&](wire::ConnectorState::Builder root) {
    auto to = root.initStagedPiece();
    to.setName(wire::text_of(name));
    to.setSize(size);
    to.setOffset(offset);
    to.setOpen(open);
    to.setRows(rows);
    to.setLast(last);
    to.setExtension(wire::text_of(extension));
    to.setTailDigest(tail_digest);
  });
}

void require_staged_rows(const connector_context& context, const sink_transaction& restored) {
  if (!restored.published && restored.rows > 0 && restored.prepared.empty())
    throw rows_for_another_destination(context.name);
}

staging_area::staging_area(const connector_context& context, std::filesystem::path folder,
                           const std::string& target)
    : files_{context.files}, folder_{std::move(folder)}, stem_{'.' + target + ".staged-"},
      sink_mark_{sink_mark(context)}, writer_{fmt::format("{}-{}", context.attempt,
                                                          context.instance)} {}

std::string staging_area::marker(std::string_view meaning) const {
  return fmt::format("{}{}-{}", stem_, sink_mark_, meaning);
}

std::string staging_area::new_name() {
  return fmt::format("{}{}-{}-{}", stem_, sink_mark_, writer_, names_used_++);
}

bool staging_area::copy(const staged_piece& piece, open_file& to, std::uint64_t offset) const {
  const std::unique_ptr<open_file> from = files_->open(folder_ / piece.name, open_mode::read);
  if (!from) return false;
  std::string buffer;
  for (std::uint64_t done = 0; done < piece.size; done += buffer.size()) {
    buffer.resize(std::min<std::uint64_t>(piece.size - done, 4 * staging_step));
    if (from->read(done, buffer) != buffer.size()) {
      throw error{errc::io, fmt::format("{} is shorter than its checkpoint says; restore it, or "
                                        "use --fresh to start again",
                                        (folder_ / piece.name).string())};
    }
    to.write(offset + done, buffer);
  }
  to.sync();
  return true;
}

void staging_area::clear(std::string_view kept) const {
  for (const std::string& name : files_->list(folder_)) {
    if (name.starts_with(stem_ + sink_mark_) && name != kept) files_->remove(folder_ / name);
  }
}

void staging_area::discard(const connector_context& context) const {
  for (const std::string& name : files_->list(folder_)) {
    if (name.starts_with(stem_) && has_job_mark(context, name.substr(stem_.size()))) {
      files_->remove(folder_ / name);
    }
  }
}

void staged_writer::write(std::span<const record> rows) {
  encoder_->encode_lines(rows, buffer_);
  piece_.rows += rows.size();
  if (buffer_.size() >= staging_step) flush();
}

staged_piece staged_writer::prepare(bool keep_open) {
  flush();
  if (piece_.size > synced_) {
    file_->sync();
    if (synced_ == 0) area_.files().sync_folder(area_.folder());
    synced_ = piece_.size;
  }
  if (const auto file = area_.folder() / piece_.name;
      file_ && area_.files().status(file).value_or(file_status{}).size != piece_.size) {
    throw error{errc::io, fmt::format("{} was removed or changed before it could be published; "
                                      "leave the hidden files of a running job alone",
                                      file.string())};
  }
  piece_.open = keep_open;
  if (keep_open) return piece_;
  file_.reset();
  synced_ = 0;
  return std::exchange(piece_, {});
}

void staged_writer::flush() {
  if (buffer_.empty()) return;
  if (!file_) {
    piece_.name = area_.new_name();
    file_ = area_.files().open(area_.folder() / piece_.name, open_mode::create);
  }
  file_->write(piece_.size, buffer_.view());
  piece_.size += buffer_.size();
  tail_.append(buffer_.view().substr(buffer_.size() - std::min(buffer_.size(), tail_bytes)));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_bytes));
  buffer_.clear();
}

} // namespace weir

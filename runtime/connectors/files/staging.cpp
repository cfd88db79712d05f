#include <weir/runtime/connectors/files/staging.hpp>

#include <weir/serialization/csv/csv_encoder.hpp>
#include <weir/serialization/json/json_encoder.hpp>
#include <weir/serialization/wire/connector_state.hpp>

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>

namespace weir {
namespace {

constexpr std::size_t staging_step = std::size_t{256} * 1024;
constexpr std::size_t job_digits = 8;
constexpr std::size_t sink_digits = 4;
constexpr std::string_view owner_marker = "owner";
constexpr std::string_view draft_ending = "-copy";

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
      sink_mark_{sink_mark(context)}, attempt_{context.attempt}, instance_{context.instance} {}

std::string staging_area::marker(std::string_view meaning) const {
  return fmt::format("{}{}-{}-{}", stem_, sink_mark_, attempt_, meaning);
}

std::string staging_area::new_name() {
  return marker(fmt::format("{}-{}", instance_, names_used_++));
}

std::vector<staging_area::hidden_file> staging_area::list(std::string_view ending) const {
  const std::string start = stem_ + sink_mark_ + '-';
  std::vector<hidden_file> found;
  for (std::string& name : files_->list(folder_)) {
    if (!name.starts_with(start) || !name.ends_with(ending)) continue;
    // The markers of the first release have no number here, and so count as the oldest.
    std::uint32_t attempt = 0;
    std::from_chars(name.data() + start.size(), name.data() + name.size(), attempt);
    found.push_back({std::move(name), attempt});
  }
  return found;
}

bool staging_area::has_marker(std::string_view meaning) const {
  return !list(fmt::format("-{}", meaning)).empty();
}

bool staging_area::is_owner() const {
  return files_->status(folder_ / marker(owner_marker)).has_value();
}

void staging_area::refuse_if_taken_over() const {
  for (const hidden_file& each : list(owner_marker)) {
    if (each.attempt > attempt_)
      throw taken_over("the output in " + (folder_.empty() ? "." : folder_.string()));
  }
}

// This makes its marker and then looks for drafts, while `cut` makes its draft and then looks for
// markers. So a draft of an earlier attempt is either removed here or never used.
void staging_area::take_over() const {
  refuse_if_taken_over();
  files_->make_folder(folder_);
  files_->open(folder_ / marker(owner_marker), open_mode::write);
  refuse_if_taken_over();
  const std::vector<hidden_file> found = list();
  for (const hidden_file& each : found) {
    if (each.attempt <= attempt_ && each.name.ends_with(draft_ending))
      files_->remove(folder_ / each.name);
  }
  for (const hidden_file& each : found) {
    if (each.attempt < attempt_ && each.name.ends_with(owner_marker))
      files_->remove(folder_ / each.name);
  }
}

void staging_area::cut(const staged_piece& piece, const std::filesystem::path& to) {
  const std::filesystem::path draft = folder_ / new_name().append(draft_ending);
  if (!copy(piece, *files_->open(draft, open_mode::create), 0)) return;
  refuse_if_taken_over();
  files_->rename(draft, to);
}

void staging_area::as_owner(const std::function<void()>& work) const {
  // A successor removes this attempt's marker, so a folder with very many parts need not be listed.
  if (!is_owner()) refuse_if_taken_over();
  try {
    work();
  } catch (const error&) {
    refuse_if_taken_over();
    throw;
  }
  if (!is_owner()) refuse_if_taken_over();
}

void staging_area::leave() const {
  refuse_if_taken_over();
  for (const hidden_file& each : list()) {
    if (each.attempt < attempt_) files_->remove(folder_ / each.name);
  }
  files_->remove(folder_ / marker(owner_marker));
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
  for (const hidden_file& each : list()) {
    if (each.attempt <= attempt_ && each.name != kept && each.name != marker(owner_marker))
      files_->remove(folder_ / each.name);
  }
}

void staging_area::discard(const connector_context& context,
                           const std::function<bool(const std::string&)>& is_output) const {
  const std::vector<std::string> names = files_->list(folder_);
  if (context.confirm_ownership) context.confirm_ownership();
  for (const std::string& name : names) {
    if (name.starts_with(stem_) ? has_job_mark(context, name.substr(stem_.size()))
                                : is_output && is_output(name)) {
      files_->remove(folder_ / name);
    }
  }
  if (!names.empty()) files_->sync_folder(folder_);
}

// A successor removes the draft before it writes. Until then it uses the same name for its own.
void staging_area::empty(const connector_context& context, const std::filesystem::path& file) {
  for (;;) {
    const std::filesystem::path draft = folder_ / new_name().append(draft_ending);
    files_->open(draft, open_mode::write);
    context.confirm_ownership();
    try {
      return files_->rename(draft, file);
    } catch (const error&) {
      if (!files_->status(draft)) continue;
      context.confirm_ownership();
      throw;
    }
  }
}

void staged_writer::write(std::span<const record> rows) {
  encoder_->encode_lines(rows, buffer_);
  piece_.rows += rows.size();
  if (buffer_.size() >= staging_step) flush();
}

staged_piece staged_writer::prepare(bool keep_open) {
  area_.as_owner([&] { make_durable(); });
  piece_.open = keep_open;
  if (keep_open) return piece_;
  file_.reset();
  synced_ = 0;
  return std::exchange(piece_, {});
}

void staged_writer::make_durable() {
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

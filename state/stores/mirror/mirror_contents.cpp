#include <weir/state/stores/mirror/mirror_contents.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/row.hpp>
#include <weir/state/checkpoints/manifest.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

constexpr std::int64_t mirror_version = 1;

std::string_view verified_entry(const mirror_medium& medium, const std::string& name,
                                std::string_view stored) {
  const auto content = lmdb::without_checksum(stored);
  if (!content) throw damaged_mirror(medium, name, "fails its checksum");
  return *content;
}

cell_reader cells_after_version(const mirror_medium& medium, std::string_view row) {
  cell_reader cells{row};
  if (is_valid_row(row) && cells.next().integer() == mirror_version) return cells;
  throw error{errc::damaged_state,
              fmt::format("the mirror in {} was written by a newer weir; use that version",
                          medium.label())};
}

template <class... Numbers>
void put_numbers(row_writer to, Numbers... numbers) {
  (to.integer(static_cast<std::int64_t>(numbers)), ...);
}

template <class... Numbers>
void take_numbers(cell_reader& from, Numbers&... numbers) {
  ((numbers = static_cast<Numbers>(from.next().integer())), ...);
}

} // namespace

error damaged_mirror(const mirror_medium& medium, const std::string& name, const char* finding) {
  return {errc::damaged_state,
          fmt::format("the mirror in {} is damaged: its entry '{}' {}. If the state folder is "
                      "intact, name an empty mirror; otherwise use a backup, or --fresh",
                      medium.label(), name, finding)};
}

void read_verified(mirror_medium& medium, std::set<std::string> names,
                   const mirror_medium::entry_visitor& visit) {
  medium.read(names, [&](const std::string& name, std::string_view stored) {
    if (names.erase(name) > 0) visit(name, verified_entry(medium, name, stored));
  });
  if (!names.empty()) throw damaged_mirror(medium, *names.begin(), "is missing");
}

std::optional<std::string> read_mirror_head(mirror_medium& medium) {
  std::optional<std::string> head;
  medium.read({mirror_head}, [&](const std::string&, std::string_view stored) { head = stored; });
  return head;
}

job_record read_mirrored_job(mirror_medium& medium) {
  const std::optional<std::string> head = read_mirror_head(medium);
  if (!head) return {};
  return decode_job_record(
      cells_after_version(medium, verified_entry(medium, mirror_head, *head)).next().bytes);
}

mirror_contents mirror_contents::read_from(mirror_medium& medium,
                                           const std::optional<std::string>& head) {
  mirror_contents found;
  if (!head) return found;
  cell_reader fields = cells_after_version(medium, verified_entry(medium, mirror_head, *head));
  found.job = decode_job_record(fields.next().bytes);
  found.index_name = fields.next().bytes;
  take_numbers(fields, found.latest, found.index_bytes);
  if (!fields.done()) found.discarded = fields.next().bytes;
  if (found.latest == 0) return found;

  read_verified(medium, {found.index_name}, [&](const std::string&, std::string_view index) {
    cell_reader cells = cells_after_version(medium, index);
    found.manifest = cells.next().bytes;
    pack_list packs;
    while (!cells.done()) {
      block_pack next{.name = std::string{cells.next().bytes}};
      std::size_t count = 0;
      for (take_numbers(cells, next.stored_bytes, count); count > 0 && !cells.done(); --count) {
        auto& [id, size] = next.blocks.emplace_back();
        take_numbers(cells, id.attempt, id.task, id.serial, size);
      }
      packs.push_back(std::make_shared<const block_pack>(std::move(next)));
    }
    found.packs = std::make_shared<pack_index>(std::move(packs));
  });
  return found;
}

std::string mirror_contents::encode_head() const {
  byte_buffer row;
  row_writer{row}.integer(mirror_version).text(encode_job_record(job)).text(index_name);
  put_numbers(row_writer{row}, latest, index_bytes);
  row_writer{row}.text(discarded);
  return lmdb::with_checksum(std::string{row.view()});
}

std::string mirror_contents::encode_index() const {
  byte_buffer row;
  row_writer to{row};
  to.integer(mirror_version).text(manifest);
  for (const auto& each : packs->packs()) {
    put_numbers(to.text(each->name), each->stored_bytes, each->blocks.size());
    for (const auto& [id, size] : each->blocks)
      put_numbers(to, id.attempt, id.task, id.serial, size);
  }
  return lmdb::with_checksum(std::string{row.view()});
}

mirror_medium::entry_sizes mirror_contents::entries() const {
  mirror_medium::entry_sizes all;
  if (latest != 0) all[index_name] = index_bytes;
  for (const auto& each : packs->packs()) all[each->name] = each->stored_bytes;
  return all;
}

} // namespace weir

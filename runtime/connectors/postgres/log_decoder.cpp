#include <weir/runtime/connectors/postgres/log_decoder.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weir {
namespace {

constexpr timestamp postgres_epoch = std::chrono::sys_days{std::chrono::year{2000} / 1 / 1};

/// The place of a column that the relation lacks, such as the mark of a deletion.
constexpr std::size_t not_sent = SIZE_MAX;

void read_tuple(message_reader& message, std::vector<sent_value>& into) {
  into.resize(message.number<std::uint16_t>());
  for (sent_value& value : into) {
    value.what = static_cast<sent_value::kind>(message.letter());
    value.text = value.what == sent_value::kind::text
                     ? message.bytes(message.number<std::uint32_t>())
                     : std::string_view{};
  }
}

void pick_values(const std::vector<sent_value>& values, const std::vector<std::size_t>& places,
                 sent_row& into) {
  into.resize(places.size());
  for (std::size_t index = 0; index < places.size(); ++index)
    into[index] = places[index] < values.size() ? values[places[index]] : sent_value{};
}

} // namespace

log_place log_decoder::begin_session(log_place confirmed) {
  routes_.clear();
  has_diverged_ = is_replay_ = false;
  verified_ = 0;
  expects_last_commit_ = position_->last_commit >= confirmed;
  return std::max({confirmed, position_->last_commit, position_->slot_start});
}

void log_decoder::forget_transaction() {
  open_commit_ = 0;
  changes_read_ = 0;
}

void log_decoder::on_progress(log_place sent) {
  if (expects_last_commit_) {
    has_diverged_ = has_diverged_ || sent > position_->last_commit;
  } else if (is_in_transaction()) {
    has_diverged_ = has_diverged_ || sent > open_commit_;
  } else if (!is_replay_) {
    verified_ = std::max(verified_, sent);
    position_->next = std::max(position_->next, sent);
  }
}

void log_decoder::on_message(message_reader message) {
  switch (const char kind = message.letter()) {
  case 'B': return on_begin(message);
  case 'C': return on_commit(message);
  case 'R': return on_relation(message);
  case 'I':
  case 'U':
  case 'D': return on_change(kind, message);
  case 'T': return on_truncate(message);
  // The origin of a transaction, and the name of a type.
  case 'O':
  case 'Y': return;
  default:
    throw error{errc::io, fmt::format("PostgreSQL has sent a message of unknown kind {}", +kind)};
  }
}

void log_decoder::on_begin(message_reader& message) {
  const auto commit = message.number<log_place>();
  const auto time = message.number<std::int64_t>();
  changes_sent_ = 0;
  is_replay_ = std::exchange(expects_last_commit_, false);
  if (is_replay_) {
    has_diverged_ = commit != position_->last_commit || time != position_->last_commit_time;
  } else if (is_in_transaction()) {
    has_diverged_ = commit != open_commit_ || time != open_commit_time_;
  } else if (commit < position_->next) {
    has_diverged_ = true;
  } else {
    open_commit_ = commit;
    open_commit_time_ = time;
    position_->newest =
        std::max(position_->newest, postgres_epoch + std::chrono::microseconds{time});
  }
}

void log_decoder::on_commit(message_reader& message) {
  message.bytes(1 + sizeof(log_place));
  verified_ = message.number<log_place>();
  if (std::exchange(is_replay_, false)) return;
  position_->next = verified_;
  position_->last_commit = open_commit_;
  position_->last_commit_time = open_commit_time_;
  forget_transaction();
}

void log_decoder::on_relation(message_reader& message) {
  struct sent_column {
    bool is_identity;
    std::string_view name;
    std::uint32_t type_id;
    std::int32_t modifier;
  };
  const auto id = message.number<std::uint32_t>();
  message.string();
  message.string();
  message.letter();
  std::vector<sent_column> sent(message.number<std::uint16_t>());
  for (sent_column& each : sent) {
    each = {(message.letter() & 1) != 0, message.string(), message.number<std::uint32_t>(),
            message.number<std::int32_t>()};
  }

  const bool is_new = !routes_.contains(id);
  std::vector<route>& routes = routes_[id];
  routes.clear();
  for (followed_table& table : tables_) {
    if (std::ranges::count(table.catalog.relations, id, &catalog_relation::id) == 0) continue;
    const row_format& format = table.spec->rows;
    route& added = routes.emplace_back(route{&table, std::vector(format.columns.size(), not_sent)});
    for (std::size_t index = 0; index < format.columns.size(); ++index) {
      const catalog_column* known = table.catalog.find(format.columns[index].name);
      if (known == nullptr || index == format.deleted) continue;
      const auto found = std::ranges::find(sent, std::string_view{known->name}, &sent_column::name);
      added.places[index] = static_cast<std::size_t>(found - sent.begin());
      added.differs = added.differs || found == sent.end() || found->type_id != known->type_id ||
                      found->modifier != known->modifier ||
                      (!found->is_identity && std::ranges::count(format.key, index) > 0);
    }
  }
  has_met_stranger_ = has_met_stranger_ || (is_new && routes.empty());
}

/// After a broken session the server sends a transaction again from its start.
bool log_decoder::is_repeated() {
  if (is_replay_ || ++changes_sent_ <= changes_read_) return true;
  changes_read_ = changes_sent_;
  return false;
}

bool log_decoder::takes_change(const route& to) const {
  if (open_commit_ < to.table->snapshot_at) return false;
  to.table->is_stale = to.table->is_stale || to.differs;
  return !to.table->is_stale;
}

void log_decoder::on_change(char kind, message_reader& message) {
  if (is_repeated()) return;
  const std::vector<route>& routes = routes_[message.number<std::uint32_t>()];
  // The old key comes if it has changed or is large, and with REPLICA IDENTITY FULL the old row.
  const bool has_old = message.letter() != 'N';
  if (has_old) read_tuple(message, old_values_);
  if (kind != 'D') {
    if (has_old) message.letter();
    read_tuple(message, new_values_);
  }
  for (const route& to : routes) {
    if (!takes_change(to)) continue;
    table_rows& rows = to.table->rows;
    if (has_old) pick_values(old_values_, to.places, old_row_);
    if (kind == 'D') {
      rows.erase(old_row_, position_->newest);
      continue;
    }
    pick_values(new_values_, to.places, new_row_);
    for (std::size_t index = 0; has_old && index < new_row_.size(); ++index) {
      if (new_row_[index].what == sent_value::kind::unchanged &&
          old_row_[index].what == sent_value::kind::text) {
        new_row_[index] = old_row_[index];
      }
    }
    if (has_old && !rows.has_same_key(old_row_, new_row_))
      rows.erase(old_row_, position_->newest, &new_row_);
    rows.upsert(new_row_, position_->newest);
  }
}

void log_decoder::on_truncate(message_reader& message) {
  if (is_repeated()) return;
  const auto count = message.number<std::uint32_t>();
  message.letter();
  std::set<std::uint32_t> ids;
  for (std::uint32_t index = 0; index < count; ++index) ids.insert(message.number<std::uint32_t>());
  for (followed_table& table : tables_) {
    if (table.is_stale || open_commit_ < table.snapshot_at) continue;
    bool has_some = false;
    bool has_all = true;
    for (const catalog_relation& each : table.catalog.relations) {
      if (each.kind != 'r') continue;
      has_some = has_some || ids.contains(each.id);
      has_all = has_all && ids.contains(each.id);
    }
    if (has_some && has_all) table.rows.truncate(position_->newest);
    // Nothing says which rows were in the partitions that are gone.
    table.is_stale = has_some && !has_all;
  }
}

} // namespace weir

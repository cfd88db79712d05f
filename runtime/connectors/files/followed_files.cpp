// Each listing decides which file holds which log. A log stays with its file while that starts with
// the text that has been read. Otherwise it is looked for: under another name, and then as a copy.
// A file that no log claims is a new log, unless it is a copy that is about to replace one. Files
// that are rotated out of the pattern stay in view by their names, so that none is skipped.

#include <weir/runtime/connectors/files/followed_files.hpp>

#include <weir/runtime/connectors/files/followed_log.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace weir {
namespace {

using log_path = std::filesystem::path;
using log_ptr = std::shared_ptr<followed_log>;

log_path unrotated_path(const log_path& file) {
  return file.parent_path() / unrotated_name(file.filename().native());
}

/// Whether `file` could be a rotation of `home`, as `app.log.1` and `app-2.log` are of `app.log`.
bool is_kin(const log_path& file, const log_path& home) {
  const std::string name = file.filename();
  const std::string home_name = home.filename();
  const std::string_view base = unrotated_name(home_name);
  const std::string_view stem = base.substr(0, base.find('.', 1));
  return file.parent_path() == home.parent_path() && name.starts_with(stem) &&
         std::isalnum(static_cast<unsigned char>(name.c_str()[stem.size()])) == 0;
}

class followed_partition final : public partition_reader {
public:
  followed_partition(log_ptr log, const file_aliases& aliases)
      : log_{std::move(log)}, aliases_{&aliases} {}

  read_status read(read_result& into, std::size_t most_rows) override {
    return log_->read(into, most_rows);
  }
  std::string position() override {
    file_position now = log_->position();
    now.history.home = aliases_->alias_of(now.history.home);
    now.history.path = label();
    return now.encode();
  }
  [[nodiscard]] std::string label() const override {
    return aliases_->alias_of(log_->history().path);
  }

private:
  log_ptr log_;

  /// Part of the setup, which the log keeps alive.
  const file_aliases* aliases_;
};

class log_tracker final : public source_reader {
public:
  log_tracker(follow_setup setup, std::span<const partition_position> stored)
      : setup_{std::make_shared<follow_setup>(std::move(setup))}, first_listing_{stored.empty()} {
    std::set<std::string> continued;
    for (const partition_position& each : stored) {
      file_position position = file_position::decode(each.position);
      file_history& history = position.history;
      if (history.home.empty()) {
        // It was read without `follow`, or not at all.
        history.home = history.path = each.name;
        history.ordinal = next_ordinal_;
        history.older_than_job = to_nanos(setup_->context.now());
      }
      history.home = setup_->aliases.name_of(history.home);
      history.path = setup_->aliases.name_of(history.path);
      next_ordinal_ = std::max(next_ordinal_, history.ordinal + 1);
      older_than_job_ = history.older_than_job;
      continued.insert(history.predecessor);
      logs_.push_back(std::make_shared<followed_log>(setup_, each.name, std::move(position)));
    }
    std::erase_if(logs_, [&](const log_ptr& log) { return continued.contains(log->name()); });
  }

  std::vector<partition> partitions() override {
    std::erase_if(logs_, [](const log_ptr& log) { return log->is_gone() && log->history().ended; });
    refresh();
    first_listing_ = false;
    setup_->live_logs = 0;
    std::vector<partition> all;
    for (const log_ptr& log : logs_) {
      all.push_back({log->name(), log->history().ordinal});
      if (!log->history().ended) ++setup_->live_logs;
    }
    return all;
  }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& /*position*/) override {
    const auto found = std::find_if(logs_.begin(), logs_.end(),
                                    [&](const log_ptr& log) { return log->name() == which.name; });
    WEIR_ASSERT(found != logs_.end());
    return std::make_unique<followed_partition>(*found, setup_->aliases);
  }

private:
  struct view {
    /// The files that match, and those that may hold a log besides.
    file_listing files;
    std::set<log_path> matched;
  };

  [[nodiscard]] std::optional<file_status> regular_file(const log_path& file) const {
    const auto status = setup_->context.files->status(setup_->pattern.folder / file);
    return status && status->kind == file_kind::regular ? status : std::nullopt;
  }

  /// With `everything`, also the files of any name beside those that are followed.
  [[nodiscard]] view look(bool everything) const {
    view now{.files = setup_->pattern.matches(*setup_->context.files)};
    std::erase_if(now.files,
                  [](const auto& file) { return file.second.kind != file_kind::regular; });
    for (const auto& file : now.files) now.matched.insert(file.first);
    std::set<log_path> names = now.matched;
    for (const log_ptr& log : logs_) names.insert({log->history().home, log->history().path});
    std::set<log_path> folders;
    for (const log_path& name : names) folders.insert(name.parent_path());
    for (const log_path& folder : folders) {
      for (const std::string& name : setup_->context.files->list(setup_->pattern.folder / folder)) {
        const log_path file = folder / name;
        if (now.matched.contains(file)) continue;
        if (!everything && !names.contains(file) && !names.contains(unrotated_path(file))) continue;
        if (const auto status = regular_file(file)) now.files.emplace(file, *status);
      }
    }
    return now;
  }

  void refresh() {
    const view now = look(false);
    if (first_listing_) {
      for (const auto& [file, status] : now.files) {
        if (!now.matched.contains(file))
          older_than_job_ = std::max(older_than_job_, status.modified);
      }
    }
    std::set<log_path> claimed;
    std::vector<log_ptr> lost;
    for (log_ptr& log : logs_) {
      const auto file = now.files.find(log->history().path);
      const bool in_place = !log->is_gone() && file != now.files.end() &&
                            file->second.identity == log->history().status.identity;
      if (!log->is_gone() && !(in_place && claim(log, *file, claimed))) lost.push_back(log);
    }
    if (!lost.empty() && !search(lost, claimed)) return;
    adopt_new_files(now, claimed);
    for (const log_ptr& log : logs_) note_rotation(*log, now);
  }

  bool claim(log_ptr& log, const file_listing::value_type& file, std::set<log_path>& claimed) {
    // A removed file's identity may be that of a new one by now, and only rows could tell.
    const bool unknowable =
        !log->has_rows() && log->history().ended && file.second != log->history().status;
    if (unknowable || claimed.contains(file.first)) return false;
    const text_match match = log->compare(file.first, file.second);
    if (match == text_match::differs) return false;
    log->found_at(file.first, file.second);
    claimed.insert(file.first);
    if (match == text_match::longer && log->history().ended) {
      file_position position = log->position();
      position.history.ended = false;
      position.history.predecessor = log->name();
      log = make_log(std::move(position));
    }
    return true;
  }

  /// Says whether the files held still meanwhile; if not, a log may have been missed.
  bool search(std::vector<log_ptr>& lost, std::set<log_path>& claimed) {
    const view all = look(true);
    const auto claim_where = [&](bool with_rows, const auto& is_candidate) {
      for (log_ptr& log : logs_) {
        const auto entry = std::find(lost.begin(), lost.end(), log);
        if (entry == lost.end() || log->has_rows() != with_rows) continue;
        const bool found = std::any_of(all.files.begin(), all.files.end(), [&](const auto& file) {
          return is_candidate(log->history(), file) && claim(log, file, claimed);
        });
        if (found) lost.erase(entry);
      }
    };
    const auto same_file = [](const file_history& history, const auto& file) {
      return file.second.identity == history.status.identity;
    };
    const auto same_name = [](const file_history& history, const auto& file) {
      return file.first.native() == history.path;
    };
    const auto related = [](const file_history& history, const auto& file) {
      return is_kin(file.first, history.home);
    };
    claim_where(true, same_file);
    claim_where(true, same_name);
    claim_where(true, related);
    // A header alone is the start of too many files to tell them apart.
    claim_where(false, same_file);
    claim_where(false, [&](const file_history& history, const auto& file) {
      return history.path == history.home && same_name(history, file);
    });
    if (!lost.empty() && !holds_still(all, true)) return false;
    for (const log_ptr& log : lost) give_up(*log, all, claimed);
    return true;
  }

  [[nodiscard]] bool holds_still(const view& before, bool everything) const {
    const file_listing after = look(everything).files;
    return std::all_of(before.files.begin(), before.files.end(), [&](const auto& file) {
      const auto same = after.find(file.first);
      return same != after.end() && same->second.identity == file.second.identity;
    });
  }

  void give_up(followed_log& log, const view& all, std::set<log_path>& claimed) const {
    const file_position position = log.position();
    for (const auto& [file, status] : all.files) {
      if (position.text.has_rows() && !claimed.contains(file) && file != position.history.home &&
          is_kin(file, position.history.home) &&
          setup_->look_at(file).skip_to(position.text.first_row)) {
        claimed.insert(file);
        return log.found_stale_copy(file, status);
      }
    }
    const bool still_open = log.lose();
    if (still_open || position.history.ended || !setup_->context.warn) return;
    setup_->context.warn(fmt::format(
        "{} was truncated, replaced or removed, and no copy of it is in its folder; rows from line "
        "{} on, if it had any, cannot be read",
        position.history.path, position.text.line));
  }

  void adopt_new_files(const view& now, const std::set<log_path>& claimed) {
    std::set<std::uint64_t> taken;
    for (const log_path& file : claimed) {
      if (const auto found = now.files.find(file); found != now.files.end()) {
        taken.insert(found->second.identity);
      }
    }
    std::vector<std::pair<log_path, file_status>> fresh;
    for (const auto& [file, status] : now.files) {
      const bool wanted = now.matched.contains(file) || status.modified > older_than_job_;
      if (wanted && !taken.contains(status.identity)) fresh.emplace_back(file, status);
    }
    if (fresh.empty() || !holds_still(now, false)) return;
    if (!first_listing_) {
      // Of two changes at one time, the one in the newer file wins.
      std::stable_sort(fresh.begin(), fresh.end(), [](const auto& one, const auto& other) {
        return one.second.modified < other.second.modified;
      });
    }
    for (const auto& [file, status] : fresh) {
      if (is_pending_copy(file, now)) continue;
      logs_.push_back(make_log({.history = {.home = file, .path = file, .status = status}}));
    }
  }

  /// Whether `file` repeats the start of a file that it is about to replace, as a copy does before
  /// the truncation, and a compressed file before the removal.
  bool is_pending_copy(const log_path& file, const view& now) {
    const log_path base = unrotated_path(file);
    if (base != file) {
      const log_path uncompressed = log_path{file}.replace_extension();
      if (has_compressed_name(file.native()) && now.files.contains(uncompressed)) return true;
      if (now.files.contains(base) && repeats_start(file, base)) return true;
    }
    return !first_listing_ && std::any_of(logs_.begin(), logs_.end(), [&](const log_ptr& log) {
      const file_history history = log->history();
      if (log->is_gone() || file == history.home || !is_kin(file, history.home)) return false;
      if (!history.ended && repeats_start(file, history.path)) return true;
      // The original may have been truncated just now, which the next listing will sort out.
      const std::optional<file_status> status = regular_file(history.path);
      return !status || log->compare(history.path, *status) == text_match::differs;
    });
  }

  [[nodiscard]] bool repeats_start(const log_path& copy, const log_path& original) const {
    text_window one = setup_->look_at(copy);
    text_window other = setup_->look_at(original);
    naming_file(copy, [&] { return one.fetch(no_wait); });
    naming_file(original, [&] { return other.fetch(no_wait); });
    return other.unread().starts_with(one.unread().substr(0, text_window::small_step));
  }

  static void note_rotation(followed_log& log, const view& now) {
    const log_path file = log.history().path;
    const log_path home = log.history().home;
    const auto successor = now.files.find(file == home ? unrotated_path(file) : home);
    const bool has_successor = successor != now.files.end() && successor->first != file;
    const bool compressed = has_compressed_name(file.native());
    log.set_rotated(compressed || has_successor || file != home,
                    compressed || (has_successor && successor->second.size > 0));
  }

  log_ptr make_log(file_position position) {
    file_history& history = position.history;
    history.ordinal = next_ordinal_++;
    history.older_than_job = older_than_job_;
    // Several logs have one home in turn, and a name must never come back.
    std::string name = setup_->aliases.alias_of(history.home);
    if (!first_listing_) name += fmt::format("#{}", history.ordinal);
    return std::make_shared<followed_log>(setup_, std::move(name), std::move(position));
  }

  std::shared_ptr<follow_setup> setup_;
  std::vector<log_ptr> logs_;
  bool first_listing_;
  std::uint32_t next_ordinal_ = 0;
  std::int64_t older_than_job_ = 0;
};

class following_source final : public source_connector {
public:
  following_source(file_pattern pattern, text_reading how, file_aliases aliases, bool shared)
      : pattern_{std::move(pattern)}, how_{std::move(how)}, aliases_{std::move(aliases)},
        shared_{shared} {}

  [[nodiscard]] bool endless() const override { return true; }
  [[nodiscard]] std::size_t max_instances() const override { return 1; }
  [[nodiscard]] bool local() const override { return !shared_; }

  /// A file with other content is another log, so there is nothing to refuse.
  bool verify(const connector_context& /*context*/,
              std::span<const partition_position> /*stored*/) const override {
    return true;
  }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> stored) const override {
    follow_setup setup{pattern_, how_, context, aliases_};
    setup.how.settings.warn = context.warn;
    return std::make_unique<log_tracker>(std::move(setup), stored);
  }

private:
  file_pattern pattern_;
  text_reading how_;
  file_aliases aliases_;
  bool shared_;
};

} // namespace

std::shared_ptr<const source_connector>
make_following_source(file_pattern pattern, text_reading how, file_aliases aliases, bool shared) {
  return std::make_shared<following_source>(std::move(pattern), std::move(how), std::move(aliases),
                                            shared);
}

} // namespace weir

// Each listing decides which file holds which log. A log stays with its file while that starts with
// the text that has been read. Otherwise it is looked for: under another name, and then as a copy.
// A file that no log claims is a new log, unless it is a copy that is about to replace one. Files
// that are rotated out of the pattern stay in view by their names, so that none is skipped. A log
// that is nowhere, while another text has its name, may have been corrected; reading that text
// would repeat rows, so the job stops.

#include <weir/runtime/connectors/files/followed_files.hpp>

#include <weir/actors/contracts/narrowing.hpp>
#include <weir/actors/contracts/replay.hpp>
#include <weir/runtime/connectors/files/log_relatives.hpp>
#include <weir/runtime/connectors/files/reread_files.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace weir {
namespace {

using log_path = std::filesystem::path;
using log_ptr = std::shared_ptr<followed_log>;

error changed_log(const std::string& file) {
  return {errc::incompatible_state,
          fmt::format("{} has changed in the part that this job has already read, so reading it "
                      "could repeat rows; put the old text back, or use --fresh to start again; "
                      "if such a file only ever holds new rows, set on_replace = \"read\"",
                      file)};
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
    forget_gone_logs();
    refresh();
    first_listing_ = false;
    setup_->live_logs = 0;
    std::vector<partition> all;
    by_name_.clear();
    for (const log_ptr& log : logs_) {
      by_name_.emplace(log->name(), log);
      all.push_back({log->name(), log->history().ordinal});
      if (!log->history().ended) ++setup_->live_logs;
    }
    return all;
  }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& /*position*/) override {
    return std::make_unique<followed_partition>(by_name_.at(which.name), setup_->aliases);
  }

  /// Where the text of each stored log is now. In place of any other call.
  std::vector<read_text> locate() {
    std::vector<read_text> texts;
    texts.reserve(logs_.size());
    for (const log_ptr& log : logs_)
      texts.push_back({.which = {log->name(), log->history().ordinal}, .growing = true});
    // This leaves each log, or its continuation, in its place.
    refresh();
    for (std::size_t index = 0; index < texts.size(); ++index) {
      const followed_log& log = *logs_[index];
      if (log.is_gone() && log.has_rows())
        throw error{errc::incompatible_state, log.history().path + " is gone"};
      texts[index].label = setup_->aliases.alias_of(log.history().path);
      texts[index].path = setup_->pattern.folder / log.history().path;
      texts[index].end = log.position().text;
    }
    return texts;
  }

private:
  using file_entries = std::vector<const file_listing::value_type*>;
  using file_index = std::map<std::string, file_entries>;

  struct view {
    /// The files that match, and those that may hold a log besides.
    file_listing files;
    std::set<log_path> matched;
  };

  /// A removed file that comes back must not be read twice, so the latest are remembered: as many
  /// as there have been at one time, in case all vanish with their file system.
  void forget_gone_logs() {
    const auto is_over = [](const log_ptr& log) { return log->is_gone() && log->history().ended; };
    std::erase_if(logs_, [&](const log_ptr& log) {
      if (!is_over(log)) return false;
      return replaced_.erase(log->name()) > 0 || !log->has_rows() ||
             log->history().path != log->history().home;
    });
    std::ptrdiff_t excess = std::count_if(logs_.begin(), logs_.end(), is_over);
    most_remembered_ = std::max(most_remembered_, std::ssize(logs_) - excess);
    excess -= most_remembered_;
    std::erase_if(logs_, [&](const log_ptr& log) { return is_over(log) && excess-- > 0; });
  }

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
    std::vector<log_ptr*> lost;
    for (log_ptr& log : logs_) {
      const auto file = now.files.find(log->history().path);
      const bool is_there = file != now.files.end();
      if (log->is_gone()) {
        if (is_there && log->has_rows() && !replaced_.contains(log->name())) lost.push_back(&log);
      } else if (!is_there || file->second.identity != log->history().status.identity ||
                 !claim(log, *file, claimed)) {
        lost.push_back(&log);
      }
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
      position.history.has_unread = true;
      position.history.predecessor = log->name();
      log = make_log(std::move(position));
    }
    return true;
  }

  /// Says whether the files held still meanwhile; if not, a log may have been missed.
  bool search(std::vector<log_ptr*>& lost, std::set<log_path>& claimed) {
    const view all = look(true);
    file_index by_identity;
    file_index by_path;
    file_index by_family;
    for (const auto& file : all.files) {
      if (claimed.contains(file.first)) continue;
      by_identity[std::to_string(file.second.identity)].push_back(&file);
      by_path[file.first].push_back(&file);
      for (const std::string& family : families_of(file.first)) by_family[family].push_back(&file);
    }
    const auto claim_among = [&](bool with_rows, file_index& index, const auto& key_of) {
      std::erase_if(lost, [&](log_ptr* log) {
        if ((*log)->has_rows() != with_rows) return false;
        const auto& files = index[key_of((*log)->history())];
        return std::any_of(files.begin(), files.end(),
                           [&](const auto* file) { return claim(*log, *file, claimed); });
      });
    };
    const auto identity = [](const file_history& of) { return std::to_string(of.status.identity); };
    claim_among(true, by_identity, identity);
    claim_among(true, by_path, [](const file_history& of) { return of.path; });
    claim_among(true, by_family, [](const file_history& of) { return family_of(of.home); });
    // A header alone is the start of too many files to tell them apart.
    claim_among(false, by_identity, identity);
    // Under the name of a generation may now be the copy of another log.
    claim_among(false, by_path, [](const file_history& of) {
      return of.path == of.home && unrotated_path(of.path) == of.path ? of.path : "";
    });
    if (!lost.empty() && !holds_still(all, true)) return false;
    for (log_ptr* log : lost) {
      const file_entries& family = by_family[family_of((*log)->history().home)];
      if (!take_stale_copy(**log, family, claimed)) give_up(**log, all, family, claimed);
    }
    return true;
  }

  [[nodiscard]] bool holds_still(const view& before, bool everything) const {
    const file_listing after = look(everything).files;
    return std::all_of(before.files.begin(), before.files.end(), [&](const auto& file) {
      const auto same = after.find(file.first);
      return same != after.end() && same->second.identity == file.second.identity;
    });
  }

  static bool take_stale_copy(followed_log& log, const file_entries& family,
                              std::set<log_path>& claimed) {
    if (log.is_gone()) return false;
    for (const auto* file : family) {
      if (claimed.contains(file->first) || file->first == log.history().home ||
          !log.starts_alike(file->first)) {
        continue;
      }
      claimed.insert(file->first);
      log.found_stale_copy(file->first, file->second);
      return true;
    }
    return false;
  }

  void give_up(followed_log& log, const view& all, const file_entries& family,
               std::set<log_path>& claimed) {
    const file_history history = log.history();
    const log_path base = unrotated_path(history.path);
    // The names of old generations pass from one to the next.
    const bool is_generation =
        history.path != history.home || (base != history.path && all.files.contains(base));
    const auto other = all.files.find(history.path);
    if (other != all.files.end() && log.has_rows() && !claimed.contains(history.path) &&
        !is_generation && !setup_->read_replaced) {
      if (log.awaits_rewrite(history.path, other->second)) {
        claimed.insert(history.path);
        return;
      }
      if (!history.gone || log.starts_alike(history.path)) throw changed_log(history.path);
    }
    if (other != all.files.end()) replaced_.insert(log.name());
    if (history.gone || log.lose() || history.ended) return;
    // With no row read, a copy cannot be recognised; it is read as a new log.
    const auto is_free = [&](const auto* file) { return !claimed.contains(file->first); };
    if (!log.has_rows() && std::any_of(family.begin(), family.end(), is_free)) return;

    const std::string what = fmt::format(
        "{} was truncated, replaced or removed, and no copy of it is in its folder", history.path);
    const std::uint64_t line = log.position().text.line;
    if (history.has_unread && !setup_->read_replaced) {
      throw error{errc::incompatible_state,
                  fmt::format("{}; its rows from line {} on have not been read; put it back, or "
                              "set on_replace = \"read\" to go on without them",
                              what, line)};
    }
    if (!setup_->context.warn) return;
    setup_->context.warn(
        fmt::format("{}; rows from line {} on, if it had any, cannot be read", what, line));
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
    std::map<std::string, std::vector<log_ptr>> families;
    for (const log_ptr& log : logs_) {
      if (!log->is_gone()) families[family_of(log->history().home)].push_back(log);
    }
    for (const auto& [file, status] : fresh) {
      std::vector<log_ptr> kin;
      for (const std::string& family : families_of(file)) {
        const auto found = families.find(family);
        if (found == families.end()) continue;
        kin.insert(kin.end(), found->second.begin(), found->second.end());
      }
      if (is_pending_copy(file, kin, now) || !is_new_text(file, status, kin)) continue;
      logs_.push_back(make_log(
          {.history = {
               .home = file, .path = file, .status = status, .has_unread = status.size > 0}}));
      if (!first_listing_) families[family_of(file)].push_back(logs_.back());
    }
  }

  /// Whether `file` repeats the start of a file that it is about to replace, as a copy does before
  /// the truncation, and a compressed file before the removal.
  bool is_pending_copy(const log_path& file, const std::vector<log_ptr>& kin, const view& now) {
    const log_path base = unrotated_path(file);
    if (base != file) {
      const log_path uncompressed = log_path{file}.replace_extension();
      if (has_compressed_name(file.native()) && now.files.contains(uncompressed)) return true;
      if (now.files.contains(base) && repeats_start(*setup_, file, base)) return true;
    }
    return std::any_of(kin.begin(), kin.end(), [&](const log_ptr& log) {
      const file_history history = log->history();
      if (file == history.home) return false;
      if (!history.ended && repeats_start(*setup_, file, history.path)) return true;
      // The original may have been truncated just now, which the next listing will sort out.
      const std::optional<file_status> status = regular_file(history.path);
      return !status || log->compare(history.path, *status) == text_match::differs;
    });
  }

  /// An editor that keeps a backup looks like a rotation, but for the rows. Throws if `file` is a
  /// corrected copy of a log, and says whether it is known not to be.
  [[nodiscard]] bool is_new_text(const log_path& file, const file_status& status,
                                 const std::vector<log_ptr>& kin) const {
    return setup_->read_replaced || std::all_of(kin.begin(), kin.end(), [&](const log_ptr& log) {
             const log_path copy = log->history().path;
             if (file != log->history().home || copy == file || !log->has_rows()) return true;
             const bool is_rotation = unrotated_path(copy) != copy;
             if ((!is_rotation || log->starts_alike(file)) && repeats_rows(*setup_, file, *log)) {
               throw changed_log(file);
             }
             return is_rotation || status.size > 0;
           });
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
  std::map<std::string, log_ptr> by_name_;

  /// Logs that are gone, and whose name another has taken.
  std::set<std::string> replaced_;
  std::ptrdiff_t most_remembered_ = 1000;
  bool first_listing_;
  std::uint32_t next_ordinal_ = 0;
  std::int64_t older_than_job_ = 0;
};

class following_source final : public rereadable_source, public narrowable_source {
public:
  following_source(follow_setup setup, bool shared) : setup_{std::move(setup)}, shared_{shared} {}

  [[nodiscard]] bool endless() const override { return true; }
  [[nodiscard]] std::size_t max_instances() const override { return 1; }
  [[nodiscard]] bool local() const override { return !shared_; }

  [[nodiscard]] std::string location() const override {
    return setup_.pattern.folder / setup_.pattern.pattern;
  }

  [[nodiscard]] std::shared_ptr<const source_connector>
  without(std::vector<bool> unread) const override {
    follow_setup narrow = setup_;
    narrow.how.settings.unread = std::move(unread);
    return std::make_shared<following_source>(std::move(narrow), shared_);
  }

  bool verify(const connector_context& context,
              std::span<const partition_position> stored) const override {
    connector_context quiet = context;
    quiet.warn = nullptr;
    if (!stored.empty()) open(quiet, stored)->partitions();
    return true;
  }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> stored) const override {
    follow_setup setup = setup_;
    setup.context = context;
    setup.readers = std::make_shared<reader_pool>(context.memory);
    setup.how.settings.warn = context.warn;
    return std::make_unique<log_tracker>(std::move(setup), stored);
  }

  [[nodiscard]] std::unique_ptr<source_reader> reread(const connector_context& context,
                                                      std::span<const partition_position> stored,
                                                      std::uint64_t /*rows*/) const override {
    follow_setup setup = setup_;
    setup.context = context;
    setup.readers = std::make_shared<reader_pool>(context.memory);
    setup.context.warn = nullptr;
    return reread_files(log_tracker{std::move(setup), stored}.locate(), setup_.how, context);
  }

private:
  follow_setup setup_;
  bool shared_;
};

} // namespace

std::shared_ptr<const source_connector> make_following_source(file_pattern pattern,
                                                              text_reading how,
                                                              file_aliases aliases,
                                                              const file_options& options) {
  return std::make_shared<following_source>(
      follow_setup{
          std::move(pattern), std::move(how), {}, std::move(aliases), options.read_replaced},
      options.shared);
}

} // namespace weir

#pragma once

#include <weir/runtime/frontends/job_file/job_value.hpp>
#include <weir/runtime/frontends/sql/syntax/tree.hpp>

#include <span>

namespace weir::sql {

/// Puts `WITH` and `SET` in the shape of a job file's tables, so that the same readers take both.
class option_tree {
public:
  option_tree(const source_text& source, const identifier& name);

  /// A dot makes a nested table, and a key that comes again a list.
  void add(const option& entry);

  /// Gives `key` that list of names.
  void set_names(const std::string& key, std::span<const identifier> names);

  void erase(const std::string& key);

  /// Null if it is absent.
  job_value* find(const std::string& key);

  [[nodiscard]] const job_value& value() const { return root_; }

  /// Calls `work`. If that refuses one of these options, adds the marked line to its message.
  template <class Work>
  auto explaining(const Work& work) const {
    try {
      return work();
    } catch (const placed_error&) {
      throw;
    } catch (const error& failure) {
      if (failure.code() != errc::invalid_job) throw;
      refuse(failure.what());
    }
  }

private:
  job_value placed(job_value::kind what, std::string key, position at);
  job_value& holder_of(std::string& key, position at);
  [[noreturn]] void refuse(const std::string& message) const;

  const source_text* source_;
  std::vector<position> places_;
  job_value root_;
};

} // namespace weir::sql

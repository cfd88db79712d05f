#pragma once

#include <weir/runtime/frontends/job_file/source_catalog.hpp>
#include <weir/runtime/logical/node.hpp>

namespace weir {

/// How surely a stream has a column.
enum class column_presence : std::uint8_t {
  absent,
  possible, ///< Not in the rows that were looked at, but others may have it.
  offered,  ///< Read only if the job names it: a nested field, or one that `columns` leaves out.
  kept,
};

/// A `[source.NAME]`. Its columns depend on what the rest of the job names, so it is read first,
/// then told of those names, and only then made a node.
class job_source {
public:
  job_source(job_table& table, const job_surroundings& around, std::vector<std::string>& warnings,
             source_note note);

  column_presence presence_of(const std::string& name);

  /// Looks harder for a column that has not shown: in later rows, or in a header below what was
  /// taken for one. That is slow, so it is a last resort.
  void search_for(const std::string& name);

  /// Has it read a column that is at least `possible`, spelled as here.
  void want(const mention& wanted);

  /// Whether a sink writes even the columns that the job does not name. It does until told not.
  void set_writes_all(bool does) { writes_all_ = does; }

  /// The columns that it keeps, by what it has been told so far.
  [[nodiscard]] std::vector<std::string> column_names() const;

  [[nodiscard]] const source_input& input() const { return input_; }

  /// Its node. Columns that are among `declared` are as described there.
  [[nodiscard]] logical::relation make(const schema& declared = {}) const;

private:
  void read_time(job_table& table);
  void read_types(job_table& table);
  void use_catalog(const job_surroundings& around, source_note note);
  [[nodiscard]] column described(std::string name) const;
  void look_at_input();
  column_presence find(const std::string& name);
  void want_own(const mention& wanted, bool may_be_missing);
  void look_below_title(const std::string& name);

  std::string name_;
  job_place place_;
  std::vector<std::string>* warnings_;

  source_spec spec_;
  std::string label_;
  time_format times_;
  std::optional<mention> time_;
  std::vector<mention> key_;
  std::optional<mention> deleted_;
  std::vector<mention> chosen_;
  std::vector<mention> typed_;
  schema types_;

  source_input input_;
  std::shared_ptr<source_catalog> catalog_;
  std::vector<std::string> offered_;
  std::vector<std::string> named_;
  std::map<std::string, column_use> uses_;
  bool writes_all_ = true;

  /// Every look at the input reads the start of all its files.
  std::map<std::string, column_presence> presences_;
};

} // namespace weir

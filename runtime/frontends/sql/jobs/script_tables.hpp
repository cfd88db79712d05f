#pragma once

#include <weir/runtime/frontends/job_file/job_loader.hpp>
#include <weir/runtime/frontends/sql/binder/binder.hpp>
#include <weir/runtime/frontends/sql/jobs/option_tree.hpp>

namespace weir::sql {

/// The names that a script's queries can read: its tables and views, and files.
class script_tables {
public:
  script_tables(const source_text& source, job_loader& loader)
      : source_{&source}, loader_{&loader} {}

  /// `timezone` is that of times without an offset, unless the table names its own.
  void declare(const create_table& written, const std::string& timezone);

  /// Refuses a name that is taken.
  void add(const identifier& name, table view);

  /// A name with a dot that is not declared is the path of files, which become a table here.
  std::optional<table> find(const identifier& name, const std::string& timezone);

  [[nodiscard]] std::vector<std::string> names() const;

private:
  table read_table(const create_table& written, const std::string& timezone);
  schema catalog_columns(const option_tree& options);
  schema inferred_columns(const identifier& name, const option_tree& options);

  const source_text* source_;
  job_loader* loader_;
  std::map<std::string, table> tables_;
  /// Of sources.
  std::set<std::string> stage_names_;
};

} // namespace weir::sql

#pragma once

#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

namespace weir {

/// Where a job keeps one text for a source, from run to run.
struct source_note {
  std::function<std::optional<std::string>()> stored;
  std::function<void(std::string)> keep;
};

/// What an input's catalog said when the job first ran, and of any column that the job has named
/// since. So a job loads while its server is down, and others' changes there do not change it.
class source_catalog {
public:
  source_catalog(std::string source, std::function<catalog_entry()> look, source_note note,
                 input_notes& notes);

  const catalog_entry& entry();

  /// Of its columns, spelled as in `named` where only the letter case differs.
  std::vector<std::string> names(std::span<const std::string> named);

  /// By its name in any letter case. If the entry lacks it, the catalog is asked, and the entry
  /// gains it.
  std::optional<column> find(const std::string& name);

private:
  /// The entry as it is now, and its further columns.
  std::vector<std::string> looked_up();

  std::string source_;
  std::function<catalog_entry()> look_;
  source_note note_;
  input_notes* notes_;
  std::optional<catalog_entry> entry_;
};

} // namespace weir

#pragma once

#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/runtime/frontends/job_file/job_source.hpp>
#include <weir/runtime/logical/node.hpp>

#include <map>

namespace weir {

/// A `[sink.NAME]` that has been read, but for what it writes.
struct job_sink {
  std::string name;
  logical::node_options options;
  sink_spec spec;
  std::vector<mention> columns;

  [[nodiscard]] logical::relation writing(const logical::relation& rows) const;
};

/// What a query gives when it is asked once.
struct sql_answer {
  /// The result's columns, followed by any that only `order` needs.
  logical::relation rows = {};
  std::vector<std::string> names;
  std::vector<sort_column> order;
};

/// Reads what all kinds of job text share: the settings, the sources and the sinks. A text that is
/// not TOML is first put in the shape of a job file, as a tree of `job_value`s.
class job_loader {
public:
  job_loader(const job_text& text, job_surroundings around, job_document& document);

  [[nodiscard]] const job_text& text() const { return *text_; }
  [[nodiscard]] const optional_readers& readers() const { return around_.readers; }
  [[nodiscard]] file_system& files() const { return *around_.files; }

  /// Takes the tree, and reads `parallelism`, `memory` and `checkpoint` from it. The caller takes
  /// `tables("source")` and `tables("sink")` of the result, and finishes it.
  job_table open(job_value tree);

  /// Puts a table into the tree as `[group.NAME]`, in place of any of its name. That ends the life
  /// of all earlier `job_table`s.
  job_table add_table(const std::string& group, job_value table);

  /// These two finish their table, so ask for any keys of your own first. Read all sources first.
  job_source read_source(job_table& table);
  job_sink read_sink(job_table& table);

  /// What `look` finds out about the inputs. A worker gets the coordinator's answer instead.
  std::vector<std::string> remembered(const std::vector<std::string>& question,
                                      const std::function<std::vector<std::string>()>& look);

  /// Has checkpoints keep a note with a stage, and gets what the latest one has kept.
  void add_note(const std::string& stage, const std::string& key, std::string value) {
    notes_[stage][key] = std::move(value);
  }
  [[nodiscard]] std::optional<std::string> stored_note(const std::string& stage,
                                                       const std::string& key) const;

  void warn(std::string text) { job_.warnings.push_back(std::move(text)); }

  /// Lowers the plan, which makes the job ready to run.
  job_definition finish(logical::job steps);

private:
  void check_is_not_read(job_table& sink, const std::string& destination) const;

  const job_text* text_;
  job_surroundings around_;
  job_document* document_;
  job_value tree_;
  job_definition job_;

  /// The names of sources by their paths, and of sinks by their destinations.
  std::map<std::string, std::string> readers_;
  std::map<std::string, std::string> writers_;

  /// By stage.
  std::map<std::string, settings> notes_;
};

} // namespace weir

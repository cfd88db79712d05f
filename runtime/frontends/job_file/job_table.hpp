#pragma once

#include <weir/runtime/execution/outages.hpp>
#include <weir/runtime/frontends/job_file/job_value.hpp>
#include <weir/runtime/frontends/job_file/job_variables.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/time.hpp>
#include <weir/serialization/text/row_format.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weir {

/// Where something stands in a job file, as in `job.toml:12: op.touches`.
struct job_place {
  std::string text;

  /// Throws `invalid_job`.
  [[noreturn]] void fail(const std::string& message) const;

  /// Calls `work`, and adds this place to any `invalid_job` that it throws.
  template <class Work>
  auto blame(const Work& work) const {
    try {
      return work();
    } catch (const error& failure) {
      if (failure.code() != errc::invalid_job) throw;
      fail(without_own_name(failure.what()));
    }
  }

  /// The plan starts its messages with the stage's name, which this place already gives.
  [[nodiscard]] std::string without_own_name(const std::string& message) const;
};

/// The name of a stream or column, and where the job uses it.
struct mention {
  std::string name;
  job_place place;

  /// Of a column: what the job does with its values there.
  column_use use = {};
};

std::vector<std::string> names_of(std::span<const mention> mentions);

/// What all tables of one job file share. It outlives them.
struct job_document {
  std::string label;
  variable_lookup lookup;
  job_variables variables;
  outage_handler on_outage = {};
};

/// Reads one table of a job file. A getter yields nothing if its key is absent, and throws if the
/// value has the wrong type. Ask for every key that the table may have, then call `finish`, and
/// only then judge the values: a misspelt key is reported better than the gap that it leaves.
class job_table {
public:
  /// `title` is the table's full name, such as `op.touches`.
  job_table(const job_value& table, std::string title, job_document& document);

  /// The last part of its title.
  [[nodiscard]] const std::string& name() const { return table_->key; }

  bool has(const std::string& key) { return value(key) != nullptr; }

  /// Has `finish` insist on the key.
  void require(const std::string& key);

  std::optional<std::string> text(const std::string& key);

  /// A path, which may start at the folder of the job.
  std::optional<std::string> path(const std::string& key);

  std::optional<bool> flag(const std::string& key);

  /// A whole number from 1 to `most`.
  std::optional<std::size_t> count(const std::string& key, std::size_t most);

  /// A finite number above zero.
  std::optional<double> positive_number(const std::string& key);

  /// A duration that is not negative, and one of either sign.
  std::optional<duration> span(const std::string& key);
  std::optional<duration> offset(const std::string& key);

  /// Bytes, as in `512MiB`.
  std::optional<std::size_t> size(const std::string& key);

  /// The index of the value among `choices`.
  std::optional<std::size_t> choice(const std::string& key,
                                    const std::vector<std::string>& choices);

  std::optional<mention> name_of(const std::string& key);

  /// One string, or a list of at least one.
  std::vector<mention> names(const std::string& key);

  /// One string, or a list of any number.
  std::vector<std::string> texts(const std::string& key);

  /// The caller finishes these too.
  std::optional<job_table> table(const std::string& key);
  std::vector<job_table> tables(const std::string& key);

  /// The keys that are present, in the order of the file.
  [[nodiscard]] std::vector<std::string> keys() const;

  /// For values of a shape of their own: the raw value or null, and a scalar's text with its
  /// variables expanded.
  const job_value* value(const std::string& key);
  std::string text_of(const job_value& scalar);

  /// Those that the text under `key` uses.
  [[nodiscard]] job_variables variables_in(const std::string& key) const;

  /// For `through_outages`, while the job is being loaded.
  [[nodiscard]] const outage_handler& on_outage() const { return document_->on_outage; }

  /// Throws if the table has a key that nobody asked for, or lacks a required one.
  void finish() const;

  /// For a missing key without which the others cannot be read. `wanted` names it in the message.
  [[noreturn]] void fail_without(const std::vector<std::string>& alternatives,
                                 const std::string& wanted) const;

  /// Of the key if it is present, or else of the table.
  [[nodiscard]] job_place place(const std::string& key = {}) const;
  [[nodiscard]] job_place place(const job_value& part) const;

private:
  [[nodiscard]] const job_value* find(const std::string& key) const;
  const job_value* typed(const std::string& key, job_value::kind what, const std::string& wanted);

  const job_value* table_;
  std::string title_;
  job_document* document_;
  std::vector<std::string> asked_;
  std::vector<std::string> required_;
};

} // namespace weir

#pragma once

// What the sinks share that write to a place where a key has one value: a table, or a topic.

#include <weir/actors/plan/plan.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <map>

namespace weir {

struct change_layout;

/// A sink that may have a key, and then applies a changelog instead of recording it.
class keyed_sink : public sink_connector {
public:
  [[nodiscard]] bool has_writers() const final { return false; }

  /// Column names; empty if it takes rows as they are.
  [[nodiscard]] virtual const std::vector<std::string>& key() const = 0;

  /// The sink that `add_sink` puts in its place. Throws `invalid_job`.
  [[nodiscard]] virtual std::shared_ptr<const sink_connector>
  fitted_to(const change_layout& layout) const = 0;
};

/// What a sink writes of its stream's rows.
struct change_layout {
  change_layout() = default;

  /// Throws `invalid_job` if the stream lacks a column of the key.
  change_layout(const std::string& sink, const stream_info& from,
                std::span<const std::string> key_names);

  /// Set if the stream is a changelog and the sink has a key.
  std::optional<changelog_info> changes;

  /// Where `_op` is, if the stream is a view and the sink has no key.
  std::optional<std::size_t> sign;

  /// Readers rely on the order of the stream's rows, whatever their times.
  bool in_order = false;

  /// The columns that are written, and their places in the stream: all but the marks of `changes`.
  schema columns;
  key_columns picks;

  /// Places in `columns`.
  key_columns key;

  /// The sink applies a changelog that can take rows back.
  bool deletes = false;

  /// By the name of an undeclared column: how its sources write it, if it holds their times.
  std::map<std::string, std::vector<time_format>> times;

  /// The places of the key in the stream.
  [[nodiscard]] key_columns key_in_stream() const;
};

/// What a transaction does to each key, in an order that is the same in every replay.
class net_changes {
public:
  struct change {
    /// Has `change_layout::columns`.
    row_view row;
    bool deletes = false;

    /// Of the record that it comes from, for a `rejection`, and that record's event time.
    std::uint64_t place = 0;
    timestamp time;

    /// With the time, these say which of two changes is the later.
    std::size_t run = 0;
    row_rank rank = 0;
  };

  net_changes(const change_layout& layout, const sink_transaction& transaction);

  [[nodiscard]] const std::vector<change>& all() const { return changes_; }

private:
  batch rows_;
  std::vector<change> changes_;
};

} // namespace weir

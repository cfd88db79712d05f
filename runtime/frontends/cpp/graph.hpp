#pragma once

#include <weir/runtime/execution/run_options.hpp>
#include <weir/runtime/frontends/cpp/keyed_stream.hpp>

namespace weir {

/// The description of a job. Building it reads and runs nothing; a wrong setting is reported, with
/// the operator's name, by `check`, `main` or `running_job`. Copies share the one description.
class graph {
public:
  explicit graph(std::string name);

  [[nodiscard]] const std::string& name() const;

  /// Reads events from an endpoint, such as `files`.
  template <class T, class Endpoint>
  source_stream<T> source(std::string name, Endpoint from, const event_time<T>& time,
                          source_options options = {}) {
    return declare<T>(std::move(name), std::move(from), time, {}, options);
  }

  /// Reads the changes to a table.
  template <class T, class Endpoint, class Changed>
  source_stream<T> source(std::string name, Endpoint from, const event_time<T>& time,
                          const changelog<Changed>& changes, source_options options = {}) {
    static_assert(std::is_same_v<T, Changed>,
                  "weir: event_time and changelog must name members of one record type");
    return declare<T>(std::move(name), std::move(from), time, changes, options);
  }

  /// Reads a static table, whose records are older than every event.
  template <class T, class Endpoint>
  source_stream<T> table(std::string name, Endpoint from, source_options options = {}) {
    return declare<T>(std::move(name), std::move(from), {}, {}, options);
  }

  /// Reads a static table with a primary key.
  template <class T, class Endpoint>
  source_stream<T> table(std::string name, Endpoint from, const changelog<T>& changes,
                         source_options options = {}) {
    return declare<T>(std::move(name), std::move(from), {}, changes, options);
  }

  /// Throws `invalid_job` if the graph cannot run.
  void check() const;

  /// For weir's own operators.
  [[nodiscard]] const std::shared_ptr<detail::graph_declarations>& declarations() const {
    return declared_;
  }

private:
  template <class T, class Endpoint>
  source_stream<T> declare(std::string name, Endpoint from, const detail::time_declaration& time,
                           const detail::changelog_declaration& changes, source_options options) {
    schema columns;
    if constexpr (detail::require_storable<T>()) columns = columns_of<T>();
    return source_stream<T>{detail::declare_source(
        declared_, {std::move(name), std::move(columns),
                    detail::source_factory_of<T>(std::move(from)), time, changes, options})};
  }

  std::shared_ptr<detail::graph_declarations> declared_;
};

/// Gives a program the command line of `weir`, with `job` in the place of a job file, and returns
/// the exit status. Flags override `defaults`. State goes to `NAME.state` unless they say
/// otherwise.
int main(const graph& job, int argc, const char* const* argv, const run_options& defaults = {});

} // namespace weir

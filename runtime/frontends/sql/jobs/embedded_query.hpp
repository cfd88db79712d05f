#pragma once

#include <weir/runtime/frontends/sql/binder/binder.hpp>

namespace weir::sql {

/// One query over streams of a job file or a C++ graph.
class embedded_query {
public:
  embedded_query(std::string label, std::string_view text);

  [[nodiscard]] const source_text& source() const { return source_; }
  [[nodiscard]] position start() const { return query_.at; }

  /// The tables that it reads, each once.
  [[nodiscard]] std::vector<identifier> tables() const;

  /// Its result, before rewrites. `streams` are by name.
  [[nodiscard]] logical::relation bind(const std::map<std::string, table>& streams,
                                       function_scope functions) const;

private:
  source_text source_;
  query query_;
};

} // namespace weir::sql

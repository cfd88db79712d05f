#pragma once

#include <weir/runtime/frontends/sql/syntax/tree.hpp>

namespace weir::sql {

inline constexpr std::size_t longest_text = 1 << 20;
/// Of one statement.
inline constexpr std::size_t most_tokens = 100'000;
/// Each operator of a chain such as `a + b + c` is a level, but `AND` and `OR` are not.
inline constexpr std::size_t deepest_nesting = 256;

/// Throws `invalid_job`, with the place, for what is not SQL, not supported or past a limit.
std::vector<statement> parse_script(const source_text& source);

/// The same, for text that must be one query.
query parse_query(const source_text& source);

/// The scalar type that PostgreSQL's catalog calls `name`, if weir has it.
std::optional<column_type> find_type(std::string_view name);

} // namespace weir::sql

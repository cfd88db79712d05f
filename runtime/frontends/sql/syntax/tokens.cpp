#include <weir/runtime/frontends/sql/syntax/tree_reader.hpp>

#include <fmt/core.h>
#include <pg_query.h>

#include <algorithm>
#include <cctype>
#include <utility>

namespace weir::sql {
namespace {

/// Bounds the depth of a statement's tree from its tokens alone, because the parser writes its tree
/// out by recursion. Lists, such as those of `IN` or `VALUES`, add no depth however long they are.
class depth_gauge {
public:
  /// The bound so far.
  std::size_t add(PgQuery__Token token) {
    group& top = groups_.back();
    switch (token) {
    case PG_QUERY__TOKEN__ASCII_40:
    case PG_QUERY__TOKEN__ASCII_91:
    case PG_QUERY__TOKEN__CASE: {
      const std::size_t around = top.around + top.chain + ++top.run;
      groups_.push_back({.around = around, .is_case = token == PG_QUERY__TOKEN__CASE});
      return around;
    }
    case PG_QUERY__TOKEN__END_P:
      // It can also be a column's label.
      if (!top.is_case) break;
      [[fallthrough]];
    case PG_QUERY__TOKEN__ASCII_41:
    case PG_QUERY__TOKEN__ASCII_93:
      if (groups_.size() > 1) {
        const std::size_t closed = top.depth();
        groups_.pop_back();
        groups_.back().inner = std::max(groups_.back().inner, closed);
      }
      break;
    case PG_QUERY__TOKEN__UNION:
    case PG_QUERY__TOKEN__INTERSECT:
    case PG_QUERY__TOKEN__EXCEPT:
    case PG_QUERY__TOKEN__JOIN:
      ++top.chain;
      top.end_run();
      break;
    case PG_QUERY__TOKEN__BETWEEN: ++top.open_betweens; break;
    case PG_QUERY__TOKEN__AND:
      if (top.open_betweens > 0) {
        --top.open_betweens;
        ++top.run;
        break;
      }
      [[fallthrough]];
    case PG_QUERY__TOKEN__OR:
    case PG_QUERY__TOKEN__WHEN:
    case PG_QUERY__TOKEN__ASCII_44:
      // After a dot, a keyword is a name.
      if (previous_ != PG_QUERY__TOKEN__ASCII_46) top.end_run();
      break;
    default: ++top.run;
    }
    previous_ = token;
    return groups_.back().around + groups_.back().depth();
  }

private:
  /// What stands between two brackets.
  struct group {
    std::size_t around = 0;
    bool is_case = false;
    /// Joins and set operations, which nest across commas.
    std::size_t chain = 0;
    /// The tokens of the current list item, its deepest group, and the deepest earlier item.
    std::size_t run = 0;
    std::size_t inner = 0;
    std::size_t earlier = 0;
    std::size_t open_betweens = 0;

    void end_run() { earlier = std::max(earlier, std::exchange(run, 0) + std::exchange(inner, 0)); }
    [[nodiscard]] std::size_t depth() const { return chain + std::max(earlier, run + inner); }
  };

  std::vector<group> groups_{1};
  PgQuery__Token previous_ = PG_QUERY__TOKEN__NUL;
};

/// PostgreSQL would take these words for an alias, and run an inner join.
void check_join_word(const source_text& source, const PgQuery__ScanToken& token) {
  const position at{static_cast<std::size_t>(token.start)};
  std::string word = source.text().substr(at.offset, token.end - token.start);
  for (char& letter : word) letter = static_cast<char>(std::toupper(letter & 0xFF));
  const char* spelling =
      word == "ASOF" ? "JOIN LATERAL (SELECT ... WHERE r.ts <= l.ts ORDER BY r.ts DESC LIMIT 1) r "
                       "ON true"
      : word == "SEMI" ? "WHERE EXISTS (SELECT ...)"
      : word == "ANTI" ? "WHERE NOT EXISTS (SELECT ...)"
                       : nullptr;
  if (spelling != nullptr)
    source.fail(at, fmt::format("there is no {} JOIN; write {}", word, spelling));
}

struct scan_release {
  void operator()(PgQuery__ScanResult* result) const {
    pg_query__scan_result__free_unpacked(result, nullptr);
  }
};

/// Null if the text has a faulty token.
std::unique_ptr<PgQuery__ScanResult, scan_release> scan_tokens(const std::string& text) {
  const PgQueryScanResult scanned = pg_query_scan(text.c_str());
  std::unique_ptr<PgQuery__ScanResult, scan_release> unpacked{
      scanned.error != nullptr ? nullptr
                               : pg_query__scan_result__unpack(
                                     nullptr, scanned.pbuf.len,
                                     reinterpret_cast<const std::uint8_t*>(scanned.pbuf.data))};
  pg_query_free_scan_result(scanned);
  return unpacked;
}

} // namespace

std::string without_view_options(std::string statement) {
  const auto scanned = scan_tokens(statement);
  if (!scanned) return "";
  std::optional<std::size_t> options;
  std::size_t depth = 0;
  for (const PgQuery__ScanToken* each : std::span{scanned->tokens, scanned->n_tokens}) {
    const auto start = static_cast<std::size_t>(each->start);
    if (each->token == PG_QUERY__TOKEN__ASCII_40) ++depth;
    if (each->token == PG_QUERY__TOKEN__ASCII_41) --depth;
    if (depth > 0) continue;
    if (each->token == PG_QUERY__TOKEN__WITH) options = start;
    if (each->token != PG_QUERY__TOKEN__AS) continue;
    if (options) statement.erase(*options, start - *options);
    break;
  }
  return statement;
}

void refuse_nesting(const source_text& source, position at) {
  source.fail(
      at, fmt::format("this nests more than {} levels deep; split it into views", deepest_nesting));
}

void check_tokens(const source_text& source) {
  const auto unpacked = scan_tokens(source.text());
  // The parser reports the same error, unless it meets an earlier one, and then builds no tree.
  if (!unpacked) return;

  depth_gauge gauge;
  std::size_t count = 0;
  const PgQuery__ScanToken* bare_word = nullptr;
  PgQuery__Token previous = PG_QUERY__TOKEN__NUL;
  for (const PgQuery__ScanToken* each : std::span{unpacked->tokens, unpacked->n_tokens}) {
    const PgQuery__Token token = each->token;
    if (token == PG_QUERY__TOKEN__SQL_COMMENT || token == PG_QUERY__TOKEN__C_COMMENT) continue;
    const position at{static_cast<std::size_t>(each->start)};
    if (token == PG_QUERY__TOKEN__ASCII_59) {
      gauge = {};
      count = 0;
    }
    if (++count > most_tokens) {
      source.fail(at,
                  fmt::format("this statement has more than {} tokens; keep data in a file, and "
                              "split a query into views",
                              most_tokens));
    }
    // A level takes a few tokens; the reader of the tree applies the exact limit.
    if (gauge.add(token) > 8 * deepest_nesting) refuse_nesting(source, at);

    if (bare_word != nullptr && (token == PG_QUERY__TOKEN__JOIN || token == PG_QUERY__TOKEN__LEFT ||
                                 token == PG_QUERY__TOKEN__INNER_P)) {
      check_join_word(source, *bare_word);
    }
    const bool names_something =
        previous == PG_QUERY__TOKEN__AS || previous == PG_QUERY__TOKEN__FROM ||
        previous == PG_QUERY__TOKEN__JOIN || previous == PG_QUERY__TOKEN__ASCII_44 ||
        previous == PG_QUERY__TOKEN__ASCII_46;
    bare_word = token == PG_QUERY__TOKEN__IDENT && !names_something ? each : nullptr;
    previous = token;
  }
}

} // namespace weir::sql

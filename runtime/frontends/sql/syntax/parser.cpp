#include <weir/runtime/frontends/sql/syntax/parser.hpp>

#include <weir/runtime/frontends/sql/syntax/tree_reader.hpp>

#include <pg_query.h>
#include <utf8proc.h>

#include <utility>

namespace weir::sql {
namespace {

void check_bytes(const source_text& source) {
  const std::string& text = source.text();
  if (text.size() > longest_text) source.fail({}, "the SQL is longer than 1 MiB");
  for (std::size_t offset = 0; offset < text.size();) {
    utf8proc_int32_t character = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data() + offset),
                         static_cast<utf8proc_ssize_t>(text.size() - offset), &character);
    if (size < 0 || character == 0)
      source.fail({offset}, "this is not UTF-8 text; save it as that");
    offset += static_cast<std::size_t>(size);
  }
}

[[noreturn]] void refuse_syntax(const source_text& source, std::string message, int character) {
  const position at = source.of_character(static_cast<std::size_t>(character));
  if (message.starts_with("memory exhausted")) refuse_nesting(source, at);
  const std::string_view before = std::string_view{source.text()}.substr(0, at.offset);
  if (message.starts_with("syntax error at or near \"'") &&
      (before.ends_with("FROM ") || before.ends_with("from "))) {
    message += "; a file's name takes double quotes";
  }
  // The message quotes the token, which may be an unterminated string of any length.
  constexpr std::size_t longest = 200;
  if (const std::size_t quote = message.find(" at or near ");
      message.size() > longest || message.find('\n') != std::string::npos) {
    message = message.substr(0, quote);
  }
  source.fail(at, message);
}

} // namespace

std::vector<statement> parse_script(const source_text& source) {
  check_bytes(source);
  check_tokens(source);

  const PgQueryProtobufParseResult parsed = pg_query_parse_protobuf(source.text().c_str());
  if (parsed.error != nullptr) {
    std::string message = parsed.error->message;
    const int character = parsed.error->cursorpos;
    pg_query_free_protobuf_parse_result(parsed);
    refuse_syntax(source, std::move(message), character);
  }
  const auto release = [](PgQuery__ParseResult* result) {
    pg_query__parse_result__free_unpacked(result, nullptr);
  };
  const std::unique_ptr<PgQuery__ParseResult, decltype(release)> tree{
      pg_query__parse_result__unpack(nullptr, parsed.parse_tree.len,
                                     reinterpret_cast<const std::uint8_t*>(parsed.parse_tree.data)),
      release};
  pg_query_free_protobuf_parse_result(parsed);
  WEIR_ASSERT(tree != nullptr);

  tree_reader reader{source};
  std::vector<statement> statements;
  statements.reserve(tree->n_stmts);
  for (const PgQuery__RawStmt* raw : std::span{tree->stmts, tree->n_stmts}) {
    statements.push_back(reader.read_statement(*raw));
  }
  return statements;
}

query parse_query(const source_text& source) {
  std::vector<statement> statements = parse_script(source);
  if (statements.size() != 1 || !std::holds_alternative<query>(statements.front())) {
    source.fail({}, "this must be one query, such as SELECT ...");
  }
  return std::get<query>(std::move(statements.front()));
}

} // namespace weir::sql

#include <weir/runtime/connectors/files/file_position.hpp>

#include <weir/runtime/connectors/files/stored_fields.hpp>

namespace weir {
namespace {

template <class Position, class Visitor>
auto visit_position(Position& position, Visitor visit) {
  auto& [text, history] = position;
  return visit(text.read.offset, text.read.head, text.read.tail, text.line, text.first_row.offset,
               text.first_row.head, text.first_row.tail, text.in_long_row, history.ordinal,
               history.home, history.path, history.status.size, history.status.identity,
               history.status.modified, history.older_than_job, history.predecessor, history.ended,
               text.digest.whole_blocks, text.digest.last_block, text.inline_rows, history.gone,
               history.has_unread);
}

} // namespace

file_position file_position::decode(std::string_view bytes) {
  file_position position;
  if (!bytes.empty()) visit_position(position, field_reader{bytes});
  return position;
}

std::string file_position::encode() const { return visit_position(*this, field_writer{}); }

} // namespace weir

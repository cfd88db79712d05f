#include <weir/runtime/connectors/files/file_position.hpp>

#include <weir/serialization/wire/connector_state.hpp>

namespace weir {
namespace {

template <class Group>
text_mark stored_mark(Group from) {
  return {from.getOffset(), from.getHead(), from.getTail()};
}

template <class Group>
void store_mark(const text_mark& mark, Group to) {
  to.setOffset(mark.offset);
  to.setHead(mark.head);
  to.setTail(mark.tail);
}

} // namespace

file_position file_position::decode(std::string_view bytes) {
  if (bytes.empty()) return {};
  return wire::read_connector_state(
      wire::ConnectorState::FILE, bytes, [](wire::ConnectorState::Reader root) {
        const auto from = root.getFile();
        return file_position{
            .text = {.read = stored_mark(from.getRead()),
                     .digest = {from.getWholeBlocksDigest(), from.getLastBlockDigest()},
                     .line = from.getLine(),
                     .inline_rows = from.getInlineRows(),
                     .first_row = stored_mark(from.getFirstRow()),
                     .in_long_row = from.getInLongRow()},
            .history = {.ordinal = from.getOrdinal(),
                        .home = wire::string_of(from.getHome()),
                        .path = wire::string_of(from.getPath()),
                        .status = {.size = from.getSize(),
                                   .identity = from.getIdentity(),
                                   .modified = from.getModified()},
                        .older_than_job = from.getOlderThanJob(),
                        .predecessor = wire::string_of(from.getPredecessor()),
                        .ended = from.getEnded(),
                        .gone = from.getGone(),
                        .has_unread = from.getHasUnread()}};
      });
}

std::string file_position::encode() const {
  return wire::write_connector_state([&](wire::ConnectorState::Builder root) {
    auto to = root.initFile();
    store_mark(text.read, to.getRead());
    store_mark(text.first_row, to.getFirstRow());
    to.setWholeBlocksDigest(text.digest.whole_blocks);
    to.setLastBlockDigest(text.digest.last_block);
    to.setLine(text.line);
    to.setInlineRows(text.inline_rows);
    to.setInLongRow(text.in_long_row);
    to.setOrdinal(history.ordinal);
    if (!history.home.empty()) to.setHome(wire::text_of(history.home));
    if (!history.path.empty()) to.setPath(wire::text_of(history.path));
    to.setSize(history.status.size);
    to.setIdentity(history.status.identity);
    to.setModified(history.status.modified);
    to.setOlderThanJob(history.older_than_job);
    if (!history.predecessor.empty()) to.setPredecessor(wire::text_of(history.predecessor));
    to.setEnded(history.ended);
    to.setGone(history.gone);
    to.setHasUnread(history.has_unread);
  });
}

} // namespace weir

#include <weir/runtime/connectors/postgres/table_position.hpp>

#include <weir/serialization/wire/connector_state.hpp>

#include <fmt/core.h>

namespace weir {

std::string log_place_text(log_place place) {
  return fmt::format("{:X}/{:X}", place >> 32U, place & UINT32_MAX);
}

log_place parse_log_place(const std::string& text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) return 0;
  return std::stoull(text, nullptr, 16) << 32U | std::stoull(text.substr(slash + 1), nullptr, 16);
}

std::string table_position::encode() const {
  return wire::write_connector_state([&](wire::ConnectorState::Builder root) {
    auto to = root.initTable();
    to.setSystem(log.system);
    to.setDatabase(log.database);
    to.setPublication(log.publication);
    to.setNext(log.next);
    to.setLastCommit(log.last_commit);
    to.setLastCommitTime(log.last_commit_time);
    to.setNewest(to_nanos(log.newest));
    to.setSlotStart(log.slot_start);
    to.setRows(rows);
    to.setColumns(columns);
    to.setShape(shape);
  });
}

table_position table_position::decode(const std::string& message) {
  return wire::read_connector_state(
      wire::ConnectorState::TABLE, message, [](wire::ConnectorState::Reader root) {
        const auto from = root.getTable();
        return table_position{{from.getSystem(), from.getDatabase(), from.getPublication(),
                               from.getNext(), from.getLastCommit(), from.getLastCommitTime(),
                               from_nanos(from.getNewest()), from.getSlotStart()},
                              from.getRows(),
                              from.getColumns(),
                              from.getShape()};
      });
}

} // namespace weir

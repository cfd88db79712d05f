// In format 1 the state of weir's own connectors was a row of unnamed fields after the integer 1.
// Now it is a `ConnectorState`. A checkpoint does not say which connector a stage had, so each is
// known by the exact kinds of its cells. What users' connectors have stored stays as it is.

#include <weir/runtime/migration/steps.hpp>
#include <weir/serialization/wire/connector_state.hpp>

#include <algorithm>

namespace weir::migration {
namespace {

using state_builder = wire::ConnectorState::Builder;

/// A letter for each cell after the version: `i`nteger, `t`ext, ti`m`e or `n`ull.
std::string shape_of(std::string_view bytes) {
  if (bytes.empty() || !is_valid_row(bytes)) return {};
  cell_reader cells{bytes};
  if (const cell version = cells.next();
      version.kind != cell_kind::integer || version.integer() != 1)
    return {};
  std::string shape;
  while (!cells.done()) {
    const cell next = cells.next();
    shape += next.kind == cell_kind::integer ? 'i'
             : next.kind == cell_kind::text  ? 't'
             : next.kind == cell_kind::time  ? 'm'
             : next.is_null()                ? 'n'
                                             : '?';
  }
  return shape;
}

bool is_spout_shape(std::string_view shape) {
  constexpr std::size_t tuple_cells = 6;
  if (!shape.starts_with("tmii")) return false;
  shape.remove_prefix(4);
  while (shape.starts_with("tttiii") || shape.starts_with("tttini"))
    shape.remove_prefix(tuple_cells);
  return shape.empty();
}

std::uint64_t next_count(cell_reader& from) {
  return static_cast<std::uint64_t>(from.next().integer());
}

std::string next_text(cell_reader& from) { return std::string{from.next().bytes}; }

template <class Group>
void convert_mark(cell_reader& from, Group to) {
  to.setOffset(next_count(from));
  to.setHead(next_count(from));
  to.setTail(next_count(from));
}

void convert_file(cell_reader from, state_builder root) {
  auto to = root.initFile();
  convert_mark(from, to.getRead());
  to.setLine(next_count(from));
  convert_mark(from, to.getFirstRow());
  to.setInLongRow(next_count(from) != 0);
  to.setOrdinal(static_cast<std::uint32_t>(next_count(from)));
  to.setHome(wire::text_of(next_text(from)));
  to.setPath(wire::text_of(next_text(from)));
  to.setSize(next_count(from));
  to.setIdentity(next_count(from));
  to.setModified(from.next().integer());
  to.setOlderThanJob(from.next().integer());
  to.setPredecessor(wire::text_of(next_text(from)));
  to.setEnded(next_count(from) != 0);
  to.setWholeBlocksDigest(next_count(from));
  to.setLastBlockDigest(next_count(from));
}

void convert_topic(cell_reader from, state_builder root) {
  auto to = root.initTopic();
  to.setNameHash(next_count(from));
  to.setNext(from.next().integer());
  to.setStop(from.next().integer());
}

void convert_spout(cell_reader from, state_builder root) {
  auto to = root.initSpout();
  to.setSaved(wire::data_of(from.next().bytes));
  to.setTime(to_nanos(from.next().time()));
  to.setRows(next_count(from));
  to.setExhausted(next_count(from) != 0);
  unsigned tuples = 0;
  for (cell_reader rest = from; !rest.done(); rest.skip(6)) ++tuples;
  for (auto tuple : to.initPending(tuples)) {
    tuple.setStreamName(wire::text_of(next_text(from)));
    tuple.setCells(wire::data_of(from.next().bytes));
    tuple.setReason(wire::text_of(next_text(from)));
    tuple.setId(next_count(from));
    const cell instance = from.next();
    tuple.setDirect(!instance.is_null());
    if (!instance.is_null()) tuple.setTo(static_cast<std::uint64_t>(instance.integer()));
    tuple.setFailures(next_count(from));
  }
}

void convert_piece(cell_reader from, state_builder root) {
  auto to = root.initStagedPiece();
  to.setName(wire::text_of(next_text(from)));
  to.setSize(next_count(from));
  to.setOffset(next_count(from));
  to.setOpen(next_count(from) != 0);
}

using state_converter = void (*)(cell_reader, state_builder);

state_converter converter_for(const state_part& part) {
  const row_view cells{part.data};
  const std::string shape = shape_of(cells[1].bytes);
  if (part.name == "pending") return shape == "tiii" ? convert_piece : nullptr;
  if (shape == "iiiiiiiiittiiiitiii") return convert_file;
  if (is_spout_shape(shape)) return convert_spout;
  const bool numbered = cells[0].bytes.find_first_not_of("0123456789") == std::string_view::npos;
  return shape == "iii" && numbered ? convert_topic : nullptr;
}

} // namespace

void name_connector_fields_of(stage_state& stage) {
  if (stage.type != "source" && stage.type != "sink") return;
  for (snapshot& instance : stage.snapshots) {
    for (state_part& part : instance.parts) {
      // Both parts are rows with the connector's bytes in their second cell.
      if (part.name != "partition" && part.name != "pending") continue;
      const state_converter convert = converter_for(part);
      if (convert == nullptr) continue;
      cell_reader cells{part.data};
      byte_buffer rewritten;
      row_writer{rewritten}.add(cells.next());
      cell_reader fields{cells.next().bytes};
      fields.skip(1);
      row_writer{rewritten}
          .text(wire::write_connector_state([&](state_builder root) { convert(fields, root); }))
          .cells(row_view{cells.rest()});
      part.data = rewritten.view();
    }
  }
}

void name_connector_fields(draft& work) {
  for (stage_state& stage : work.state.stages) name_connector_fields_of(stage);
}

} // namespace weir::migration

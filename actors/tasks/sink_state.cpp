#include <weir/actors/tasks/sink_state.hpp>

#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/actors/plan/job_setup.hpp>
#include <weir/serialization/wire/columns.hpp>
#include <weir/state/checkpoints/manifest.hpp>

#include <algorithm>

namespace weir {
namespace {

/// A row: `first_row`, and perhaps `skipped_before`.
constexpr std::string_view published_part = "published";

/// Heads the pending parts that follow it. A row: the id, the layout or null for that of the
/// stage's input, and the skipped numbers. Pending parts without a head are the checkpoint's own.
constexpr std::string_view transaction_part = "transaction";

/// A row of a piece's row count and of what the writer prepared, and the piece's blocks.
constexpr std::string_view pending_part = "pending";

/// A row with a count, and blocks.
constexpr std::string_view rejected_part = "rejected";

std::uint64_t next_total(cell_reader& cells) {
  return cells.done() ? 0 : static_cast<std::uint64_t>(cells.next().integer());
}

void add_total(byte_buffer& cells, std::uint64_t count) {
  row_writer{cells}.integer(static_cast<std::int64_t>(count));
}

state_part sink_part(std::string_view name, const byte_buffer& cells,
                     std::vector<block> blocks = {}) {
  return {std::string{name}, std::string{cells.view()}, std::move(blocks)};
}

/// All but the rows and the breaks.
sink_transaction outline_of(const pending_transaction& pending, std::uint64_t first_row) {
  sink_transaction made{
      .id = pending.id, .first_row = first_row, .rows = pending.rows(), .skipped = pending.skipped};
  for (const output_piece& piece : pending.pieces) {
    if (!piece.prepared.empty()) made.prepared.push_back(piece.prepared);
  }
  return made;
}

} // namespace

state_part output_piece::save() const {
  byte_buffer cells;
  add_total(cells, rows);
  row_writer{cells}.text(prepared);
  return sink_part(pending_part, cells, blocks);
}

state_part rejected_piece::save() const {
  byte_buffer cells;
  add_total(cells, rows);
  return sink_part(rejected_part, cells, blocks);
}

std::uint64_t pending_transaction::rows() const {
  std::uint64_t sum = 0;
  for (const output_piece& piece : pieces) sum += piece.rows;
  return sum;
}

sink_state sink_state::read(const stage_state& stored, checkpoint_id id) {
  sink_state state;
  const auto begin_own = [&] {
    if (state.pending.empty()) state.pending.push_back({id, stored.inputs.at(0)});
  };
  for (const snapshot& instance : stored.snapshots) {
    for (const state_part& part : instance.parts) {
      cell_reader cells{part.data};
      if (part.name == published_part) {
        state.first_row += next_total(cells);
        state.skipped_before += next_total(cells);
      } else if (part.name == rejected_part) {
        state.rejected.rows += next_total(cells);
        std::ranges::copy(part.blocks, std::back_inserter(state.rejected.blocks));
      } else if (part.name == transaction_part) {
        pending_transaction& next = state.pending.emplace_back();
        next.id = next_total(cells);
        const cell layout = cells.next();
        next.columns = layout.is_null() ? stored.inputs.at(0) : decode_layout(layout.bytes);
        while (!cells.done()) next.skipped.push_back(next_total(cells));
      } else if (part.name == pending_part) {
        begin_own();
        output_piece piece{next_total(cells), std::string{cells.next().bytes}, part.blocks};
        if (!piece.empty()) state.pending.back().pieces.push_back(std::move(piece));
      }
    }
  }
  begin_own();
  return state;
}

sink_state sink_state::read(const checkpoint* from, const plan& job, std::size_t stage) {
  const weir::stage& sink = job.stages()[stage];
  if (const stage_state* stored = stored_state_of(from, sink)) return read(*stored, from->id);
  return read({.inputs = {job.stream(sink.inputs[0].from).columns}}, 0);
}

sink_state sink_state::read(snapshot alone, const schema& columns) {
  return read({.inputs = {columns}, .snapshots = {std::move(alone)}}, 0);
}

snapshot sink_state::first_alone(const schema& columns) const {
  stage_state holder{.inputs = {columns}, .snapshots = std::vector<snapshot>(1)};
  sink_state{.first_row = first_row, .pending = {pending.front()}}.write(holder);
  return std::move(holder.snapshots[0]);
}

void sink_state::write(stage_state& to) const {
  for (snapshot& instance : to.snapshots) {
    std::erase_if(instance.parts, [](const state_part& part) {
      return part.name == published_part || part.name == transaction_part ||
             part.name == pending_part || part.name == rejected_part;
    });
  }
  std::vector<state_part>& parts = to.snapshots.at(0).parts;
  byte_buffer cells;
  add_total(cells, first_row);
  add_total(cells, skipped_before);
  parts.push_back(sink_part(published_part, cells));
  if (rejected.rows > 0) parts.push_back(rejected.save());
  for (const pending_transaction& each : pending) {
    cells.clear();
    add_total(cells, each.id);
    if (each.columns == to.inputs.at(0)) {
      row_writer{cells}.null();
    } else {
      row_writer{cells}.text(encode_layout(each.columns));
    }
    for (const std::uint64_t number : each.skipped) add_total(cells, number);
    parts.push_back(sink_part(transaction_part, cells));
    for (const output_piece& piece : each.pieces) parts.push_back(piece.save());
  }
}

sink_transaction sink_state::first(const schema& columns) const {
  const pending_transaction& oldest = pending.front();
  sink_transaction made = outline_of(oldest, first_row);
  std::vector<block> blocks;
  std::uint64_t before = 0;
  for (const output_piece& piece : oldest.pieces) {
    const auto left_out = std::ranges::lower_bound(made.skipped, first_row + before);
    if (before > 0)
      made.breaks.push_back(before - static_cast<std::uint64_t>(left_out - made.skipped.begin()));
    before += piece.rows;
    std::ranges::copy(piece.blocks, std::back_inserter(blocks));
  }
  made.for_each_batch = [blocks = std::move(blocks), skipped = made.skipped, start = first_row,
                         upgrade = upgrade_between(oldest.columns, columns)](
                            const std::function<void(std::span<const record>)>& visit) mutable {
    std::uint64_t number = start;
    for (const block& each : blocks) {
      if (!has_bytes(each)) {
        throw error{errc::invalid_job, "the sink's rows are in the mirror, and only its committer "
                                       "can read them; have `verify` go by their numbers"};
      }
      batch rows = decode_batch(each.bytes);
      if (!skipped.empty()) {
        std::size_t kept = 0;
        for (const record& row : rows.records) {
          if (!std::ranges::binary_search(skipped, number++)) rows.records[kept++] = row;
        }
        rows.records.resize(kept);
      }
      if (upgrade) {
        batch_builder upgraded;
        project_rows (*upgrade)(rows.records, upgraded);
        rows = upgraded.take();
      }
      if (!rows.records.empty()) visit(rows.records);
    }
  };
  return made;
}

std::uint64_t sink_state::written(const sink_connector& sink, bool committed) const {
  const pending_transaction& oldest = pending.front();
  return sink.rows_published(outline_of(oldest, first_row), committed) - skipped_before -
         (committed ? oldest.skipped.size() : 0);
}

sink_transaction transaction_of(const std::shared_ptr<const checkpoint>& from, const plan& job,
                                std::size_t stage) {
  return sink_state::read(from.get(), job, stage)
      .first(job.stream(job.stages()[stage].inputs[0].from).columns);
}

sink_transaction summary_of(const stage_state& sink) {
  const sink_state state = sink_state::read(sink, 0);
  pending_transaction all;
  for (const pending_transaction& each : state.pending)
    std::ranges::copy(each.pieces, std::back_inserter(all.pieces));
  return outline_of(all, state.first_row);
}

} // namespace weir

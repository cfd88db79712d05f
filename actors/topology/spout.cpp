// A spout's position is what the spout saves, together with every tuple that has no verdict yet. So
// a rollback, which also loses the ackers' trees and the tuples that bolts hold, replays those and
// whatever the spout has emitted since. A tuple that was acked before the barrier has been through
// all its bolts before theirs, and so its effects are in the same checkpoint.

#include <weir/actors/topology/spout.hpp>

#include <weir/actors/topology/pending_tuples.hpp>
#include <weir/actors/topology/tuple_trees.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/serialization/wire/connector_state.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// The watermark of a quiet spout moves in these steps, so that it costs few frames.
using quiet_step = std::chrono::duration<std::int64_t, std::deci>;

constexpr duration between_warnings = std::chrono::seconds{1};

void write_number(row_writer to, std::optional<std::uint64_t> number) {
  if (number) {
    to.integer(static_cast<std::int64_t>(*number));
  } else {
    to.null();
  }
}

class spout_instance final : public partition_reader, private detail::spout_scope {
public:
  spout_instance(const spout_setup& setup, connector_context context)
      : spout_{setup.spout}, acking_{setup.acking}, stage_{setup.stage}, context_{std::move(
                                                                             context)},
        logic_{std::get<detail::spout_definition>(spout_.logic).make()} {}

  read_status read(read_result& into, std::size_t most_rows) override {
    out_ = &into.rows;
    now_ = context_.now();
    time_ = std::max(time_, now_);
    into.watermark = std::chrono::floor<quiet_step>(time_);
    for (const pending_tuples::due_tuple& due : pending_.take_due(now_)) take_up(due);

    bool has_more = true;
    while (has_more && wants_more() && out_->rows() < most_rows &&
           out_->byte_size() < most_bytes_at_a_time) {
      const std::size_t before = out_->rows();
      exhausted_ = !logic_->next(*this);
      has_more = out_->rows() > before;
    }
    if (exhausted_ && pending_.size() == 0) return read_status::ended;
    into.unfinished = pending_.size() > 0;
    return has_more && wants_more() ? read_status::more : read_status::waiting;
  }

  void feedback(const batch& verdicts) override {
    now_ = context_.now();
    for (const record& each : verdicts.records) {
      const cell failure = each.row()[1];
      for_each_packed<std::uint64_t>(each.row()[0], [&](std::uint64_t root) {
        const auto slot = pending_.land(root);
        if (!slot) return;
        if (!failure.is_null()) return note_failure(*slot, std::string{failure.bytes});
        pending_.remove(*slot);
        logic_->ack(pending_[*slot].how.id);
      });
    }
  }

  std::string position() override {
    scratch.clear();
    logic_->save(scratch);
    unsigned tuples = 0;
    pending_.for_each([&](const pending_tuple& /*each*/) { ++tuples; });
    return wire::write_connector_state([&](wire::ConnectorState::Builder root) {
      auto to = root.initSpout();
      to.setSaved(wire::data_of(scratch.view()));
      to.setTime(to_nanos(time_));
      to.setRows(rows_);
      to.setExhausted(exhausted_);
      auto stored = to.initPending(tuples);
      unsigned index = 0;
      pending_.for_each([&](const pending_tuple& each) {
        auto tuple = stored[index++];
        if (each.stream) tuple.setStreamName(wire::text_of(spout_.streams[*each.stream].name));
        tuple.setCells(wire::data_of(each.cells));
        tuple.setId(each.how.id);
        tuple.setDirect(each.how.to.has_value());
        tuple.setTo(each.how.to.value_or(0));
        tuple.setFailures(each.failures);
        if (!each.reason.empty()) tuple.setReason(wire::text_of(each.reason));
      });
    });
  }

  void restore(std::string_view position) {
    const auto read = [&](wire::ConnectorState::Reader root) {
      const auto from = root.getSpout();
      time_ = from_nanos(from.getTime());
      rows_ = from.getRows();
      exhausted_ = from.getExhausted();
      for (const auto tuple : from.getPending()) {
        const pending_tuples::slot slot = pending_.add();
        pending_[slot] = {.stream = stream_named(wire::string_of(tuple.getStreamName())),
                          .how = {.id = tuple.getId()},
                          .cells = std::string{wire::view_of(tuple.getCells())},
                          .failures = tuple.getFailures(),
                          .reason = wire::string_of(tuple.getReason())};
        if (tuple.getDirect()) pending_[slot].how.to = tuple.getTo();
        pending_.rest(slot, start_of_time);
      }
      return std::string{wire::view_of(from.getSaved())};
    };
    const std::string saved =
        wire::read_connector_state(wire::ConnectorState::SPOUT, position, read);
    logic_->restore(row_view{saved});
  }

  void committed(const std::string& position) override {
    const std::string saved = wire::read_connector_state(
        wire::ConnectorState::SPOUT, position, [](wire::ConnectorState::Reader root) {
          return std::string{wire::view_of(root.getSpout().getSaved())};
        });
    logic_->committed(row_view{saved});
  }

  [[nodiscard]] std::string label() const override {
    return fmt::format("{}[{}]", spout_.name, context_.instance);
  }

private:
  static constexpr std::size_t most_bytes_at_a_time = std::size_t{1} << 20;

  [[nodiscard]] std::size_t instance() const override { return context_.instance; }
  [[nodiscard]] std::size_t instances() const override { return context_.instances; }
  [[nodiscard]] timestamp now() const override { return context_.now(); }

  void emit(const detail::stream_key& key, row_view tuple, const spout_emit_options& how) override {
    const std::optional<std::size_t> stream = spout_.find_stream(key);
    if (!acking_) return write(stream, std::nullopt, how.to, tuple.bytes());
    const pending_tuples::slot slot = pending_.add();
    pending_tuple& added = pending_[slot];
    added.stream = stream;
    added.how = how;
    added.cells = tuple.bytes();
    launch(slot);
  }

  [[nodiscard]] bool wants_more() const {
    return !exhausted_ && (!acking_ || pending_.size() < acking_->max_pending);
  }

  [[nodiscard]] std::optional<std::size_t> stream_named(std::string_view name) const {
    for (std::size_t index = 0; index < spout_.streams.size(); ++index) {
      if (spout_.streams[index].name == name) return index;
    }
    return std::nullopt;
  }

  void write(std::optional<std::size_t> stream, std::optional<std::uint64_t> root,
             std::optional<std::size_t> to, std::string_view cells) {
    write_number(out_->row(), stream);
    write_number(out_->row(), root);
    write_number(out_->row(), to);
    out_->row().text(cells);
    out_->finish_row(time_, ++rows_);
  }

  /// Every try has a root of its own, so a verdict on an earlier one is ignored.
  void launch(pending_tuples::slot slot) {
    const pending_tuple& tuple = pending_[slot];
    const std::uint64_t root = tuple_root::make(stage_, context_.instance, rows_);
    write(tuple.stream, root, tuple.how.to, tuple.cells);
    pending_.launch(slot, root, now_ + tree_timeout(*acking_));
  }

  void take_up(const pending_tuples::due_tuple& due) {
    const pending_tuple& tuple = pending_[due.which];
    if (!acking_) {
      // It is left from a run with acking.
      write(tuple.stream, std::nullopt, tuple.how.to, tuple.cells);
      pending_.remove(due.which);
    } else if (due.timed_out) {
      note_failure(due.which,
                   fmt::format("it was not fully processed within {}; raise timeout, or lower "
                               "max_pending so that tuples queue for less long",
                               format_duration(tree_timeout(*acking_))));
    } else if (tuple.failures >= acking_->tries) {
      bury(tuple);
      pending_.remove(due.which);
    } else {
      launch(due.which);
    }
  }

  void note_failure(pending_tuples::slot slot, std::string reason) {
    pending_tuple& tuple = pending_[slot];
    tuple.reason = std::move(reason);
    const bool dead = ++tuple.failures >= acking_->tries;
    pending_.rest(slot, dead ? now_ : shifted(now_, pause_after(tuple.failures)));
    if (now_ >= warn_at_) {
      warn_at_ = now_ + between_warnings;
      context_.warn(fmt::format("a tuple of '{}' has failed: {}", spout_.name, tuple.reason));
    }
    logic_->fail({tuple.how.id, tuple.failures, dead, tuple.reason});
  }

  [[nodiscard]] duration pause_after(std::size_t failures) const {
    duration pause = acking_->retry_after;
    for (; failures > 1 && pause > duration{0} && pause <= acking_->timeout / 2; --failures)
      pause *= 2;
    return pause;
  }

  void bury(const pending_tuple& tuple) {
    const tuple_stream_definition* stream = tuple.stream ? &spout_.streams[*tuple.stream] : nullptr;
    const row_view cells{tuple.cells};
    if (stream == nullptr || !stream->dead_letters) {
      return context_.warn(fmt::format(
          "'{}' drops ({}) after {} tries: {}; send dead_letters() to a sink to keep such tuples",
          spout_.name, to_string(cells), tuple.failures, tuple.reason));
    }
    scratch.clear();
    row_writer letter{scratch};
    if (stream->dead_as_text) {
      letter.text(to_string(cells));
    } else {
      letter.cells(cells);
    }
    write_number(letter, tuple.failures);
    letter.text(tuple.reason);
    write(stream->dead_letters, std::nullopt, std::nullopt, scratch.view());
  }

  const component_definition& spout_;
  const std::optional<acking_options>& acking_;
  std::size_t stage_;
  connector_context context_;
  std::unique_ptr<detail::spout_logic> logic_;
  pending_tuples pending_;

  batch_builder* out_ = nullptr;
  timestamp now_;
  timestamp warn_at_ = start_of_time;

  /// The event time of tuples: the wall clock, except that it never goes back.
  timestamp time_ = start_of_time;
  std::uint64_t rows_ = 0;
  bool exhausted_ = false;
};

class spout_reader final : public source_reader {
public:
  spout_reader(const spout_setup& setup, connector_context context)
      : setup_{setup}, context_{std::move(context)} {}

  std::vector<partition> partitions() override {
    std::vector<partition> all;
    for (std::uint32_t index = 0; index < context_.instances; ++index)
      all.push_back({std::to_string(index), index});
    return all;
  }

  std::unique_ptr<partition_reader> open(const partition& /*which*/,
                                         const std::optional<std::string>& position) override {
    auto opened = std::make_unique<spout_instance>(setup_, context_);
    if (position) opened->restore(*position);
    return opened;
  }

private:
  const spout_setup& setup_;
  connector_context context_;
};

class spout_connector final : public source_connector {
public:
  explicit spout_connector(spout_setup setup) : setup_{std::move(setup)} {}

  [[nodiscard]] const spout_setup& setup() const { return setup_; }

  [[nodiscard]] bool endless() const override {
    return std::get<detail::spout_definition>(setup_.spout.logic).endless;
  }

  [[nodiscard]] bool local() const override { return false; }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> /*stored*/) const override {
    return std::make_unique<spout_reader>(setup_, context);
  }

private:
  spout_setup setup_;
};

} // namespace

std::shared_ptr<const source_connector> make_spout_connector(spout_setup setup) {
  return std::make_shared<spout_connector>(std::move(setup));
}

const spout_setup* spout_behind(const source_connector& source) {
  const auto* spout = dynamic_cast<const spout_connector*>(&source);
  return spout == nullptr ? nullptr : &spout->setup();
}

} // namespace weir

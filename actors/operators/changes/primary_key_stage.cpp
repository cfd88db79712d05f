#include <weir/actors/operators/changes/primary_key_stage.hpp>

#include <weir/actors/operators/changes/newest_changes.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>

#include <algorithm>

namespace weir {
namespace {

struct primary_key_rules {
  enum class memory : std::uint8_t { nothing, columns, row };

  memory remembers = memory::row;
  key_columns columns = {};
  bool in_time_order = false;
};

class primary_key_stage final : public stream_operator {
public:
  primary_key_stage(operator_context& context, const stream_info& changes, primary_key_rules rules)
      : context_{context}, rules_{std::move(rules)}, remembered_parts_(changes.columns.size()),
        primary_keys_{changes.changelog.value().key}, newest_{std::in_place, context} {
    for (std::size_t part = 0; part < rules_.columns.size(); ++part)
      remembered_parts_[rules_.columns[part]] = part;
    if (rules_.in_time_order) waiting_.emplace(context);
  }

  step restore(restored_state& from) override {
    newest().restore(rules_.remembers == memory::row
                         ? restore_rows(context_, from, 0, newest_changes::header_bytes)
                         : keyed_restore_for(context_, from));
    if (waiting_) waiting_->restore(from);
    co_await compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    if (waiting_) {
      for (const record& each : rows.records) waiting_->push(each);
    } else {
      co_await apply_all(rows.records);
    }
    co_await compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    while (waiting_ && waiting_->has_before(watermark)) {
      co_await apply_all(waiting_->take_before(watermark));
      co_await compact();
    }
    if (watermark == end_of_time) newest_.reset();
    if (newest_) co_await newest_->forget_before(watermark);
  }

  void save(snapshot& to) override {
    if (newest_) newest_->save(to);
    if (waiting_) waiting_->save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return (newest_ ? newest_->size() : 0) + (waiting_ ? waiting_->size() : 0);
  }

  void count(counters& into) const override { into["overtaken_changes"] += overtaken_; }

private:
  using memory = primary_key_rules::memory;

  newest_changes& newest() { return newest_.value(); }

  step compact() {
    return waiting_ ? compact_all(context_, newest(), *waiting_) : compact_all(context_, newest());
  }

  step apply_all(std::span<const record> rows) {
    const std::span<const keyed_record> changes = primary_keys_.of(rows);
    for (std::size_t index = 0; index < changes.size(); ++index) {
      prefetch_ahead(newest(), changes, index);
      apply(changes[index]);
      if (context_.full()) co_await context_.room();
    }
  }

  /// Empty for a deletion. What is empty is kept only until no older change can come.
  std::string_view to_remember(const record& change) {
    if (change.count < 0 || rules_.remembers == memory::nothing) return {};
    if (rules_.remembers == memory::row) return change.row().bytes();
    new_.clear();
    write_key(change.row(), rules_.columns, row_writer{new_});
    return new_.view();
  }

  void apply(const keyed_record& change) {
    const std::string_view now = to_remember(change.row);
    if (!newest().apply(change, now, &old_)) {
      ++overtaken_;
      return;
    }
    const bool differs = old_.view() != now;
    if (differs && !old_.empty()) take_back(change.row);
    const bool adds = !now.empty() && (differs || rules_.remembers == memory::columns);
    if (adds || rules_.remembers == memory::nothing) context_.out().add(change.row);
  }

  void take_back(const record& change) {
    batch_builder& out = context_.out();
    const row_view old{old_.view()};
    if (rules_.remembers == memory::row) {
      out.row().cells(old);
    } else {
      const bool keeps_key = change.count < 0 && rules_.columns == primary_keys_.columns();
      cell_reader cells = change.row().cells();
      for (const std::optional<std::size_t>& part : remembered_parts_) {
        const cell value = cells.next();
        out.row().add(part && !keeps_key ? old[*part] : value);
      }
    }
    out.finish_row(change.time, change.rank, -1);
  }

  operator_context& context_;
  primary_key_rules rules_;

  /// For each column, its place among those that are remembered.
  projection::picks remembered_parts_;
  keyed_records primary_keys_;

  /// By primary key. Dropped once no change can come.
  std::optional<newest_changes> newest_;
  std::optional<waiting_changes> waiting_;

  std::uint64_t overtaken_ = 0;
  byte_buffer old_;
  byte_buffer new_;
};

stage primary_key_outline(const plan& job, const std::string& name, std::string type,
                          stream_id from, const primary_key_rules& rules) {
  const stream_info& changes = job.stream(from);
  stream_info result = changes;
  result.name = name;
  const auto make = [changes, rules](operator_context& context) {
    return std::make_unique<primary_key_stage>(context, changes, rules);
  };
  return {
      .name = name,
      .type = std::move(type),
      .inputs = {{.from = from, .route = routing::by_key, .key = changes.changelog.value().key}},
      .outputs = {std::move(result)},
      .spec = operator_spec{
          .make = make, .stateful = true, .changelog_inputs = {0}, .align = {.enabled = false}}};
}

} // namespace

stream_id add_normalize(plan& job, const std::string& name, stream_id from) {
  stage added = primary_key_outline(job, name, "normalize", from, {});
  describe_changelog(job.stream(from), added.settings);
  stream_info& result = added.outputs.front();
  result.changelog = changelog_info{.op = result.changelog.value().op};
  result.in_order = false;
  return job.add(std::move(added));
}

stream_id as_retractions(plan& job, stream_id from) {
  if (job.stream(from).changes() != change_mode::upserts) return from;
  const std::string name = job.stream(from).name + "/rows";
  const std::optional<stream_id> known = job.find_stream(name);
  return known ? *known : add_normalize(job, name, from);
}

stream_id add_newest_stage(plan& job, const std::string& name, stream_id from) {
  stage added = primary_key_outline(job, name, "newest", from,
                                    {.remembers = primary_key_rules::memory::nothing});
  added.settings["key"] = describe_key(job.stream(from).columns, added.inputs.front().key);
  return job.add(std::move(added));
}

stream_id add_live_keys_stage(plan& job, const std::string& name, stream_id from) {
  const key_columns key = job.stream(from).changelog.value().key;
  stage added =
      primary_key_outline(job, name, "live_keys", from, {primary_key_rules::memory::columns, key});
  added.settings["key"] = describe_key(job.stream(from).columns, key);
  added.outputs.front().changelog.value().filtered = false;
  return job.add(std::move(added));
}

stream_id add_join_key_stage(plan& job, const stage& join, std::size_t input, bool in_time_order) {
  const edge& along = join.inputs.at(input);
  stage added =
      primary_key_outline(job, join.name + (input == 0 ? "/left" : "/right"), join.type, along.from,
                          {primary_key_rules::memory::columns, along.key, in_time_order});
  added.settings["join key"] = describe_key(job.stream(along.from).columns, along.key);
  describe_changelog(job.stream(along.from), added.settings);
  return job.add(std::move(added));
}

bool rows_can_move(const stream_info& changes, const key_columns& join_key) {
  return changes.changelog && !std::ranges::is_permutation(changes.changelog->key, join_key);
}

void describe_changelog(const stream_info& changes, settings& to) {
  if (!changes.changelog) return;
  to["primary key"] = describe_key(changes.columns, changes.changelog->key);
  if (const auto flag = changes.changelog->deleted) to["deleted"] = changes.columns[*flag].name;
}

} // namespace weir

#include <weir/actors/operators/groups/sorted_call.hpp>

#include <weir/actors/operators/aggregates/collector.hpp>

#include <algorithm>

namespace weir {
namespace {

std::vector<sort_column> order_of_members(const aggregate_call& call) {
  std::vector<sort_column> order;
  if (family_of(call) != call_family::extreme) order = call.order;
  for (const std::size_t column : call.arguments) {
    if (std::ranges::count(order, column, &sort_column::index) == 0) order.push_back({column});
  }
  return order;
}

class extreme_call final : public sorted_call {
public:
  explicit extreme_call(const setup& from)
      : sorted_call{from, false},
        column_name_{from.input.at(call_.arguments.at(0)).name}, reader_{time_formats_in(call_)} {}

  void add(const state_key& group, record_list rows) override {
    for (const record* row : is_plain(call_) ? rows : record_list{}) {
      const cell value = row->row()[call_.arguments[0]];
      if (value.is_textual() && reader_.read(value).is == loose_value::reading::text)
        refuse_operand(column_name_, value, "a number or a time");
    }
    sorted_call::add(group, rows);
  }

  void write_result(const state_key& group, byte_buffer& to) override {
    const auto found =
        call_.function == "max" ? store_->last(tree(group)) : store_->first(tree(group));
    if (!found) return write_null(to);
    const cell value = member_at(*found).input.value;
    if (is_plain(call_)) return reader_.read(value).write(to);
    row_writer{to}.add(value);
  }

private:
  std::string column_name_;
  loose_reader reader_;
};

class collecting_call final : public sorted_call {
public:
  explicit collecting_call(const setup& from)
      : sorted_call{from, from.call.function != "string_agg"}, collector_{call_}, members_{
                                                                                      *store_} {}

  void write_result(const state_key& group, byte_buffer& to) override {
    collector_.clear();
    previous_.clear();
    members_.seek(tree(group));
    while (const std::optional<sorted_entry> entry = members_.next()) {
      member next = member_at(*entry);
      if (call_.distinct) {
        if (next.order == previous_) continue;
        previous_.assign(next.order);
        next.input.count = 1;
      }
      collector_.add(next.input);
    }
    collector_.write_result(to);
  }

private:
  collector collector_;
  sorted_store::cursor members_;
  std::string previous_;
};

/// One index has each value's number of rows, and the other the values by that, most first.
class mode_call final : public sorted_call {
public:
  explicit mode_call(const setup& from) : sorted_call{from, false} {}

  void add(const state_key& group, record_list rows) override {
    const state_key members = tree(group);
    const state_key counts = tree(group, 1);
    const state_key ranking = tree(group, 2);
    for (const record* row : rows) {
      const std::optional<sorted_entry> applied = apply(members, *row);
      if (!applied) continue;
      const std::string_view value = member_at(*applied).order;
      std::int64_t count = 0;
      if (const auto stored = store_->get(counts, value)) {
        count = load<std::int64_t>(stored->data());
        store_->erase(ranking, ranked(count, value));
      }
      count += row->count;
      if (count == 0) {
        store_->erase(counts, value);
        continue;
      }
      store_->put(counts, value, bytes_of(std::span<const std::int64_t>{&count, 1}));
      store_->put(ranking, ranked(count, value), {});
    }
  }

  void write_result(const state_key& group, byte_buffer& to) override {
    const auto most = store_->first(tree(group, 2));
    if (!most) return write_null(to);
    const auto first = store_->at_or_after(tree(group), most->subkey.substr(sizeof(std::uint64_t)));
    row_writer{to}.add(member_at(first.value()).input.value);
  }

private:
  std::string_view ranked(std::int64_t count, std::string_view value) {
    ranked_.clear();
    append_sortable(ranked_, ~static_cast<std::uint64_t>(count));
    ranked_.append(value);
    return ranked_.view();
  }

  byte_buffer ranked_;
};

} // namespace

sorted_call::sorted_call(const setup& from, bool keeps_nulls)
    : store_{from.store}, call_{from.call}, number_{from.number},
      keeps_nulls_{keeps_nulls}, order_{from.input,
                                        order_of_members(from.call),
                                        {time_formats_in(from.call)},
                                        is_plain(from.call)} {}

void sorted_call::add(const state_key& group, record_list rows) {
  const state_key members = tree(group);
  for (const record* row : rows) apply(members, *row);
}

bool sorted_call::forget_some(const state_key& group) {
  for (std::size_t which = 0; which < trees_.size(); ++which) {
    if (store_->erase_some(tree(group, which))) return true;
  }
  return false;
}

sorted_call::member sorted_call::member_at(const sorted_entry& entry) {
  const auto stored = load<tally>(entry.value.data());
  cell_reader cells{entry.subkey.substr(stored.order_size)};
  return {entry.subkey.substr(0, stored.order_size), {cells.next(), cells.next(), stored.count}};
}

state_key sorted_call::tree(const state_key& group, std::size_t which) {
  byte_buffer& name = trees_.at(which);
  name.clear();
  name.append(group.bytes());
  row_writer{name}.integer(static_cast<std::int64_t>(number_ * trees_.size() + which));
  return {group.hash(), name.view()};
}

std::optional<sorted_entry> sorted_call::apply(const state_key& members, const record& row) {
  const call_input input = input_of(call_, row);
  if (!passes_filter(call_, row.row()) || (input.value.is_null() && !keeps_nulls_))
    return std::nullopt;
  subkey_.clear();
  order_.append_key(row.row(), subkey_);
  applied_ = {row.count, subkey_.size()};
  row_writer{subkey_}.add(input.value).add(input.second);

  tally sum = applied_;
  if (const auto stored = store_->get(members, subkey_.view()))
    sum.count += load<tally>(stored->data()).count;
  if (sum.count == 0) {
    store_->erase(members, subkey_.view());
  } else {
    store_->put(members, subkey_.view(), bytes_of(std::span<const tally>{&sum, 1}));
  }
  return sorted_entry{subkey_.view(), bytes_of(std::span<const tally>{&applied_, 1})};
}

std::unique_ptr<sorted_call> make_sorted_call(const sorted_call::setup& from) {
  switch (family_of(from.call)) {
  case call_family::extreme: return std::make_unique<extreme_call>(from);
  case call_family::collection: return std::make_unique<collecting_call>(from);
  case call_family::mode: return std::make_unique<mode_call>(from);
  case call_family::percentile: return make_percentile_call(from);
  default: throw error{errc::invalid_job, from.call.function + " requires an OVER clause"};
  }
}

} // namespace weir

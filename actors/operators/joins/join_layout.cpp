#include <weir/actors/operators/joins/join_layout.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <algorithm>

namespace weir {
namespace {

const char* name_of(join_kind how) {
  constexpr std::array names{"inner", "left", "right", "full", "semi", "anti", "mark"};
  return names.at(static_cast<std::size_t>(how));
}

} // namespace

join_layout::join_layout(const plan& job, const std::string& name, const join_inputs& inputs,
                         const schema& appended)
    : how_{inputs.how}, shape_{inputs.shape} {
  keys_ = {inputs.left_key, inputs.right_key};
  if (!inputs.left_on.empty()) {
    keys_ = {job.columns_of(inputs.left, inputs.left_on, name),
             job.columns_of(inputs.right, inputs.right_on, name)};
  }
  WEIR_ASSERT(keys_[left_side].size() == keys_[right_side].size());
  stage join{.name = name,
             .settings = {{"how", name_of(how_)}},
             .spec = operator_spec{.stateful = true, .align = inputs.align.value_or(alignment{})}};
  std::array<schema, 2> columns;
  for (const std::size_t side : {left_side, right_side}) {
    const stream_id from = side == left_side ? inputs.left : inputs.right;
    const stream_info& rows = job.stream(from);
    join.settings[side == left_side ? "left key" : "right key"] =
        describe_key(rows.columns, keys_[side]);
    join.inputs.push_back({.from = from, .route = routing::by_key, .key = keys_[side]});
    time_units_[side] = rows.time_unit;
    columns[side] = rows.columns;
  }
  schema result = shape_ == join_shape::nested ? schema{{"left"}, {"right"}}
                                               : choose_columns(columns, appended);
  if (how_ >= join_kind::semi) result = columns[left_side];
  if (how_ == join_kind::mark) result.push_back({"mark", column_type::boolean});
  if (keys_[left_side].empty()) join.parallelism = 1;
  result.insert(result.end(), appended.begin(), appended.end());
  join.outputs = {
      {.name = name, .columns = std::move(result), .time_unit = time_units_[left_side]}};
  outline_ = std::make_shared<stage>(std::move(join));
}

schema join_layout::choose_columns(const std::array<schema, 2>& inputs, const schema& appended) {
  const schema& left = inputs[left_side];
  const schema& right = inputs[right_side];
  fills_left_.resize(left.size());
  keeps_right_.assign(right.size(), 1);
  for (std::size_t part = 0; shape_ == join_shape::shared_keys && part < key(left_side).size();
       ++part) {
    fills_left_[key(left_side)[part]] = key(right_side)[part];
    keeps_right_[key(right_side)[part]] = 0;
  }
  key_columns merged;
  for (std::size_t index = 0; index < right.size(); ++index) {
    if (keeps_right_[index] == 0) merged.push_back(index);
  }
  return joined_columns(left, right, merged, appended);
}

schema joined_columns(const schema& left, const schema& right, const key_columns& merged,
                      const schema& appended) {
  schema result = left;
  // A new name must also spare the right columns that keep theirs.
  const auto free_name = [&](std::string taken, const char* suffix) {
    while (find_column(result, taken) || find_column(right, taken) ||
           find_column(appended, taken)) {
      taken += suffix;
    }
    return taken;
  };
  for (column& each : result) {
    if (find_column(appended, each.name)) each.name = free_name(each.name, "_left");
  }
  for (std::size_t index = 0; index < right.size(); ++index) {
    if (std::ranges::count(merged, index) > 0) continue;
    column added = right[index];
    if (find_column(left, added.name) || find_column(appended, added.name)) {
      added.name = free_name(added.name, "_right");
    }
    result.push_back(std::move(added));
  }
  return result;
}

bool join_layout::is_outer(std::size_t side) const {
  return how_ == join_kind::full ||
         how_ == (side == left_side ? join_kind::left : join_kind::right);
}

void join_layout::write(std::optional<row_view> left, std::optional<row_view> right,
                        row_writer to) const {
  if (shape_ == join_shape::nested) {
    for (const auto& side : {left, right})
      to.add(side ? cell{cell_kind::text, side->bytes()} : cell{});
    return;
  }
  const row_view right_row = right.value_or(row_view{});
  if (left) {
    to.cells(*left);
  } else {
    for (const auto& filler : fills_left_) to.add(filler ? right_row[*filler] : cell{});
  }
  if (right && shape_ == join_shape::columns) {
    to.cells(right_row);
    return;
  }
  cell_reader cells = right_row.cells();
  for (const char keeps : keeps_right_) {
    const cell value = cells.next();
    if (keeps != 0) to.add(value);
  }
}

bool join_layout::write_verdict(row_view left, bool matched, row_writer to) const {
  if (how_ != join_kind::mark && matched != (how_ == join_kind::semi)) return false;
  to.cells(left);
  if (how_ == join_kind::mark) to.json(matched ? "true" : "false");
  return true;
}

void join_layout::write_time(timestamp time, std::size_t side, byte_buffer& scratch,
                             row_writer to) const {
  if (shape_ == join_shape::nested) {
    to.time(time);
    return;
  }
  scratch.clear();
  append_time(time, time_units_[side], scratch);
  to.add({time_units_[side] ? cell_kind::json : cell_kind::text, scratch.view()});
}

} // namespace weir

// The tree cannot find a member by its place. So each fraction keeps a marker where it last found
// its value, with the number of rows before that, and a change moves it by about one member.

#include <weir/actors/operators/groups/sorted_call.hpp>

#include <weir/serialization/rows/values.hpp>

#include <fmt/core.h>

#include <cmath>

namespace weir {
namespace {

class percentile_call final : public sorted_call {
public:
  explicit percentile_call(const setup& from)
      : sorted_call{from, false}, interpolates_{call_.function == "percentile_cont"},
        gives_array_{call_.constants.at(0).type.is_array && !call_.constants[0].value().is_null()} {
    for (const std::optional<double>& each : fractions_of(call_)) markers_.push_back({each});
  }

  void add(const state_key& group, record_list rows) override {
    load_markers(group);
    const state_key members = tree(group);
    for (const record* row : rows) {
      const std::optional<sorted_entry> applied = apply(members, *row);
      if (!applied) continue;
      rows_ += row->count;
      for (marker& each : markers_) each.before += applied->subkey < each.subkey ? row->count : 0;
    }
    store_markers(group);
  }

  bool prepare_some(const state_key& group) override {
    load_markers(group);
    const state_key members = tree(group);
    bool moved = false;
    bool stopped = false;
    for (marker& each : markers_) {
      constexpr std::int64_t near = 16;
      const auto index =
          static_cast<std::int64_t>(each.fraction.value_or(0) * static_cast<double>(rows_ - 1));
      if (stopped || rows_ <= 0 || !each.fraction || std::abs(index - each.before) <= near)
        continue;
      moved = true;
      while (!stopped && !step_to(members, each, index)) stopped = store_->overdue();
    }
    if (moved) store_markers(group);
    return stopped;
  }

  void write_result(const state_key& group, byte_buffer& to) override {
    load_markers(group);
    if (rows_ <= 0) return write_null(to);
    const state_key members = tree(group);
    values_.clear();
    for (marker& each : markers_) write_value(members, each);
    store_markers(group);
    if (gives_array_) return write_array(row_view{values_.view()}, to);
    to.append(values_.view());
  }

private:
  struct marker {
    std::optional<double> fraction;
    std::string subkey = {};
    std::int64_t before = 0;
  };

  void write_value(const state_key& members, marker& from) {
    if (!from.fraction) return write_null(values_);
    const double fraction = *from.fraction;
    if (!interpolates_) {
      const auto place =
          static_cast<std::int64_t>(std::ceil(fraction * static_cast<double>(rows_)));
      row_writer{values_}.add(value_at(members, from, std::max<std::int64_t>(place, 1) - 1));
      return;
    }
    const double exact = fraction * static_cast<double>(rows_ - 1);
    const double share = exact - std::floor(exact);
    const cell low = value_at(members, from, static_cast<std::int64_t>(exact));
    if (share == 0) {
      row_writer{values_}.add(low);
      return;
    }
    const cell high = value_at(members, from, static_cast<std::int64_t>(exact) + 1);
    if (low.kind != cell_kind::real)
      return write_interval(interval_of(low) + (interval_of(high) - interval_of(low)) * share,
                            values_);
    const double between = low.real() + share * (high.real() - low.real());
    row_writer{values_}.real(std::isnan(between) ? std::numeric_limits<double>::quiet_NaN()
                                                 : between);
  }

  /// Moves the marker to the row with `index` rows before it.
  cell value_at(const state_key& members, marker& from, std::int64_t index) {
    for (;;) {
      if (const std::optional<cell> found = step_to(members, from, index)) return *found;
    }
  }

  /// Moves it by one member, or returns the value if it is there.
  std::optional<cell> step_to(const state_key& members, marker& from, std::int64_t index) {
    index = std::min(index, rows_ - 1);
    if (from.before > index) {
      const sorted_entry earlier = store_->before(members, from.subkey).value();
      from.before -= member_at(earlier).input.count;
      from.subkey.assign(earlier.subkey);
      return std::nullopt;
    }
    const sorted_entry found = store_->at_or_after(members, from.subkey).value();
    const call_input input = member_at(found).input;
    from.subkey.assign(found.subkey);
    if (index < from.before + input.count) return input.value;
    from.before += input.count;
    from.subkey.push_back('\0');
    return std::nullopt;
  }

  void load_markers(const state_key& group) {
    cell_reader cells{store_->get(tree(group, 1), {}).value_or("")};
    rows_ = cells.next().integer();
    for (marker& each : markers_) {
      each.before = cells.next().integer();
      each.subkey.assign(cells.next().bytes);
    }
  }

  void store_markers(const state_key& group) {
    if (rows_ == 0 && store_->count(tree(group)) == 0) {
      store_->erase(tree(group, 1), {});
      return;
    }
    stored_.clear();
    row_writer cells{stored_};
    cells.integer(rows_);
    for (const marker& each : markers_) cells.integer(each.before).text(each.subkey);
    store_->put(tree(group, 1), {}, stored_.view());
  }

  bool interpolates_;
  bool gives_array_;

  /// Of the group at hand.
  std::int64_t rows_ = 0;
  std::vector<marker> markers_;

  byte_buffer values_;
  byte_buffer stored_;
};

} // namespace

std::unique_ptr<sorted_call> make_percentile_call(const sorted_call::setup& from) {
  return std::make_unique<percentile_call>(from);
}

std::vector<std::optional<double>> fractions_of(const aggregate_call& call) {
  const expression& given = call.constants.at(0);
  if (!given.is_constant())
    throw error{errc::invalid_job, "the fraction of a percentile must be a constant"};
  const bool is_array = given.type.is_array && !given.value().is_null();
  std::vector<std::optional<double>> fractions;
  for (cell_reader cells{is_array ? tagged_bytes(given.value()) : std::string_view{given.text}};
       !cells.done();) {
    const cell next = cells.next();
    fractions.push_back(next.is_null() ? std::nullopt : std::optional{next.real()});
    if (next.is_null() || (next.real() >= 0 && next.real() <= 1)) continue;
    throw error{errc::invalid_job,
                fmt::format("percentile value {:g} is not between 0 and 1", next.real())};
  }
  return fractions;
}

} // namespace weir

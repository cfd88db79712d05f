#include <weir/actors/operators/stateless/transform.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <iterator>

namespace weir {
namespace {

/// Applies one transform to each input; an input that has none passes through uncopied.
class transform_operator final : public stream_operator {
public:
  transform_operator(operator_context& context, std::vector<row_transform> transforms)
      : context_{context}, transforms_{std::move(transforms)} {}

  step on_batch(std::size_t input, const batch& rows) override {
    if (!transforms_[input]) {
      context_.forward(rows, 0);
      co_return;
    }
    // A transform cannot pause, so it gets few rows at a time in case each has many results.
    constexpr std::size_t slice_rows = 64;
    for (std::span<const record> rest{rows.records}; !rest.empty();) {
      const std::size_t count = std::min(slice_rows, rest.size());
      transforms_[input](rest.first(count), context_.out());
      rest = rest.subspan(count);
      if (context_.full()) co_await context_.room();
    }
  }

private:
  operator_context& context_;
  std::vector<row_transform> transforms_;
};

operator_spec transforming(std::vector<row_transform> transforms) {
  return {.make = [transforms = std::move(transforms)](operator_context& context) {
    return std::make_unique<transform_operator>(context, transforms);
  }};
}

/// Only the key of a deletion means anything, so it is not judged.
row_transform filter_upserts(row_predicate keep) {
  return [keep = std::move(keep), live = std::vector<record>{},
          stays = std::vector<char>{}](std::span<const record> rows, batch_builder& out) mutable {
    live.clear();
    std::ranges::copy_if(rows, std::back_inserter(live),
                         [](const record& each) { return each.count > 0; });
    stays.resize(live.size());
    keep(live, stays);
    std::size_t next = 0;
    for (record each : rows) {
      if (each.count > 0 && stays[next++] == 0) each.count = -1;
      out.add(each);
    }
  };
}

row_transform filter_rows(row_predicate keep) {
  return [keep = std::move(keep), stays = std::vector<char>{}](std::span<const record> rows,
                                                               batch_builder& out) mutable {
    stays.resize(rows.size());
    keep(rows, stays);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (stays[index] != 0) out.add(rows[index]);
    }
  };
}

/// What is known of the changes of two streams together.
void merge_changes(stream_info& into, const stream_info& part) {
  if (!part.changelog) {
    into.in_order = into.in_order || part.in_order;
    return;
  }
  into.in_order = into.in_order && part.in_order;
  if (!into.changelog) into.changelog = part.changelog;
  into.changelog->deletes |=
      part.changelog->deletes || part.changelog->deleted != into.changelog->deleted;
  into.changelog->filtered |= part.changelog->filtered;
}

} // namespace

row_transform project_rows(projection columns) {
  return [columns = std::move(columns)](std::span<const record> rows, batch_builder& out) mutable {
    for (const record& each : rows) {
      columns.apply(each.row(), out.row());
      out.finish_row(each.time, each.rank, each.count);
    }
  };
}

stream_id add_transform(plan& job, const std::string& type, stream_id from, stream_info result,
                        row_transform transform) {
  return job.add({.name = result.name,
                  .type = type,
                  .inputs = {{.from = from}},
                  .outputs = {result},
                  .spec = transforming({std::move(transform)})});
}

stream_id add_filter(plan& job, const std::string& name, stream_id from, row_predicate keep,
                     const std::string& text) {
  stream_info result = job.stream(from);
  result.name = name;
  const bool has_upserts = result.changes() == change_mode::upserts;
  if (has_upserts) result.changelog.value().deletes = result.changelog.value().filtered = true;
  operator_spec spec =
      transforming({has_upserts ? filter_upserts(std::move(keep)) : filter_rows(std::move(keep))});
  settings conditions;
  if (result.changelog && !text.empty()) {
    // Its readers hold the rows that have passed it, and only the same conditions take those back.
    conditions["where"] = text;
    spec.stateful = true;
    spec.changelog_inputs = {0};
    spec.align.enabled = false;
  }
  return job.add({.name = name,
                  .type = "filter",
                  .settings = std::move(conditions),
                  .inputs = {{.from = from}},
                  .outputs = {std::move(result)},
                  .spec = std::move(spec)});
}

stream_id add_union(plan& job, const std::string& name, const std::vector<stream_id>& from) {
  WEIR_ASSERT(!from.empty());
  const stream_info& first = job.stream(from.front());
  stream_info result = first;
  result.name = name;
  for (const stream_id input : from) {
    const stream_info& part = job.stream(input);
    WEIR_ASSERT((part.changes() == change_mode::upserts) ==
                (first.changes() == change_mode::upserts));
    merge_changes(result, part);
    for (const column& each : part.columns) {
      if (!find_column(result.columns, each.name)) result.columns.push_back(each);
    }
  }
  std::vector<edge> inputs;
  std::vector<row_transform> transforms;
  for (const stream_id input : from) {
    const schema& columns = job.stream(input).columns;
    inputs.push_back({.from = input});
    transforms.push_back(columns == result.columns
                             ? row_transform{}
                             : project_rows(projection::by_name(columns, result.columns)));
  }
  return job.add({.name = name,
                  .type = "union",
                  .inputs = std::move(inputs),
                  .outputs = {result},
                  .spec = transforming(std::move(transforms))});
}

stream_id add_union_all(plan& job, const std::vector<stream_id>& from, const stream_info& result) {
  stage all{.name = result.name,
            .type = "union",
            .outputs = {result},
            .spec = transforming(std::vector<row_transform>(from.size()))};
  for (const stream_id input : from) all.inputs.push_back({.from = input});
  return job.add(std::move(all));
}

} // namespace weir

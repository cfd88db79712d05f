#include <weir/runtime/logical/node.hpp>

#include <weir/actors/plan/rejected_rows.hpp>
#include <weir/actors/topology/definition.hpp>
#include <weir/runtime/logical/input_rules.hpp>
#include <weir/runtime/logical/operator_properties.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir::logical {
namespace {

std::vector<properties> as_outputs(std::vector<properties> all) { return all; }
std::vector<properties> as_outputs(properties one) { return {std::move(one)}; }

void check_options(const node_options& options) {
  if (options.parallelism == 0U || options.parallelism > key_groups) {
    refuse_input(fmt::format("its parallelism must be from 1 to {}, not {}", key_groups,
                             options.parallelism.value_or(0)));
  }
  if (options.align && options.align->lead < duration::zero())
    refuse_input("its alignment cannot be negative");
}

/// Fills in what no operation decides, or what one has left open.
void complete(properties& output, const node& of) {
  output.nullable.resize(output.columns.size(), true);
  output.times.resize(output.columns.size());
  if (std::holds_alternative<values>(of.op)) output.is_timeless = true;
  if (of.inputs.empty()) return;
  output.is_timeless |=
      std::ranges::all_of(of.inputs, [](const relation& each) { return each->is_timeless; });
  for (const relation& input : of.inputs) output.ignores_watermarks |= input->ignores_watermarks;
}

} // namespace

relation make(operation op, std::vector<relation> inputs, std::string name, node_options options) {
  node made{std::move(name), std::move(op), std::move(inputs), {}, std::move(options)};
  for (const relation& input : made.inputs) WEIR_ASSERT(input.as<sink>() == nullptr);
  try {
    check_options(made.options);
    made.outputs = std::visit(
        [&](const auto& kind) { return as_outputs(derive(kind, made.inputs)); }, made.op);
  } catch (const error& failure) {
    if (failure.code() != errc::invalid_job) throw;
    refuse_node(made.name, made.options, failure.what());
  }
  for (properties& output : made.outputs) complete(output, made);
  return {std::make_shared<const node>(std::move(made))};
}

relation with_inputs(const relation& like, std::vector<relation> inputs) {
  const node& model = *like.from;
  if (inputs == model.inputs) return like;
  return {make(model.op, std::move(inputs), model.name, model.options).from, like.port};
}

std::string describe(const operation& op, std::span<const relation> inputs) {
  return std::visit([&](const auto& kind) { return describe(kind, inputs); }, op);
}

std::string name_of(const relation& rows) {
  const std::string& name = rows.from->name;
  if (const auto* part = rows.as<component>()) {
    const auto ports = ports_of(*part->topology, part->topology->components[part->index]);
    return rows.port < ports.size() ? ports[rows.port].name : name;
  }
  if (rows.port == 0 || name.empty()) return name;
  if (const auto sink = sink_of_rejected_source(name)) return *sink + ".bad";
  if (rows.as<process>() != nullptr) return fmt::format("{}.{}", name, rows.port);
  const bool is_late = rows.as<source>() != nullptr && rows.port == source_spec::late_port;
  return name + (is_late ? ".late" : ".bad");
}

key_columns columns_named(const relation& rows, std::span<const std::string> names) {
  key_columns places;
  for (const std::string& name : names) {
    if (const auto found = find_column(rows->columns, name)) {
      places.push_back(*found);
      continue;
    }
    std::vector<std::string> known;
    known.reserve(rows.width());
    for (const column& each : rows->columns) known.push_back(each.name);
    refuse_input(fmt::format("{} has no column '{}'{}", mention_of(rows), name,
                             suggest_or_list(name, known)));
  }
  return places;
}

void refuse_node(const std::string& name, const node_options& options, std::string_view reason) {
  const std::string own = name.empty() ? "" : "'" + name + "': ";
  if (reason.starts_with(own)) reason.remove_prefix(own.size());
  refuse_input((options.origin.empty() ? own : options.origin + ": ") + std::string{reason});
}

} // namespace weir::logical

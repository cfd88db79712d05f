#include <weir/actors/operators/ranks/top_n.hpp>

#include <weir/actors/operators/ranks/places.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

std::unique_ptr<stream_operator> make_top_n(operator_context& context, const group_layout& layout,
                                            const top_list& list) {
  if (layout.when == result_timing::in_time_order) return make_first_rows(context, layout, list);
  const bool is_short = !layout.retracts && list.places == row_ranking::row_number &&
                        place_counter{list}.last_place() <= most_short_places;
  return make_gathering_operator(context, layout, [&](changed_groups& changed) {
    return (is_short ? make_short_list : make_ranked_tree)(context, changed, layout, list);
  });
}

} // namespace

stream_id add_top_n(plan& job, const std::string& name, group_request request,
                    const top_list& list) {
  constexpr std::array rankings{"row_number", "rank", "dense_rank"};
  request.reports_errors = false;
  const group_layout layout = layout_of(job, request);
  group_stage made{
      "top_n",
      {{"columns", describe_columns(layout.input)},
       {"order", to_string(list.order, layout.input)},
       {"places",
        fmt::format("{} after {} by {}{}", list.limit ? std::to_string(*list.limit) : "all",
                    list.offset, rankings.at(static_cast<std::size_t>(list.places)),
                    list.place_column ? ", shown" : "")}},
      layout.input,
      [layout, list](operator_context& context) { return make_top_n(context, layout, list); }};
  if (list.place_column) made.columns.push_back({*list.place_column, column_type::integer});
  if (request.when == result_timing::revised && !layout.retracts && list.limit &&
      list.places == row_ranking::row_number)
    request.from = add_combiner(job, name, request.from, layout.key, leading_rows(layout, list));
  return add_group_stage(job, name, request, std::move(made));
}

} // namespace weir

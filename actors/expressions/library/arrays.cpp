#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/characters.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/rows/order.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir::library {
namespace {

word size_of(row_view items) {
  word count = 0;
  for (cell_reader cells = items.cells(); !cells.done(); cells.next()) ++count;
  return count;
}

/// `value` if the array has that dimension, which an empty one has not.
std::optional<word> if_dimension(row_view items, word dimension, word value) {
  return dimension == 1 && !items.bytes().empty() ? std::optional{value} : std::nullopt;
}

text after(text items, word count) {
  cell_reader cells{items};
  for (; count > 0 && !cells.done(); --count) cells.next();
  return cells.rest();
}

text sliced(text items, word first, word last) {
  const text from = after(items, first - 1);
  return from.substr(0, from.size() - after(from, last - std::max<word>(first, 1) + 1).size());
}

/// Of the first item from `start` on that is not distinct from `wanted`; otherwise 0.
word place_of(row_view items, cell wanted, word start = 1) {
  word place = std::max<word>(start, 1);
  for (cell_reader cells{after(items.bytes(), start - 1)}; !cells.done(); ++place) {
    if (std::is_eq(compare(cells.next(), wanted))) return place;
  }
  return 0;
}

datum position_from(frame& call, row_view items, word start) {
  const word place = place_of(items, call.cell_at(1), start);
  return place == 0 ? datum{} : datum::of(place);
}

/// Whether `whole` has all items of `part`, or any. It never has a null.
template <bool All>
bool has_items(row_view whole, row_view part) {
  for (cell_reader cells = part.cells(); !cells.done();) {
    const cell item = cells.next();
    if ((!item.is_null() && place_of(whole, item) != 0) != All) return !All;
  }
  return All;
}

/// Joins the arguments, of which each is an array or an element. A null array counts as empty.
datum chained(frame& call) {
  byte_buffer& out = call.start();
  bool has_value = false;
  for (std::size_t index = 0; index < 2; ++index) {
    const datum part = call.at(index);
    if (!call.type_at(index).is_array) {
      write_datum(part, call.type_at(index), out);
    } else if (part.is_null()) {
      continue;
    } else {
      out.append(part.bytes());
    }
    has_value = true;
  }
  return has_value ? datum::of(call.keep()) : datum{};
}

/// Calls `same(place, out)` for the items equal to the second argument, and copies the others if
/// `KeepsOthers`.
template <bool KeepsOthers, class Same>
text rewritten(frame& call, row_view items, Same same) {
  const cell wanted = call.cell_at(1);
  row_writer out{call.start()};
  word place = 1;
  for (cell_reader cells = items.cells(); !cells.done(); ++place) {
    const cell item = cells.next();
    if (std::is_eq(compare(item, wanted))) {
      same(place, out);
    } else if (KeepsOthers) {
      out.add(item);
    }
  }
  return call.keep();
}

text items_as_text(frame& call, row_view items, text separator, datum for_null,
                   const zone_rules& zone) {
  byte_buffer& out = call.start();
  bool is_first = true;
  for (cell_reader cells = items.cells(); !cells.done();) {
    const cell item = cells.next();
    if (item.is_null() && for_null.is_null()) continue;
    if (!std::exchange(is_first, false)) out.append(separator);
    append_output_text(item.is_null() ? cell{cell_kind::text, for_null.bytes()} : item, zone, out);
    check_value_size(out.size());
  }
  return call.keep();
}

/// A null separator splits into characters, and an empty one not at all.
text split_text(frame& call, text rest, datum separator, datum for_null) {
  row_writer out{call.start()};
  const auto add = [&](text part) {
    out.add(!for_null.is_null() && part == for_null.bytes() ? cell{} : cell{cell_kind::text, part});
  };
  if (separator.is_null()) {
    while (!rest.empty()) add(take_character(rest));
  } else if (!rest.empty()) {
    for (std::size_t end = 0;
         separator.size > 0 && (end = rest.find(separator.bytes())) != text::npos;
         rest.remove_prefix(end + separator.size))
      add(rest.substr(0, end));
    add(rest);
  }
  return call.keep();
}

void check_series_bound(const decimal& value, text name) {
  if (!value.is_finite())
    fail_row(fmt::format("{} cannot be {}", name, value.is_nan() ? "NaN" : "infinity"));
}

text series_arguments(frame& call, cell start, cell stop, cell step) {
  const bool is_numeric = step.kind == cell_kind::numeric;
  if (is_numeric) {
    check_series_bound(numeric_of(start), "start value");
    check_series_bound(numeric_of(stop), "stop value");
    check_series_bound(numeric_of(step), "step size");
  }
  if (direction_of(step) == 0) fail_row("step size cannot equal zero");
  if (start.kind == cell_kind::tagged &&
      (!is_finite_time(micros_of(start)) || !is_finite_time(micros_of(stop))))
    fail_row("a series of times must have finite bounds");
  row_writer{call.start()}.add(start).add(stop).add(step);
  return call.keep();
}

} // namespace

int direction_of(cell step) {
  if (step.kind == cell_kind::numeric) return numeric_of(step).sign();
  const __int128 size = step.kind == cell_kind::integer ? step.integer() : interval_of(step).span();
  return size < 0 ? -1 : size > 0 ? 1 : 0;
}

table array_functions() {
  using zone = const session_zone&;
  const kernel chain = total([](frame& f) { return present{chained(f)}; });
  const kernel split =
      total([](frame& f, text a, datum separator) { return split_text(f, a, separator, {}); });
  const kernel split_with_nulls = total([](frame& f, text a, datum separator, datum null) {
    return split_text(f, a, separator, null);
  });
  const kernel series = partial([](frame& f, cell start, cell stop, cell step) {
    return series_arguments(f, start, stop, step);
  });
  return {
      {"subscript(T[], int4) T", total([](text items, word place) {
         return place < 1 ? cell{} : cell_reader{after(items, place - 1)}.next();
       })},
      {"slice(T[], int4, int4) T[]",
       total([](text items, word first, word last) { return sliced(items, first, last); })},
      {"trim_array(T[], int4) T[]", partial([](row_view items, word count) {
         if (count < 0 || count > size_of(items))
           fail_row(
               fmt::format("number of elements to trim must be between 0 and {}", size_of(items)));
         return sliced(items.bytes(), 1, size_of(items) - count);
       })},
      {"cardinality(T[]) int4", total([](row_view items) { return size_of(items); })},
      {"array_length array_upper(T[], int4) int4", total([](row_view items, word dimension) {
         return if_dimension(items, dimension, size_of(items));
       })},
      {"array_lower(T[], int4) int4",
       total([](row_view items, word dimension) { return if_dimension(items, dimension, 1); })},
      {"array_ndims(T[]) int4", total([](row_view items) { return if_dimension(items, 1, 1); })},
      {"|| array_cat(T[], T[]) T[]", chain},
      {"|| array_append(T[], T) T[]", chain},
      {"|| array_prepend(T, T[]) T[]", chain},
      {"@>(T[], T[]) bool", total([](row_view a, row_view b) { return has_items<true>(a, b); })},
      {"<@(T[], T[]) bool", total([](row_view a, row_view b) { return has_items<true>(b, a); })},
      {"&&(T[], T[]) bool", total([](row_view a, row_view b) { return has_items<false>(a, b); })},
      {"array_position(T[], T) int4",
       total([](frame& f, row_view items, datum) { return position_from(f, items, 1); })},
      {"array_position(T[], T, int4) int4",
       partial([](frame& f, row_view items, datum wanted, datum start) {
         const bool is_hopeless =
             items.bytes().empty() || (wanted.is_null() && place_of(items, {}) == 0);
         if (start.is_null() && !is_hopeless) fail_row("initial position must not be null");
         return position_from(f, items, start.word);
       })},
      {"array_positions(T[], T) int4[]", total([](frame& f, row_view items, datum) {
         return rewritten<false>(f, items, [](word place, row_writer out) { out.integer(place); });
       })},
      {"array_remove(T[], T) T[]", total([](frame& f, row_view items, datum) {
         return rewritten<true>(f, items, [](word, row_writer) {});
       })},
      {"array_replace(T[], T, T) T[]", total([](frame& f, row_view items, datum, datum) {
         return rewritten<true>(f, items,
                                [with = f.cell_at(2)](word, row_writer out) { out.add(with); });
       })},
      {"array_to_string(T[], text, zone) text",
       total([](frame& f, row_view items, text separator, zone z) {
         return items_as_text(f, items, separator, {}, z);
       })},
      {"array_to_string(T[], text, text, zone) text",
       total([](frame& f, row_view items, text separator, datum null, zone z) {
         return items_as_text(f, items, separator, null, z);
       })},
      {"string_to_array(text, text) text[]", split},
      {"string_to_array(text, text, text) text[]", split_with_nulls},
      {"num_nulls(value, ...) int4", total([](frame& f) {
         return std::count_if(f.arguments.begin(), f.arguments.end(),
                              [&f](const auto& each) { return each.values[f.row].is_null(); });
       })},
      {"num_nonnulls(value, ...) int4", total([](frame& f) {
         return std::count_if(f.arguments.begin(), f.arguments.end(),
                              [&f](const auto& each) { return !each.values[f.row].is_null(); });
       })},

      {"unnest(T[]) setof T", total([](text items) { return items; })},
      {"string_to_table(text, text) setof text", split},
      {"string_to_table(text, text, text) setof text", split_with_nulls},
      {"generate_subscripts(T[], int4) series int4",
       total([](frame& f, row_view items, word dimension) {
         row_writer{f.start()}.integer(1).integer(dimension == 1 ? size_of(items) : 0).integer(1);
         return f.keep();
       })},
      {"generate_series(int4, int4, int4=1) series int4", series},
      {"generate_series(int8, int8, int8=1) series int8", series},
      {"generate_series(numeric, numeric, numeric=1) series numeric", series},
      {"generate_series(timestamp, timestamp, interval) series timestamp", series},
      {"generate_series(timestamptz, timestamptz, interval, zone) series timestamptz", series},
  };
}

} // namespace weir::library

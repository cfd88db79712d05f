#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/text/value_text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace weir::library {
namespace {

using maybe_json = std::optional<text>;
using item_list = std::vector<jsonb_item>;

bool is_object(text value) { return jsonb_kind_of(value) == jsonb_kind::object; }
bool is_list(text value) { return jsonb_kind_of(value) == jsonb_kind::array; }
bool is_scalar(text value) { return jsonb_kind_of(value) < jsonb_kind::array; }

text as_json_string(frame& call, text content) {
  quote_jsonb(content, call.start());
  return call.keep();
}

/// What `->>` gives.
maybe_json content_of(frame& call, const maybe_json& value) {
  if (!value || jsonb_kind_of(*value) == jsonb_kind::null) return std::nullopt;
  if (jsonb_kind_of(*value) != jsonb_kind::string) return value;
  if (value->find('\\') == text::npos) return value->substr(1, value->size() - 2);
  unquote_jsonb(*value, call.start());
  return call.keep();
}

item_list items_of(text value) {
  item_list items;
  jsonb_reader reader{value};
  for (jsonb_item item; reader.next(item);) items.push_back(item);
  return items;
}

text assembled(frame& call, item_list& items, bool as_object) {
  byte_buffer& out = call.start();
  if (as_object) {
    append_jsonb_object(items, out);
    return call.keep();
  }
  out.push_back('[');
  for (const jsonb_item& item : items) {
    if (&item != &items.front()) out.append(", ");
    out.append(item.value);
  }
  out.push_back(']');
  return call.keep();
}

maybe_json member_with(text value, text quoted_key) {
  jsonb_reader reader{value};
  for (jsonb_item item; reader.next(item);) {
    if (equal_short(item.key, quoted_key)) return item.value;
  }
  return std::nullopt;
}

maybe_json member(frame& call, text value, text key) {
  return member_with(value, as_json_string(call, key));
}

/// A negative `index` counts from the end. To `->`, a scalar is an array of itself.
maybe_json element(text value, word index) {
  if (is_scalar(value)) return index == 0 || index == -1 ? maybe_json{value} : std::nullopt;
  if (!is_list(value)) return std::nullopt;
  if (index < 0) index += static_cast<word>(jsonb_size(value));
  jsonb_reader reader{value};
  for (jsonb_item item; reader.next(item);) {
    if (index-- == 0) return item.value;
  }
  return std::nullopt;
}

std::optional<word> as_index(text step) {
  std::int32_t index = 0;
  const auto read = std::from_chars(step.data(), step.data() + step.size(), index);
  if (read.ec != std::errc{} || read.ptr != step.data() + step.size()) return std::nullopt;
  return index;
}

maybe_json at_path(frame& call, text value, row_view path) {
  maybe_json found = value;
  for (cell_reader steps = path.cells(); found && !steps.done();) {
    const cell step = steps.next();
    if (step.is_null() || is_scalar(*found)) return std::nullopt;
    const std::optional<word> index = is_list(*found) ? as_index(step.bytes) : std::nullopt;
    found = index ? element(*found, *index) : member(call, *found, step.bytes);
  }
  return found;
}

/// The arguments after the first.
row_view path_of(frame& call) {
  byte_buffer& steps = call.start();
  for (std::size_t index = 1; index < call.arguments.size(); ++index)
    write_datum(call.at(index), column_type::text, steps);
  return row_view{call.keep()};
}

/// Whether it is the item's key, or in an array the item itself.
bool is_named(const jsonb_item& item, text quoted) {
  return (item.key.empty() ? item.value : item.key) == quoted;
}

bool has_key(frame& call, text value, text key) {
  const text quoted = as_json_string(call, key);
  jsonb_reader reader{value};
  for (jsonb_item item; reader.next(item);) {
    if (is_named(item, quoted)) return true;
  }
  return value == quoted;
}

template <bool All>
kernel having_keys() {
  return total([](frame& call, text value, row_view keys) {
    for (cell_reader cells = keys.cells(); !cells.done();) {
      const cell key = cells.next();
      if (!key.is_null() && has_key(call, value, key.bytes) != All) return !All;
    }
    return All;
  });
}

bool contains(text whole, text part, bool at_top = true) {
  const bool is_loose = at_top && is_list(whole) && is_scalar(part);
  if (jsonb_kind_of(whole) != jsonb_kind_of(part) && !is_loose) return false;
  if (is_scalar(whole))
    return whole == part || (jsonb_kind_of(whole) == jsonb_kind::number &&
                             decimal::restore(whole) == decimal::restore(part));
  const auto has_item = [whole](const jsonb_item& wanted) {
    jsonb_reader reader{whole};
    for (jsonb_item item; reader.next(item);) {
      if (item.key == wanted.key && contains(item.value, wanted.value, false)) return true;
    }
    return false;
  };
  if (is_loose) return has_item({.value = part});
  jsonb_reader reader{part};
  for (jsonb_item wanted; reader.next(wanted);) {
    if (!has_item(wanted)) return false;
  }
  return true;
}

text merged(frame& call, text one, text other) {
  const bool as_object = is_object(one) && is_object(other);
  item_list items;
  for (const text side : {one, other}) {
    const item_list more = as_object || is_list(side) ? items_of(side) : item_list{{.value = side}};
    items.insert(items.end(), more.begin(), more.end());
  }
  return assembled(call, items, as_object);
}

text without_key(frame& call, text value, text key) {
  if (is_scalar(value)) fail_row("cannot delete from scalar");
  const text quoted = as_json_string(call, key);
  item_list items = items_of(value);
  std::erase_if(items, [quoted](const jsonb_item& item) { return is_named(item, quoted); });
  return assembled(call, items, is_object(value));
}

/// Replaces what is at the end of `path`, or removes it if there is no `replacement`.
text edited(frame& call, text value, cell_reader path, const maybe_json& replacement, bool creates,
            int depth = 1) {
  if (depth == 1 && is_scalar(value))
    fail_row(replacement ? "cannot set path in scalar" : "cannot delete path in scalar");
  if (path.done() || (depth == 1 && !creates && value.size() == 2)) return value;
  const cell step = path.next();
  if (step.is_null()) fail_row(fmt::format("path element at position {} is null", depth));
  if (is_scalar(value)) return value;
  item_list items = items_of(value);
  const text key = as_json_string(call, step.bytes);
  word place = std::find_if(items.begin(), items.end(),
                            [key](const jsonb_item& item) { return item.key == key; }) -
               items.begin();
  if (is_list(value)) {
    const std::optional<word> index = as_index(step.bytes);
    if (!index)
      fail_row(
          fmt::format("path element at position {} is not an integer: \"{}\"", depth, step.bytes));
    place = index.value() + (index.value() < 0 ? std::ssize(items) : 0);
  }
  const auto item = items.begin() + std::clamp<word>(place, 0, std::ssize(items));
  if (place < 0 || item == items.end()) {
    if (path.done() && creates && replacement) items.insert(item, {key, *replacement});
  } else if (!path.done()) {
    item->value = edited(call, item->value, path, replacement, creates, depth + 1);
  } else if (replacement) {
    item->value = *replacement;
  } else {
    items.erase(item);
  }
  return assembled(call, items, is_object(value));
}

text without_nulls(frame& call, text value) {
  if (is_scalar(value)) return value;
  item_list items = items_of(value);
  if (is_object(value))
    std::erase_if(items, [](const jsonb_item& item) { return item.value == "null"; });
  for (jsonb_item& item : items) item.value = without_nulls(call, item.value);
  return assembled(call, items, is_object(value));
}

text argument_as_json(frame& call, std::size_t index) {
  append_as_jsonb(call.cell_at(index), call.prepared<session_zone>(call.arguments.size() - 1),
                  call.start());
  return call.keep();
}

template <bool AsObject>
text built(frame& call) {
  const std::size_t count = call.arguments.size() - 1;
  if (AsObject && count % 2 != 0) fail_row("argument list must have even number of elements");
  thread_local item_list items;
  items.clear();
  for (std::size_t index = 0; index < count; ++index) {
    text key;
    if (AsObject) {
      key = argument_as_json(call, index++);
      if (call.at(index - 1).is_null())
        fail_row(fmt::format("argument {}: key must not be null", index));
      if (!is_scalar(key) || call.type_at(index - 1).id == column_type::jsonb)
        fail_row("key value must be scalar, not array, composite, or json");
      if (jsonb_kind_of(key) != jsonb_kind::string) {
        append_sql_text(call.cell_at(index - 1), {}, call.start());
        key = as_json_string(call, call.keep());
      }
    }
    items.push_back({key, argument_as_json(call, index)});
  }
  return assembled(call, items, AsObject);
}

/// The cells of a set: for each item its key, if `Keys`, and its value as `Values`, unless that is
/// `any`.
template <bool Keys, column_type Values>
kernel listing() {
  return partial([](frame& call, text value) {
    if (Keys && !is_object(value))
      fail_row(fmt::format("cannot call {} on a non-object", call.function->name));
    if (!Keys && !is_list(value))
      fail_row(is_object(value) ? "cannot extract elements from an object"
                                : "cannot extract elements from a scalar");
    thread_local byte_buffer cells;
    cells.clear();
    const auto add_content = [&](text part) {
      write_datum(detail::pack(call, content_of(call, part)), column_type::text, cells);
    };
    jsonb_reader reader{value};
    for (jsonb_item item; reader.next(item);) {
      if (Keys) add_content(item.key);
      if (Values == column_type::text) add_content(item.value);
      if (Values == column_type::jsonb) write_tagged(Values, item.value, cells);
    }
    return call.memory->keep(cells.view());
  });
}

} // namespace

table json_functions() {
  const kernel object = partial([](frame& f) { return built<true>(f); });
  const kernel list = total([](frame& f) { return built<false>(f); });
  return {
      {"subscript(jsonb, text) jsonb",
       total([](frame& f, text a, text) { return at_path(f, a, path_of(f)); })},
      {"->(jsonb, text) jsonb",
       total([](frame& f, text a, text key) { return member(f, a, key); })},
      {"->(jsonb, int4) jsonb", total([](text a, word index) { return element(a, index); })},
      {"subscript(jsonb, int4) jsonb", total([](frame& f, text a, word index) {
         return is_list(a) ? element(a, index) : member(f, a, std::to_string(index));
       })},
      {"->>(jsonb, text) text",
       total([](frame& f, text a, text key) { return content_of(f, member(f, a, key)); })},
      {"->>(jsonb, int4) text",
       total([](frame& f, text a, word index) { return content_of(f, element(a, index)); })},
      {"#>(jsonb, text[]) jsonb",
       total([](frame& f, text a, row_view path) { return at_path(f, a, path); })},
      {"#>>(jsonb, text[]) text",
       total([](frame& f, text a, row_view path) { return content_of(f, at_path(f, a, path)); })},
      {"jsonb_extract_path(jsonb, text, ...) jsonb",
       total([](frame& f, text a) { return at_path(f, a, path_of(f)); })},
      {"jsonb_extract_path_text(jsonb, text, ...) text",
       total([](frame& f, text a) { return content_of(f, at_path(f, a, path_of(f))); })},
      {"? jsonb_exists(jsonb, text) bool",
       total([](frame& f, text a, text key) { return has_key(f, a, key); })},
      {"?|(jsonb, text[]) bool", having_keys<false>()},
      {"?&(jsonb, text[]) bool", having_keys<true>()},
      {"@>(jsonb, jsonb) bool", total([](text a, text b) { return contains(a, b); })},
      {"<@(jsonb, jsonb) bool", total([](text a, text b) { return contains(b, a); })},
      {"||(jsonb, jsonb) jsonb", total([](frame& f, text a, text b) { return merged(f, a, b); })},
      {"-(jsonb, text) jsonb",
       partial([](frame& f, text a, text key) { return without_key(f, a, key); })},
      {"-(jsonb, text[]) jsonb", partial([](frame& f, text a, row_view keys) {
         if (is_scalar(a)) fail_row("cannot delete from scalar");
         for (cell_reader cells = keys.cells(); !cells.done();) {
           if (const cell key = cells.next(); !key.is_null()) a = without_key(f, a, key.bytes);
         }
         return a;
       })},
      {"-(jsonb, int4) jsonb", partial([](frame& f, text a, word index) {
         if (!is_list(a))
           fail_row(is_object(a) ? "cannot delete from object using integer index"
                                 : "cannot delete from scalar");
         item_list items = items_of(a);
         if (index < 0) index += std::ssize(items);
         if (index >= 0 && index < std::ssize(items)) items.erase(items.begin() + index);
         return assembled(f, items, false);
       })},
      {"#-(jsonb, text[]) jsonb", partial([](frame& f, text a, row_view path) {
         return edited(f, a, path.cells(), {}, false);
       })},
      {"jsonb_set(jsonb, text[], jsonb, bool=true) jsonb",
       partial([](frame& f, text a, row_view path, text value, bool creates) {
         return edited(f, a, path.cells(), value, creates);
       })},
      {"jsonb_strip_nulls(jsonb) jsonb",
       total([](frame& f, text a) { return without_nulls(f, a); })},
      {"jsonb_typeof(jsonb) text", total([](text a) {
         constexpr std::array<text, 6> names{"null",    "string", "number",
                                             "boolean", "array",  "object"};
         return names.at(static_cast<std::size_t>(jsonb_kind_of(a)));
       })},
      {"jsonb_array_length(jsonb) int4", partial([](text a) {
         if (!is_list(a))
           fail_row(fmt::format("cannot get array length of a {}",
                                is_object(a) ? "non-array" : "scalar"));
         return jsonb_size(a);
       })},
      {"to_jsonb(value, zone) jsonb",
       total([](frame& f, present) { return argument_as_json(f, 0); })},
      {"jsonb_build_object(zone) jsonb", object},
      {"jsonb_build_object(value, ..., zone) jsonb", object},
      {"jsonb_build_array(zone) jsonb", list},
      {"jsonb_build_array(value, ..., zone) jsonb", list},
      {"jsonb_array_elements(jsonb) setof value jsonb", listing<false, column_type::jsonb>()},
      {"jsonb_array_elements_text(jsonb) setof value text", listing<false, column_type::text>()},
      {"jsonb_each(jsonb) setof key text, value jsonb", listing<true, column_type::jsonb>()},
      {"jsonb_each_text(jsonb) setof key text, value text", listing<true, column_type::text>()},
      {"jsonb_object_keys(jsonb) setof text", listing<true, column_type::any>()},
  };
}

} // namespace weir::library

#include <weir/actors/operators/aggregates/key_spelling.hpp>

#include <weir/serialization/rows/order.hpp>

#include <algorithm>

namespace weir {

key_spelling::key_spelling(const schema& input, const key_columns& key, bool retracts) {
  parts_.reserve(key.size());
  for (const std::size_t column : key) {
    const data_type& type = input.at(column).type;
    method how = has_equal_variants(type) ? method::counted : method::as_stored;
    if (type.is(column_type::any)) how = retracts ? method::counted : method::text_flag;
    if (type.is(column_type::boolean)) how = method::boolean;
    parts_.push_back({column, how});
  }
}

void key_spelling::add(accumulator_reader& stored, record_list rows, byte_buffer& to) {
  for (const part& each : parts_) {
    if (each.how == method::text_flag) {
      const auto is_text = [&each](const record* row) {
        return row->row()[each.column].kind != cell_kind::json;
      };
      to.push_back(stored.next<char>() != 0 || std::ranges::any_of(rows, is_text) ? 1 : 0);
    } else if (each.how == method::counted) {
      spellings_.assign(stored.next_cell().bytes);
      for (const record* row : rows) {
        const cell value = row->row()[each.column];
        if (!value.is_null()) spellings_.add(value, row->count);
      }
      row_writer{to}.text(spellings_.bytes());
    }
  }
}

void key_spelling::merge(accumulator_reader& one, accumulator_reader& other, byte_buffer& to) {
  for (const part& each : parts_) {
    if (each.how == method::text_flag) {
      to.push_back(std::max(one.next<char>(), other.next<char>()));
    } else if (each.how == method::counted) {
      spellings_.assign(one.next_cell().bytes);
      others_.assign(other.next_cell().bytes);
      spellings_.merge(others_);
      row_writer{to}.text(spellings_.bytes());
    }
  }
}

[[gnu::flatten]] void key_spelling::write(std::string_view key, accumulator_reader& stored,
                                          byte_buffer& to) const {
  cell_reader cells{key};
  for (const part& each : parts_) {
    cell value = cells.next();
    const bool is_json =
        each.how == method::boolean || (each.how == method::text_flag && stored.next<char>() == 0);
    if (is_json && !value.is_null()) value.kind = cell_kind::json;
    if (each.how == method::counted) value = row_view{stored.next_cell().bytes}[0];
    row_writer{to}.add(value);
  }
}

void key_spelling::skip(accumulator_reader& stored) const {
  for (const part& each : parts_) {
    if (each.how == method::text_flag) stored.next<char>();
    if (each.how == method::counted) stored.next_cell();
  }
}

} // namespace weir

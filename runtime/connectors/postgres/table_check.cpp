#include <weir/runtime/connectors/postgres/table_check.hpp>

#include <weir/runtime/connectors/postgres/row_fitter.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/value_parser.hpp>
#include <weir/serialization/types/type_names.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

/// After the server has failed to answer, suspects pass for this long.
constexpr duration pause_in_asking = std::chrono::minutes{1};

/// Null for a type that takes any text, or that weir cannot read.
std::optional<data_type> readable_type(const table_column& column) {
  constexpr std::array<std::string_view, 14> types{"smallint",
                                                   "integer",
                                                   "bigint",
                                                   "real",
                                                   "double precision",
                                                   "numeric",
                                                   "boolean",
                                                   "uuid",
                                                   "jsonb",
                                                   "character varying",
                                                   "date",
                                                   "interval",
                                                   "timestamp with time zone",
                                                   "timestamp without time zone"};
  if (std::ranges::count(types, column.type) == 0) return std::nullopt;
  try {
    return parse_data_type(column.exact_type);
  } catch (const error&) {
    return std::nullopt; // Modifiers that weir lacks, such as the fields of an interval.
  }
}

class table_check {
public:
  table_check(postgres_options options, change_layout layout, std::shared_ptr<known_table> known,
              std::function<duration()> uptime)
      : options_{std::move(options)}, layout_{std::move(layout)}, known_{std::move(known)},
        uptime_{std::move(uptime)} {}

  void check(std::span<const record> rows, std::vector<rejection>& into) {
    adopt(known_->get());
    is_fresh_ = false;
    for (std::size_t place = 0; place < rows.size(); ++place) {
      try {
        judge(rows[place]);
      } catch (const error& cause) {
        if (cause.code() != errc::bad_input) throw;
        into.push_back({place, cause.what()});
      }
    }
  }

private:
  void adopt(known_table::sighting latest) {
    if (latest.shape == seen_.shape) return;
    const auto same = [](const table_column& one, const table_column& other) {
      return one.exact_type == other.exact_type;
    };
    if (!seen_.shape || !std::ranges::equal(seen_.shape->written, latest.shape->written, same)) {
      types_.clear();
      for (const table_column& each : latest.shape->written) types_.push_back(readable_type(each));
    }
    seen_ = std::move(latest);
    fitter_.emplace(*seen_.shape, layout_, seen_.orders_dates);
  }

  /// Throws `bad_input`.
  void judge(const record& change) {
    const bool deletes = layout_.changes && change.count < 0;
    picked_.clear();
    cell_reader cells = change.row().cells();
    for (std::size_t index = 0, place = 0; index < layout_.picks.size(); ++place) {
      const cell value = cells.next();
      if (place != layout_.picks[index]) continue;
      if (!deletes || std::ranges::count(layout_.key, index) > 0)
        refuse_nul(value, layout_.columns[index].name);
      row_writer{picked_}.add(value);
      ++index;
    }
    const row_view row{picked_.view()};
    refuse_null_key(row, layout_);
    if (!seen_.shape || !has_suspect(row, deletes)) return;
    try {
      // The table may have been altered to take this very row.
      if (refresh()) confirm(row, deletes);
    } catch (const error& cause) {
      if (cause.code() == errc::bad_input) throw;
      // The commit meets the same trouble, and reports it.
      database_.reset();
      ask_again_at_ = uptime_() + pause_in_asking;
    }
  }

  bool has_suspect(row_view row, bool deletes) {
    try {
      cell_reader cells = fitter_.value().fit(row, deletes).cells();
      for (std::size_t place = 0; !cells.done(); ++place) {
        if (is_suspect(place, cells.next(), deletes)) return true;
      }
      return false;
    } catch (const error&) {
      return true;
    }
  }

  bool is_suspect(std::size_t place, cell value, bool deletes) {
    const table_shape& shape = *seen_.shape;
    if (value.is_null()) return shape.written[place].not_null && !shape.may_alter_rows && !deletes;
    const std::optional<data_type>& type = types_[place];
    if (!type || (value.kind == cell_kind::integer && type->is(column_type::integer))) return false;
    std::string_view text = value.bytes;
    if (!value.is_textual()) {
      text_.clear();
      append_text(value, text_);
      text = text_.view();
    }
    parsed_.clear();
    return !parse_value(text, *type, zone_rules{}, parsed_, reason_);
  }

  bool refresh() {
    if (!database_ && uptime_() < ask_again_at_) return false;
    if (!database_) database_.emplace(options_.url);
    if (!std::exchange(is_fresh_, true)) {
      known_->set(
          {std::make_shared<table_shape>(*database_, options_.table, layout_), seen_.orders_dates});
      adopt(known_->get());
    }
    return true;
  }

  void confirm(row_view row, bool deletes) {
    cell_reader cells = fitter_.value().fit(row, deletes).cells();
    for (std::size_t place = 0; !cells.done(); ++place) {
      const cell value = cells.next();
      if (!is_suspect(place, value, deletes)) continue;
      const table_column& column = seen_.shape->written[place];
      const auto refuse = [&](std::string_view why) {
        throw error{errc::bad_input, fmt::format("{}, in column {}", why, column.name)};
      };
      if (value.is_null()) refuse("a null is not allowed");
      if (column.type == "character varying") refuse(reason_);
      try {
        database_.value().run("SELECT $1::text::" + column.exact_type, {to_string(value)});
      } catch (const error& cause) {
        if (cause.code() == errc::bad_input) refuse(cause.what());
        throw;
      }
      // The server knows a spelling that weir does not, and is not to be asked about every row.
      types_[place].reset();
    }
  }

  postgres_options options_;
  change_layout layout_;
  std::shared_ptr<known_table> known_;
  std::function<duration()> uptime_;

  known_table::sighting seen_;
  std::vector<std::optional<data_type>> types_;
  std::optional<row_fitter> fitter_;

  std::optional<postgres_connection> database_;
  duration ask_again_at_ = duration::min();

  /// The catalog has been read for the rows in hand.
  bool is_fresh_ = false;

  byte_buffer picked_;
  byte_buffer text_;
  byte_buffer parsed_;
  std::string reason_;
};

} // namespace

void known_table::set(sighting latest) {
  const std::scoped_lock lock{mutex_};
  latest_ = std::move(latest);
}

known_table::sighting known_table::get() const {
  const std::scoped_lock lock{mutex_};
  return latest_;
}

row_check make_table_check(postgres_options options, change_layout layout,
                           std::shared_ptr<known_table> known, const connector_context& context) {
  return
      [check = std::make_shared<table_check>(std::move(options), std::move(layout),
                                             std::move(known), context.uptime)](
          std::span<const record> rows, std::vector<rejection>& into) { check->check(rows, into); };
}

} // namespace weir

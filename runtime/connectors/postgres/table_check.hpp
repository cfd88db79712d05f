#pragma once

#include <weir/runtime/connectors/postgres/postgres_options.hpp>
#include <weir/runtime/connectors/postgres/table_shape.hpp>

#include <mutex>

namespace weir {

/// A table as it was last seen from this process. A worker has never seen it.
class known_table {
public:
  struct sighting {
    std::shared_ptr<const table_shape> shape;
    bool orders_dates = false;
  };

  void set(sighting latest);
  [[nodiscard]] sighting get() const;

private:
  mutable std::mutex mutex_;
  sighting latest_;
};

/// Finds the rows that do not fit the table's columns. weir's own readers pick the suspects, and
/// the server has the last word on them; while it is down, they pass.
row_check make_table_check(postgres_options options, change_layout layout,
                           std::shared_ptr<known_table> known, const connector_context& context);

} // namespace weir

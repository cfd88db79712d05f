#pragma once

// What lets a function over plain rows run on changes.

#include <weir/actors/operators/stateless/transform.hpp>

namespace weir {

/// `map`, which makes one row of `width` cells for each, on upserts. It is not asked about
/// deletions, whose results are their first `kept` cells and then nulls. The columns `carried`
/// follow each result, so that it keeps its primary key.
row_transform map_upserts(row_transform map, std::size_t width, std::size_t kept,
                          key_columns carried);

/// `keep`, on rows whose first column shows `-` where they are taken back.
row_predicate with_signs(row_predicate keep);

/// `function`, on events that have the mark of a change in column `mark`. It throws `invalid_job`
/// at a removal, if up to then no result has depended on the mark.
row_transform heeding_marks(row_transform function, std::size_t mark, bool is_sign,
                            std::string name);

} // namespace weir

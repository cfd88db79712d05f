#pragma once

#include <weir/actors/contracts/source.hpp>

namespace weir {

/// A static table of these encoded rows. A `local` one stays in the coordinator's process.
std::shared_ptr<const source_connector> constant_source(std::vector<std::string> rows,
                                                        bool local = false);

} // namespace weir

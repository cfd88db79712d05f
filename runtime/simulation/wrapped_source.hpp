#pragma once

#include <weir/actors/contracts/source.hpp>

#include <functional>

namespace weir::simulation {

using reader_wrapper =
    std::function<std::unique_ptr<source_reader>(std::unique_ptr<source_reader>)>;

/// Like `inner`, but each reader that it opens passes through `wrap`.
std::shared_ptr<const source_connector> wrap_readers(std::shared_ptr<const source_connector> inner,
                                                     reader_wrapper wrap);

} // namespace weir::simulation

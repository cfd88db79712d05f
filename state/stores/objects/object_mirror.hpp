#pragma once

#include <weir/state/stores/mirror/checkpoint_mirror.hpp>
#include <weir/state/stores/objects/object_store.hpp>

namespace weir {

/// Makes a connection of its own each time. Any thread may call it.
using object_store_opener = std::function<std::unique_ptr<object_store>()>;

/// A mirror whose entries are objects. If it `reaches_workers`, they write and fetch their own.
std::shared_ptr<const checkpoint_mirror> make_object_mirror(object_store_opener open,
                                                            bool reaches_workers);

} // namespace weir

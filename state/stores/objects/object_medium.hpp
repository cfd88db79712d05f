#pragma once

#include <weir/state/stores/mirror/checkpoint_mirror.hpp>
#include <weir/state/stores/objects/claims.hpp>

namespace weir {

std::unique_ptr<mirror_medium> make_object_medium(std::unique_ptr<object_store> objects,
                                                  std::shared_ptr<mirror_claim> claim);

} // namespace weir

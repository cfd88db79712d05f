#include <weir/runtime/frontends/cpp/s3/s3.hpp>

#include <weir/runtime/connectors/s3/s3_store.hpp>

namespace weir {

std::shared_ptr<const checkpoint_mirror> s3_mirror(s3_options options) {
  return make_s3_mirror(std::move(options));
}

std::shared_ptr<const checkpoint_mirror> s3_mirror(std::string_view url) {
  return make_s3_mirror({.url = std::string{url}});
}

} // namespace weir

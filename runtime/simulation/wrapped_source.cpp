#include <weir/runtime/simulation/wrapped_source.hpp>

namespace weir::simulation {
namespace {

class wrapped_source final : public source_connector {
public:
  wrapped_source(std::shared_ptr<const source_connector> inner, reader_wrapper wrap)
      : inner_{std::move(inner)}, wrap_{std::move(wrap)} {}

  [[nodiscard]] bool endless() const override { return inner_->endless(); }
  [[nodiscard]] bool wakes() const override { return inner_->wakes(); }
  [[nodiscard]] std::size_t max_instances() const override { return inner_->max_instances(); }
  [[nodiscard]] bool local() const override { return inner_->local(); }

  bool verify(const connector_context& context,
              std::span<const partition_position> stored) const override {
    return inner_->verify(context, stored);
  }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> stored) const override {
    return wrap_(inner_->open(context, stored));
  }

private:
  std::shared_ptr<const source_connector> inner_;
  reader_wrapper wrap_;
};

} // namespace

std::shared_ptr<const source_connector> wrap_readers(std::shared_ptr<const source_connector> inner,
                                                     reader_wrapper wrap) {
  return std::make_shared<wrapped_source>(std::move(inner), std::move(wrap));
}

} // namespace weir::simulation

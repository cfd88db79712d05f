#include <weir/runtime/simulation/bucket.hpp>

#include <weir/state/stores/objects/object_mirror.hpp>

namespace weir::simulation {

class bucket::connection final : public object_store {
public:
  connection(bucket& owner, std::size_t machine) : owner_{owner}, machine_{machine} {}

  [[nodiscard]] std::string label() const override { return "the simulated bucket"; }

  std::optional<std::string> get(const std::string& name) override {
    reach("get object");
    const auto found = owner_.objects_.find(name);
    auto content = found == owner_.objects_.end() ? std::nullopt : std::optional{found->second};
    count("get", content ? content->size() : 0);
    reach("got object");
    return content;
  }

  void put(const std::string& name, std::string_view bytes) override {
    const bool is_head = name.find(mirror_head) != std::string::npos;
    change(is_head ? "put head" : "put object",
           [&all = owner_.objects_, name, content = std::string{bytes}] { all[name] = content; });
    count("put", bytes.size());
    reach(is_head ? "has put head" : "has put object");
  }

  bool create(const std::string& name, std::string_view bytes) override {
    const auto made = std::make_shared<bool>();
    change("create object", [&all = owner_.objects_, made, name, content = std::string{bytes}] {
      *made = all.try_emplace(name, content).second;
    });
    const bool first = *made;
    reach("created object");
    // A client that has tried again finds its own object there.
    return first && !owner_.random_.one_in(4);
  }

  std::vector<std::string> list(const std::string& prefix) override {
    constexpr std::size_t page = 8;
    std::vector<std::string> names;
    for (bool more = true; more;) {
      reach(names.empty() ? "list objects" : "list more objects");
      const auto& all = owner_.objects_;
      auto next = names.empty() ? all.lower_bound(prefix) : all.upper_bound(names.back());
      const auto matches = [&] { return next != all.end() && next->first.starts_with(prefix); };
      for (std::size_t count = 0; count < page && matches(); ++count, ++next)
        names.push_back(next->first);
      more = matches();
    }
    reach("listed objects");
    return names;
  }

  void remove(const std::string& name) override {
    change("remove object", [&all = owner_.objects_, name] { all.erase(name); });
  }

private:
  void count(std::string_view call, std::size_t bytes) const {
    const world& home = owner_.world_;
    const simulated_actor* caller = owner_.world_.clock().current();
    if (!home.meter || caller == nullptr) return;
    const bool is_waiting = caller->name == "standby";
    home.meter(
        {is_waiting ? "a standby's look" : call, bytes, caller->home->node() == 0 && !is_waiting});
  }

  void reach(std::string_view what) {
    world& home = owner_.world_;
    home.reach(fault_site::objects, what);
    if (home.clock().current() != nullptr && home.clock().now() < owner_.cut_until_[machine_])
      throw error{errc::unavailable, "the simulated bucket cannot be reached"};
  }

  /// A request may be on its way when its sender gives up or dies, and so may an earlier try of one
  /// that has succeeded.
  void change(std::string_view what, const std::function<void()>& effect) {
    const simulated_actor* sender = owner_.world_.clock().current();
    const bool alive = sender != nullptr && sender->home->alive();
    const auto arrive_late = [&](std::uint64_t odds) {
      if (!alive || !owner_.random_.one_in(odds)) return;
      const auto share = static_cast<int>(owner_.random_.scale(1, 1023));
      owner_.world_.clock().after(owner_.longest_delay_ * share / 1024, effect);
    };
    try {
      reach(what);
    } catch (const error&) {
      arrive_late(2);
      throw;
    }
    effect();
    arrive_late(16);
  }

  bucket& owner_;
  std::size_t machine_;
};

bucket::bucket(world& home, std::uint64_t seed, duration longest_delay)
    : world_{home}, random_{seed, bucket_stream}, longest_delay_{longest_delay},
      reaches_workers_{seed == 0 || !random_.one_in(3)} {}

std::shared_ptr<const checkpoint_mirror> bucket::mirror_from(std::size_t machine) {
  return make_object_mirror(
      [this, machine] { return std::make_unique<connection>(*this, machine); }, reaches_workers_);
}

void bucket::cut_off(std::size_t machine, duration length) {
  cut_until_[machine] = std::max(cut_until_[machine], world_.clock().now() + length);
}

} // namespace weir::simulation

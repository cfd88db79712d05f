#include <weir/actors/topology/acker.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

namespace weir {
namespace {

class acker final : public stream_operator {
public:
  acker(operator_context& context, duration timeout)
      : context_{context}, timeout_{timeout}, sweep_at_{context.now() + timeout} {}

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const record& each : rows.records) {
      cell_reader cells = each.row().cells();
      cells.skip(1);
      const cell edges = cells.next();
      const cell failure = cells.next();
      for_each_packed<tree_edge>(edges, [&](tree_edge edge) { apply_ack(edge, failure); });
    }
    send_verdicts();
    return {};
  }

  step on_frontier(std::span<const frontier> inputs) override {
    if (least_of(inputs).watermark == end_of_time) trees_.clear();
    return {};
  }

  [[nodiscard]] std::optional<timestamp> next_timer() const override {
    return trees_.empty() ? std::nullopt : std::optional{sweep_at_};
  }

  /// Forgetting a tree cannot ack it: what is still to come XORs to what was forgotten, not to
  /// zero.
  step on_timer(timestamp now) override {
    boost::unordered::erase_if(trees_, [](const auto& entry) { return entry.second.old; });
    for (auto& entry : trees_) entry.second.old = true;
    sweep_at_ = now + timeout_;
    return {};
  }

  [[nodiscard]] std::size_t state_rows() const override { return trees_.size(); }

  void count(counters& into) const override {
    into["acked"] = acked_;
    into["failed"] = failed_;
  }

private:
  struct tree {
    std::uint64_t ids = 0;
    bool failed = false;
    bool old = false;
  };

  struct verdicts {
    std::vector<std::uint64_t> acked;
    batch_builder rows;
  };

  void apply_ack(tree_edge edge, cell failure) {
    const auto found = trees_.try_emplace(edge.root).first;
    tree& followed = found->second;
    followed.ids ^= edge.ids;
    if (!failure.is_null() && !std::exchange(followed.failed, true)) {
      write(verdicts_for(edge.root).rows, {&edge.root, 1}, failure);
      ++failed_;
    }
    if (followed.ids != 0) return;
    if (!followed.failed) verdicts_for(edge.root).acked.push_back(edge.root);
    trees_.erase(found);
  }

  verdicts& verdicts_for(std::uint64_t root) { return unsent_[tuple_root::spout_of(root)]; }

  static void write(batch_builder& to, std::span<const std::uint64_t> roots, cell failure) {
    to.row().text(bytes_of(roots)).add(failure);
    to.finish_row(start_of_time);
  }

  void send_verdicts() {
    for (auto& [spout, news] : unsent_) {
      if (!news.acked.empty()) write(news.rows, news.acked, {});
      acked_ += news.acked.size();
      news.acked.clear();
      if (news.rows.empty()) continue;
      context_.send_back(tuple_root::stage_of(spout), tuple_root::instance_of(spout),
                         news.rows.take());
    }
  }

  operator_context& context_;
  duration timeout_;
  timestamp sweep_at_;
  boost::unordered_flat_map<std::uint64_t, tree> trees_;
  std::map<std::uint64_t, verdicts> unsent_;
  std::uint64_t acked_ = 0;
  std::uint64_t failed_ = 0;
};

} // namespace

operator_spec acker_spec(duration timeout) {
  return {.make = [timeout](operator_context& context) {
    return std::make_unique<acker>(context, timeout);
  }};
}

} // namespace weir

#pragma once

// How a tree of tuples is followed in constant space. Each copy of a tuple gets a random id, which
// reaches the tree's acker twice: when the tuple that it is anchored to is completed, and when it
// is completed itself. The XOR of all that has arrived is zero when the tree is done, and before
// that with a chance of 2^-64, whatever the order of arrival.

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/actors/topology/components.hpp>

namespace weir {

/// Names one try of one spout tuple, and says where its verdict goes.
struct tuple_root {
  static constexpr unsigned serial_bits = 44;
  static constexpr std::size_t most_stages = std::size_t{1} << (63 - serial_bits - key_group_bits);

  static constexpr std::uint64_t make(std::size_t stage, std::size_t instance,
                                      std::uint64_t serial) {
    return (stage << key_group_bits | instance) << serial_bits |
           (serial & ((std::uint64_t{1} << serial_bits) - 1));
  }

  /// The stage and the instance together.
  static constexpr std::uint64_t spout_of(std::uint64_t root) { return root >> serial_bits; }
  static constexpr std::size_t stage_of(std::uint64_t spout) { return spout >> key_group_bits; }
  static constexpr std::size_t instance_of(std::uint64_t spout) { return spout % key_groups; }
};

struct tree_edge {
  std::uint64_t root = 0;

  /// The tuple's own id, XORed with those of the tuples that have been anchored to it.
  std::uint64_t ids = 0;
};

/// A tuple's place in each tree that it belongs to. Empty if nobody follows it.
using tuple_trees = std::vector<tree_edge>;

/// Longer than a bolt may hold a tuple, so that the failure which names the bolt comes first.
constexpr duration tree_timeout(const acking_options& options) {
  // The cap keeps sums with the clock from overflowing.
  const duration capped = std::min<duration>(options.timeout, std::chrono::years{10});
  return capped + capped / 2;
}

/// Calls `visit` for each `T` in a cell that holds them back to back.
template <class T, class Visit>
void for_each_packed(cell packed, Visit visit) {
  for (std::size_t at = 0; at + sizeof(T) <= packed.bytes.size(); at += sizeof(T))
    visit(load<T>(packed.bytes.data() + at));
}

/// Tells the ackers of completed tuples, in rows of an acker's number, many edges and, if they have
/// failed, the reason.
class ack_writer {
public:
  ack_writer(operator_context& context, std::size_t port)
      : out_{context.out(port)}, unsent_(context.receivers(port).size()) {}

  void ack(const tuple_trees& trees) {
    for (const tree_edge& edge : trees) {
      tuple_trees& share = unsent_[acker_of(edge.root)];
      if (!share.empty() && share.back().root == edge.root) {
        share.back().ids ^= edge.ids;
      } else {
        share.push_back(edge);
      }
    }
  }

  void fail(const tuple_trees& trees, std::string_view reason) {
    for (const tree_edge& edge : trees)
      write(acker_of(edge.root), {&edge, 1}, {cell_kind::text, reason});
  }

  /// Must end every step.
  void flush() {
    for (std::size_t acker = 0; acker < unsent_.size(); ++acker) {
      if (!unsent_[acker].empty()) write(acker, unsent_[acker], {});
      unsent_[acker].clear();
    }
  }

private:
  /// Neighbours go to one acker, so that their verdicts come back together.
  [[nodiscard]] std::size_t acker_of(std::uint64_t root) const {
    return static_cast<std::uint32_t>(root >> 4) % static_cast<std::uint32_t>(unsent_.size());
  }

  void write(std::size_t acker, std::span<const tree_edge> edges, cell failure) {
    out_.row().integer(static_cast<std::int64_t>(acker)).text(bytes_of(edges)).add(failure);
    out_.finish_row(start_of_time);
  }

  batch_builder& out_;
  std::vector<tuple_trees> unsent_;
};

} // namespace weir

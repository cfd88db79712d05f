// A partition's rows are a tree, in their order. A partition that has changed is scanned whole, and
// each row's results are compared with those that stand for it downstream. Those lie beside the
// tree, so that a change to a row with many copies need not move them.

#include <weir/actors/operators/aggregates/row_order.hpp>
#include <weir/actors/operators/groups/gathering.hpp>
#include <weir/actors/operators/over/partition_scan.hpp>
#include <weir/state/keyed/sorted_store.hpp>

#include <algorithm>

namespace weir {
namespace {

class recomputed_over final : public group_logic {
public:
  recomputed_over(operator_context& context, changed_groups& changed, const group_layout& layout,
                  const over_clause& clause)
      : context_{context}, changed_{changed}, layout_{layout}, order_{layout.input, clause.order},
        partitions_{context.blocks(), "partitions", keyed_options_for(context)},
        rows_{context.blocks(), "rows", keyed_options_for(context)},
        shown_{context.blocks(), "shown", keyed_options_for(context)}, scan_{context, layout,
                                                                             clause},
        additions_{context.blocks(), "additions", keyed_options_for(context)}, cursor_{rows_} {}

  void take(group_list groups) override {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(partitions_, groups, index);
      prefetch_ahead(rows_, groups, index);
      const row_groups::group& group = groups[index];
      const std::optional<std::string_view> stored = partitions_.get(group.key);
      header head = stored ? load<header>(stored->data()) : header{};
      for (const record* row : group.rows) take_row(group.key, *row, head);
      if (std::exchange(head.changed, 1) == 0) changed_.note(group);
      store(partitions_.edit(group.key, sizeof head).data(), head);
    }
  }

  step publish(due_list groups) override {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(rows_, groups, index);
      const due_timers::timer& group = groups[index];
      scan_.open(group.key);
      for (cursor_.seek(group.key); const std::optional<sorted_entry> entry = cursor_.next();) {
        const auto [head, order, row] = read(*entry);
        for (std::int64_t copy = 0; copy < head.count; ++copy) {
          scan_.append(group.time, order, row);
          if (scan_.slice_is_spent()) co_await compact_all(context_, *this);
        }
      }
      scan_.end();
      for (cursor_.seek(group.key); const std::optional<sorted_entry> entry = cursor_.next();) {
        const auto [head, order, row] = read(*entry);
        outcomes_.clear();
        for (std::int64_t left = head.count; left > 0;) {
          if (answer(row, group.time)) --left;
          if (layout_.is_full(context_)) co_await context_.room();
          if (scan_.slice_is_spent()) co_await compact_all(context_, *this);
        }
        if (!changed_.revises()) continue;
        for (const auto& [outcome, count] : revise(group.key, head)) {
          emit_change(row, outcome, count);
          if (layout_.is_full(context_)) co_await context_.room();
        }
        if (head.count == 0) rows_.erase(group.key, entry->subkey);
      }
      while (!scan_.forget()) co_await compact_all(context_, *this);
      close_partition(group.key);
    }
    for (std::size_t done = 1; const auto added = additions_.pop_before(end_of_time); ++done) {
      const std::size_t port = added->hash;
      context_.out(port).bytes().append(added->row().bytes());
      changed_.finish_row(port, {}, static_cast<std::int64_t>(added->rank));
      if (layout_.is_full(context_)) co_await context_.room();
      if (done % context_.limits().batch_rows == 0) co_await compact_all(context_, *this);
    }
  }

  bool compact() override {
    return partitions_.compact() || rows_.compact() || shown_.store().compact() ||
           scan_.compact() || additions_.compact();
  }

  void save(snapshot& to) override {
    partitions_.save(to);
    rows_.save(to);
    shown_.store().save(to);
  }

  void restore(const keyed_restore& from) override {
    partitions_.restore(from);
    rows_.restore(from);
    shown_.store().restore(from);
  }

  [[nodiscard]] std::size_t state_rows() const override { return rows_.size(); }

private:
  struct header {
    std::int64_t next_id = 0;
    std::int64_t changed = 0;
  };

  /// Under the order's key and the row. It stays with a count of zero until the next publication.
  struct row_header {
    std::int64_t count = 0;
    /// Finds its outcomes in `shown_`.
    std::int64_t id = 0;
    std::uint64_t order_size = 0;
  };

  struct stored_row {
    row_header head;
    std::string_view order;
    row_view row;
  };

  /// An outcome is the number of a port in one byte, and then results or an error's cells.
  using counted_outcome = std::pair<std::string_view, std::int64_t>;

  static stored_row read(const sorted_entry& entry) {
    const auto head = load<row_header>(entry.value.data());
    return {head, entry.subkey.substr(0, head.order_size),
            row_view{entry.subkey.substr(head.order_size)}};
  }

  void take_row(const state_key& key, const record& row, header& partition) {
    subkey_.clear();
    order_.append_key(row.row(), subkey_);
    const std::size_t order_size = subkey_.size();
    subkey_.append(row.row().bytes());
    const std::optional<std::string_view> stored = rows_.get(key, subkey_.view());
    row_header head =
        stored ? load<row_header>(stored->data()) : row_header{0, partition.next_id++, order_size};
    head.count += row.count;
    rows_.put(key, subkey_.view(), bytes_of(std::span<const row_header>{&head, 1}));
  }

  /// Returns whether the scan got as far as the row's next copy. A final result is emitted, and any
  /// other added to `outcomes_`, where each is a cell followed by how many copies in a row have it.
  bool answer(row_view row, timestamp instant) {
    const partition_scan::outcome found = scan_.next();
    if (found == partition_scan::outcome::busy) return false;
    WEIR_ASSERT(found != partition_scan::outcome::done);
    outcome_.clear();
    outcome_.push_back(found == partition_scan::outcome::row ? 0 : static_cast<char>(error_port));
    outcome_.append(scan_.results());
    if (!changed_.revises()) {
      const std::size_t port = port_of(outcome_.view());
      write(row, outcome_.view(), context_.out(port).bytes());
      changed_.finish_row(port, instant, 1);
    } else if (!outcomes_.empty() && outcome_.view() == previous_.view()) {
      char* count = outcomes_.data() + outcomes_.size() - sizeof(std::int64_t);
      store(count, load<std::int64_t>(count) + 1);
    } else {
      row_writer{outcomes_}.text(outcome_.view());
      append_value(outcomes_, std::int64_t{1});
      std::swap(outcome_, previous_);
    }
    return true;
  }

  /// Stores `outcomes_` as the row's, and returns how they differ from those before.
  std::span<const counted_outcome> revise(const state_key& key, const row_header& row) {
    changes_.clear();
    const std::string_view stored = shown_.get(key, row.id).value_or("");
    if (stored == outcomes_.view()) return {};
    replaced_.assign(stored);
    if (outcomes_.empty()) {
      shown_.erase(key, row.id);
    } else {
      shown_.put(key, row.id, outcomes_.view());
    }
    for (const std::int64_t sign : {-1, 1}) {
      accumulator_reader list{sign < 0 ? std::string_view{replaced_} : outcomes_.view()};
      for (cell next = list.next_cell(); !next.is_null(); next = list.next_cell())
        changes_.emplace_back(next.bytes, sign * list.next<std::int64_t>());
    }
    std::sort(changes_.begin(), changes_.end());
    for (std::size_t index = 1; index < changes_.size(); ++index) {
      if (changes_[index].first == changes_[index - 1].first)
        changes_[index].second += std::exchange(changes_[index - 1].second, 0);
    }
    return changes_;
  }

  /// What comes waits in `additions_` until all that leaves has left.
  void emit_change(row_view row, std::string_view outcome, std::int64_t count) {
    const std::size_t port = port_of(outcome);
    if (count < 0) {
      write(row, outcome, context_.out(port).bytes());
      changed_.finish_row(port, {}, count);
    } else if (count > 0) {
      subkey_.clear();
      write(row, outcome, subkey_);
      additions_.push(from_nanos(added_++), static_cast<row_rank>(count),
                      static_cast<key_hash>(port), subkey_.view());
    }
  }

  static std::size_t port_of(std::string_view outcome) {
    return outcome.front() == 0 ? 0 : error_port;
  }

  static void write(row_view row, std::string_view outcome, byte_buffer& to) {
    if (port_of(outcome) == 0) to.append(row.bytes());
    to.append(outcome.substr(1));
  }

  void close_partition(const state_key& key) {
    if (!changed_.revises()) rows_.erase_all(key);
    if (rows_.count(key) == 0) {
      partitions_.erase(key);
      return;
    }
    char* stored = partitions_.edit(key, sizeof(header)).data();
    store(stored, header{load<header>(stored).next_id});
  }

  operator_context& context_;
  changed_groups& changed_;
  group_layout layout_;
  row_order order_;

  keyed_store partitions_;
  sorted_store rows_;
  numbered_values shown_;

  /// These two are empty between steps. An addition's rank is its count, and its hash its port.
  partition_scan scan_;
  time_queue additions_;
  std::int64_t added_ = 0;

  sorted_store::cursor cursor_;
  byte_buffer subkey_;
  byte_buffer outcome_;
  byte_buffer previous_;
  byte_buffer outcomes_;
  std::string replaced_;
  std::vector<counted_outcome> changes_;
};

} // namespace

std::unique_ptr<stream_operator> make_recomputed_over(operator_context& context,
                                                      const group_layout& layout,
                                                      const over_clause& clause) {
  return make_gathering_operator(context, layout, [&](changed_groups& changed) {
    return std::make_unique<recomputed_over>(context, changed, layout, clause);
  });
}

} // namespace weir

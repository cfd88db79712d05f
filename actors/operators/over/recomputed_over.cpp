// A partition's rows are a tree, in their order. A partition that has changed is scanned, and each
// row's results are compared with those that stand for it downstream. Those lie beside the tree, so
// that a change to a row with many copies need not move them.
//
// If no call reads to the end of the partition, the scan leaves bookmarks, and the next one starts
// from the last of them that is before all changes.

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
        additions_{context.blocks(), "additions", keyed_options_for(context)}, cursor_{rows_},
        bookmarks_{context.blocks(), "bookmarks", keyed_options_for(context)},
        resumes_{changed.revises() && std::ranges::all_of(clause.calls, runs_in_time_order)} {}

  step take(group_list groups) override {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(partitions_, groups, index);
      prefetch_ahead(rows_, groups, index);
      const row_groups::group& group = groups[index];
      const std::optional<std::string_view> stored = partitions_.get(group.key);
      auto [head, earliest] = stored ? partition::read(*stored) : partition{};
      start_.assign(earliest);
      const bool was_changed = head.changed != 0;
      for (const record* row : group.rows) take_row(group.key, *row, head);
      if (!was_changed) changed_.note(group);
      partitions_.put(group.key, partition{head, start_}.write(subkey_));
      if (rows_.overdue()) co_await compact_all(context_, *this);
    }
  }

  step publish(due_list groups) override {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(partitions_, groups, index);
      prefetch_ahead(rows_, groups, index);
      const due_timers::timer& group = groups[index];
      header whole = open_partition(group.key);
      for (cursor_.seek(group.key, start_);
           const std::optional<sorted_entry> entry = cursor_.next();) {
        const auto [head, order, row] = read(*entry);
        for (std::int64_t copy = 0; copy < head.count; ++copy) {
          scan_.append(group.time, order, row);
          if (scan_.slice_is_spent()) co_await compact_all(context_, *this);
        }
      }
      scan_.end();
      for (cursor_.seek(group.key, start_);
           const std::optional<sorted_entry> entry = cursor_.next();) {
        const auto [head, order, row] = read(*entry);
        if (resumes_) leave_bookmark(group.key, order, whole);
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
      while (!changed_.revises() && rows_.erase_some(group.key))
        co_await compact_all(context_, *this);
      close_partition(group.key, whole);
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
           bookmarks_.compact() || scan_.compact() || additions_.compact();
  }

  void save(snapshot& to) override {
    partitions_.save(to);
    rows_.save(to);
    shown_.store().save(to);
    bookmarks_.save(to);
  }

  void restore(const keyed_restore& from) override {
    partitions_.restore(from);
    rows_.restore(from);
    shown_.store().restore(from);
    bookmarks_.restore(from);
  }

  [[nodiscard]] std::size_t state_rows() const override { return rows_.size(); }

private:
  struct header {
    std::int64_t next_id = 0;
    std::uint32_t changed = 0;
    std::uint32_t has_bookmarks = 0;
  };

  /// If it has bookmarks, the rest is the least order that has changed.
  using partition = packed_value<header>;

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

  void take_row(const state_key& key, const record& row, header& whole) {
    subkey_.clear();
    order_.append_key(row.row(), subkey_);
    const std::size_t order_size = subkey_.size();
    if ((std::exchange(whole.changed, 1) == 0 || subkey_.view() < start_) &&
        whole.has_bookmarks != 0)
      start_.assign(subkey_.view());
    subkey_.append(row.row().bytes());
    const std::optional<std::string_view> stored = rows_.get(key, subkey_.view());
    row_header head =
        stored ? load<row_header>(stored->data()) : row_header{0, whole.next_id++, order_size};
    head.count += row.count;
    rows_.put(key, subkey_.view(), bytes_of(std::span<const row_header>{&head, 1}));
  }

  /// Readies the scan, and leaves in `start_` the order from which it needs the rows.
  header open_partition(const state_key& key) {
    const auto [head, earliest] = partition::read(partitions_.get(key).value());
    start_.assign(earliest);
    std::optional<sorted_entry> found;
    if (head.has_bookmarks != 0) {
      std::string_view bound = start_;
      std::int64_t ahead = scan_.lookahead();
      for (std::optional<sorted_entry> row; ahead > 0 && (row = rows_.before(key, bound));) {
        bound = row->subkey;
        ahead -= read(*row).head.count;
      }
      while ((found = bookmarks_.last(key)) && (ahead > 0 || found->subkey > bound))
        bookmarks_.erase(key, std::string{found->subkey});
    }
    start_.assign(found ? found->subkey : "");
    found ? scan_.resume(key, found->value) : scan_.open(key);
    bookmarked_ = scan_.answered();
    previous_order_.clear();
    return {head.next_id, 0, found ? 1U : 0U};
  }

  /// Comes before each row's results. Bookmarks take a small share of the space that the rows do.
  void leave_bookmark(const state_key& key, std::string_view order, header& whole) {
    if (order == previous_order_) return;
    previous_order_.assign(order);
    const auto block_rows = static_cast<std::int64_t>(context_.limits().block_rows);
    const std::int64_t retained = scan_.retained();
    if (scan_.answered() - bookmarked_ <= block_rows / 64 + 2 * retained || retained > block_rows)
      return;
    bookmarked_ = scan_.answered();
    const std::string_view bookmark = scan_.bookmark();
    if (bookmark.size() > 16 * context_.limits().block_bytes) return;
    bookmarks_.put(key, order, bookmark);
    whole.has_bookmarks = 1;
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

  void close_partition(const state_key& key, const header& whole) {
    if (rows_.count(key) > 0) {
      partitions_.put(key, partition{whole}.write(subkey_));
    } else {
      partitions_.erase(key);
    }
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

  /// By the order of the row that comes next.
  sorted_store bookmarks_;
  bool resumes_;
  std::string start_;
  std::string previous_order_;
  std::int64_t bookmarked_ = 0;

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

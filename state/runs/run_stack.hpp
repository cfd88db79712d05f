#pragma once

#include <weir/state/checkpoints/checkpoint.hpp>
#include <weir/state/runs/run_merger.hpp>

#include <optional>
#include <string>
#include <vector>

namespace weir {

/// Runs, oldest first, merged by size: once the runs after one hold three times its bytes, they all
/// become one. So there are O(log n) runs, and an entry is rewritten about once each time the state
/// quadruples. A merge goes slice by slice, and its inputs stay in use until it is complete.
class run_stack {
public:
  run_stack(const run_format& format, equal_entries rule) : format_{format}, rule_{rule} {}

  [[nodiscard]] const run_format& format() const { return format_; }
  [[nodiscard]] const std::vector<sorted_run>& runs() const { return runs_; }

  /// Erased and hidden entries too.
  [[nodiscard]] std::size_t entries() const;

  void push(sorted_run newest);
  void clear();

  /// Takes one entry off a run. A merge under way starts over.
  void pop_front(std::size_t run);

  /// Does a slice of merging, or returns false if none is due. With `all`, a merge of all runs is.
  bool merge_some(bool all = false);
  [[nodiscard]] bool is_merging() const { return merging_.has_value(); }

  /// `live` is the owner's count of its entries, which `load` gives back.
  [[nodiscard]] state_part save(std::string name, std::size_t live) const;

  struct loaded {
    std::vector<sorted_run> runs;
    std::size_t live = 0;
  };

  /// Adopts the runs in the parts of this name.
  [[nodiscard]] loaded load(std::span<const snapshot* const> from, const std::string& name) const;

private:
  /// Of the runs from `first` to before `last`.
  struct merge {
    std::size_t first;
    std::size_t last;
    run_merger input;
    run_writer output;
  };

  [[nodiscard]] std::size_t first_due() const;
  void copy_slice(merge& task) const;

  run_format format_;
  equal_entries rule_;
  std::vector<sorted_run> runs_;
  std::optional<merge> merging_;
};

} // namespace weir

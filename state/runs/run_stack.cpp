#include <weir/state/runs/run_stack.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/row.hpp>

namespace weir {

std::size_t run_stack::entries() const {
  std::size_t count = 0;
  for (const sorted_run& run : runs_) count += run.size();
  return count;
}

void run_stack::push(sorted_run newest) {
  if (!newest.empty()) runs_.push_back(std::move(newest));
}

void run_stack::clear() {
  merging_.reset();
  runs_.clear();
}

void run_stack::pop_front(std::size_t run) {
  merging_.reset();
  runs_[run].pop_front();
  if (runs_[run].empty()) runs_.erase(runs_.begin() + static_cast<std::ptrdiff_t>(run));
}

std::size_t run_stack::first_due() const {
  std::size_t first = runs_.size();
  std::size_t newer_bytes = 0;
  for (std::size_t index = runs_.size(); index-- > 0;) {
    if (newer_bytes >= 3 * runs_[index].byte_size()) first = index;
    newer_bytes += runs_[index].byte_size();
  }
  return first;
}

bool run_stack::merge_some(bool all) {
  const auto run_at = [&](std::size_t index) {
    return runs_.begin() + static_cast<std::ptrdiff_t>(index);
  };
  if (!merging_) {
    const std::size_t first = all ? 0 : first_due();
    if (first + 1 >= runs_.size()) return false;
    merging_.emplace(merge{first, runs_.size(), run_merger{{run_at(first), runs_.end()}, rule_},
                           run_writer{format_}});
  }
  copy_slice(*merging_);
  if (merging_->input.empty()) {
    const auto place = runs_.erase(run_at(merging_->first), run_at(merging_->last));
    if (sorted_run merged = merging_->output.finish(); !merged.empty()) {
      runs_.insert(place, std::move(merged));
    }
    merging_.reset();
  }
  return true;
}

void run_stack::copy_slice(merge& task) const {
  const std::size_t slice = format_.slice_bytes();
  for (std::size_t done = 0; done < slice && !task.input.empty();) {
    // The runs of a nearly sorted queue barely overlap, so most blocks need not be written again.
    const run_block* whole =
        rule_ == equal_entries::keep_all ? task.input.leading_block() : nullptr;
    if (whole != nullptr && whole->byte_size() >= format_.block_bytes / 2) {
      task.output.add(*whole);
      task.input.pop_leading_block();
      continue;
    }
    const run_entry entry = task.input.front();
    // Below the oldest run there is nothing left to hide.
    if (!entry.erased || task.first > 0) task.output.add(entry);
    done += entry.stored_bytes();
    task.input.pop_front();
  }
}

state_part run_stack::save(std::string name, std::size_t live) const {
  state_part part{.name = std::move(name)};
  byte_buffer data;
  row_writer row{data};
  row.integer(static_cast<std::int64_t>(live));
  for (const sorted_run& run : runs_) {
    row.integer(std::ssize(run.blocks())).integer(static_cast<std::int64_t>(run.place()));
    for (const run_block& each : run.blocks()) part.blocks.push_back(each.stored());
  }
  part.data = data.view();
  return part;
}

run_stack::loaded run_stack::load(std::span<const snapshot* const> from,
                                  const std::string& name) const {
  const auto require = [&](bool holds) {
    if (!holds) throw error{errc::damaged_state, "the keyed state '" + name + "' is damaged"};
  };
  loaded all;
  for (const snapshot* instance : from) {
    const state_part* part = instance->find(name);
    if (part == nullptr) continue;
    require(is_valid_row(part->data));
    cell_reader cells{part->data};
    const auto next_count = [&] {
      const cell number = cells.next();
      require(number.kind == cell_kind::integer && number.integer() >= 0);
      return static_cast<std::size_t>(number.integer());
    };
    all.live += next_count();
    std::span<const block> blocks = part->blocks;
    while (!cells.done()) {
      const std::size_t count = next_count();
      require(count > 0 && count <= blocks.size());
      sorted_run& run = all.runs.emplace_back();
      for (const block& each : blocks.first(count))
        run.append(run_block{format_.manager->adopt(each)});
      blocks = blocks.subspan(count);
      const std::size_t place = next_count();
      require(place < run.blocks().front().size());
      run.pop_front(place);
    }
    require(blocks.empty());
  }
  return all;
}

} // namespace weir

#include <weir/runtime/lowering/scans.hpp>

#include <weir/actors/contracts/narrowing.hpp>
#include <weir/actors/expressions/functions.hpp>
#include <weir/runtime/logical/formulas.hpp>

#include <set>

namespace weir {
namespace {

/// Rows that a table replaces, and one that `max_jump` holds back, are stored whole. A view that is
/// added later may need all of them.
bool can_narrow(const logical::source& read) {
  return read.rows.key.empty() && !read.rows.is_log && !read.spec.time.max_jump &&
         dynamic_cast<const narrowable_source*>(read.spec.connector.get()) != nullptr;
}

/// Flags the columns that `reader` needs of its input, and says whether it can do without the rest.
/// One that can fail cannot, since it then shows the whole row.
bool mark_needed(const logical::node& reader, std::vector<bool>& needed) {
  const auto* op = std::get_if<logical::calc>(&reader.op);
  if (op == nullptr) return false;
  for (const expression& each : logical::concatenated(op->kept.conditions, op->made.results)) {
    if (can_fail(each)) return false;
    logical::mark_columns(each, needed);
  }
  return true;
}

struct scan_finder {
  std::set<const logical::node*> seen;
  std::map<const logical::node*, std::vector<bool>> needs;

  /// `reader` is null for a root.
  void visit(const logical::relation& rows, const logical::node* reader) {
    if (const auto* read = rows.as<logical::source>();
        read != nullptr && can_narrow(*read) && rows.port != source_spec::bad_port) {
      std::vector<bool>& needed = needs[rows.from.get()];
      needed.resize(read->rows.columns.size());
      if (rows.port != source_spec::rows_port ||
          (reader != nullptr && !mark_needed(*reader, needed))) {
        needed.assign(needed.size(), true);
      }
    }
    if (!seen.insert(rows.from.get()).second) return;
    for (const logical::relation& input : rows.from->inputs) visit(input, rows.from.get());
  }
};

} // namespace

scanned_columns find_scanned_columns(const logical::job& job) {
  scan_finder finder;
  for (const logical::relation& root : job.roots) finder.visit(root, nullptr);
  scanned_columns found;
  for (const auto& [source, needed] : finder.needs) {
    key_columns kept;
    for (std::size_t index = 0; index < needed.size(); ++index) {
      if (needed[index]) kept.push_back(index);
    }
    if (kept.empty()) kept.push_back(0);
    if (kept.size() < needed.size()) found[source] = std::move(kept);
  }
  return found;
}

} // namespace weir

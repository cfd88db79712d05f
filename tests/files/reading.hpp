#pragma once

#include <weir/runtime/connectors/files/file_source.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/state/files/memory_file_system.hpp>

#include <zlib.h>

#include <algorithm>
#include <map>
#include <set>

namespace weir::test {

using texts = std::vector<std::string>;

/// Drives a file source as the runtime does, and keeps what it read.
class source_driver {
public:
  source_driver(file_system& files, std::string pattern, file_options options = {})
      : pattern_{std::move(pattern)}, options_{std::move(options)} {
    context_.files = &files;
    context_.now = [this] { return now; };
    context_.warn = [this](const std::string& text) { warnings.push_back(text); };
  }

  /// Starts a new process from the last checkpoint. Returns what `verify` says.
  bool start(const texts& names = {}) {
    const file_input input{pattern_, "", options_, *context_.files};
    row_format format;
    for (const std::string& name : input.columns(names)) format.columns.push_back({name});
    connector_ = input.connector(format);
    const bool more = connector_->verify(context_, stored_);
    roll_back();
    return more;
  }

  /// Goes back to the last checkpoint in the same process.
  void roll_back() {
    open_.clear();
    rows.resize(stored_rows_);
    reader_ = connector_->open(context_, stored_);
    ended_ = stored_ended_;
    list();
  }

  void list() {
    std::set<std::string> listed;
    for (const partition& each : reader_->partitions()) {
      listed.insert(each.name);
      if (open_.contains(each.name)) continue;
      const auto stored = std::find_if(stored_.begin(), stored_.end(),
                                       [&](const auto& one) { return one.name == each.name; });
      open_[each.name] = reader_->open(
          each, stored == stored_.end() ? std::nullopt : std::optional{stored->position});
    }
    std::erase_if(open_, [&](const auto& each) {
      return ended_.contains(each.first) && !listed.contains(each.first);
    });
  }

  /// Reads once from each partition, and says whether any may have more.
  bool read(std::size_t most_rows) {
    bool more = false;
    for (auto& [name, reader] : open_) {
      if (ended_.contains(name)) continue;
      read_result result;
      const read_status status = reader->read(result, most_rows);
      WEIR_ASSERT(result.rows.rows() + result.bad.size() <= most_rows);
      const batch good = result.rows.take();
      for (const record& each : good.records) {
        rows.push_back((with_lines ? std::to_string(each.rank) + ':' : "") + to_string(each.row()));
      }
      for (const bad_row& each : result.bad) {
        rows.push_back(std::to_string(each.position) + " is bad: " + each.reason);
      }
      if (status == read_status::ended) ended_.insert(name);
      more |= status == read_status::more;
    }
    return more;
  }

  /// Reads all that there is for now, and returns all rows so far, sorted.
  texts drain() {
    for (int round = 0; round < 2; ++round) {
      list();
      while (read(1000)) {
      }
    }
    texts sorted = rows;
    std::sort(sorted.begin(), sorted.end());
    return sorted;
  }

  void checkpoint() {
    stored_.clear();
    for (auto& [name, reader] : open_) stored_.push_back({name, reader->position()});
    stored_rows_ = rows.size();
    stored_ended_ = ended_;
  }

  void stop() {
    checkpoint();
    open_.clear();
    reader_.reset();
  }

  [[nodiscard]] std::size_t live_partitions() const {
    return static_cast<std::size_t>(
        std::count_if(open_.begin(), open_.end(),
                      [&](const auto& each) { return !ended_.contains(each.first); }));
  }

  connector_context& context() { return context_; }
  [[nodiscard]] const std::vector<partition_position>& stored() const { return stored_; }

  texts rows;
  texts warnings;
  timestamp now;
  bool with_lines = false;

private:
  std::string pattern_;
  file_options options_;
  connector_context context_;
  std::shared_ptr<const source_connector> connector_;
  std::unique_ptr<source_reader> reader_;
  std::map<std::string, std::unique_ptr<partition_reader>> open_;
  std::set<std::string> ended_;
  std::vector<partition_position> stored_;
  std::set<std::string> stored_ended_;
  std::size_t stored_rows_ = 0;
};

inline std::string gzipped(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

/// Whether `action` throws an error of this code that mentions `part`.
template <class Action>
bool fails(errc code, std::string_view part, Action action) {
  try {
    action();
  } catch (const error& failure) {
    if (failure.code() != code) throw;
    return std::string_view{failure.what()}.find(part) != std::string_view::npos;
  }
  return false;
}

} // namespace weir::test

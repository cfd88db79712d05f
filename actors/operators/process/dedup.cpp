// Which of two rows is the duplicate depends on their order, so rows wait until the watermark has
// passed them and are then judged in event-time order. A key is stored exactly while a row at the
// current time would be its duplicate.

#include <weir/actors/operators/process/dedup.hpp>

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/state/keyed/keyed_store.hpp>
#include <weir/state/keyed/time_queue.hpp>

namespace weir {
namespace {

class dedup final : public stream_operator {
public:
  dedup(operator_context& context, key_columns key, duration within, const keyed_options& storage)
      : context_{context}, key_{std::move(key)}, within_{within}, waiting_{context.blocks(),
                                                                           "waiting", storage},
        emitted_{context.blocks(), "emitted", storage}, expiries_{context.blocks(), "expiries",
                                                                  storage} {}

  step restore(restored_state& from) override {
    keyed_restore rules = keyed_restore_for(context_, from);
    emitted_.restore(rules);
    expiries_.restore(rules);
    if (auto& upgrade = from.upgrades[0]) {
      rules.rewrite = [&](std::string_view /*key*/, std::string_view row, byte_buffer& to) {
        upgrade->apply(row_view{row}, row_writer{to});
      };
    }
    waiting_.restore(rules);
    co_await compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const record& each : rows.records) {
      if (has_null(each.hash)) {
        context_.out().add(each);
      } else {
        waiting_.push(each);
      }
    }
    return compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    while (judge_some(inputs[0].watermark)) {
      if (context_.full()) co_await context_.room();
      co_await compact();
    }
    co_await compact();
  }

  void save(snapshot& to) override {
    waiting_.save(to);
    emitted_.save(to);
    expiries_.save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return waiting_.size() + emitted_.size();
  }

  void count(counters& into) const override { into["duplicates"] += duplicates_; }

private:
  step compact() { return compact_all(context_, waiting_, emitted_, expiries_); }

  /// Returns whether more may be due.
  bool judge_some(timestamp watermark) {
    for (std::size_t done = 0; done < context_.limits().batch_rows && !context_.full(); ++done) {
      if (const auto expired = expiries_.pop_before(std::min(watermark, waiting_.next_time()))) {
        emitted_.erase({expired->hash, expired->row().bytes()});
      } else if (const auto row = waiting_.pop_before(watermark)) {
        judge(*row);
      } else {
        return false;
      }
    }
    return true;
  }

  void judge(const record& row) {
    key_bytes_.clear();
    write_key(row.row(), key_, row_writer{key_bytes_});
    const state_key key{row.hash, key_bytes_.view()};
    if (emitted_.get(key)) {
      ++duplicates_;
      return;
    }
    emitted_.put(key, {});
    expiries_.push(shifted(row.time, within_), 0, row.hash, key.bytes());
    context_.out().add(row);
  }

  operator_context& context_;
  key_columns key_;
  duration within_;
  time_queue waiting_;
  keyed_store emitted_;
  time_queue expiries_;
  byte_buffer key_bytes_;
  std::uint64_t duplicates_ = 0;
};

} // namespace

stream_id add_dedup(plan& job, const std::string& name, stream_id from,
                    const dedup_options& options) {
  const key_columns key = job.columns_of(from, options.on, name);
  stream_info result = job.stream(from);
  result.name = name;
  const auto make = [key, options](operator_context& context) {
    keyed_options storage = keyed_options_for(context);
    storage.filter_bits = options.filter_bits;
    return std::make_unique<dedup>(context, key, options.within, storage);
  };
  return job.add({.name = name,
                  .type = "dedup",
                  .settings = {{"key", describe_key(result.columns, key)},
                               {"within", format_duration(options.within)}},
                  .inputs = {{.from = from, .route = routing::by_key, .key = key}},
                  .outputs = {result},
                  .spec = operator_spec{.make = make, .stateful = true, .align = options.align}});
}

} // namespace weir

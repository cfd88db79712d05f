#include <weir/runtime/connectors/kafka/kafka_sink.hpp>

#include <weir/runtime/connectors/kafka/record_stamp.hpp>
#include <weir/runtime/connectors/kafka/topic_committer.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// Judges rows before their checkpoint, by the rules that this process has heard.
class topic_row_check {
public:
  topic_row_check(std::shared_ptr<const topic_destination> to, const connector_context& context)
      : to_{std::move(to)}, now_{context.now}, encoder_{to_->encoding(to_->layout)} {}

  void judge(std::span<const record> rows, std::vector<rejection>& into) {
    if (now_() < resting_until_) return;
    const record_limits limits{to_->topic->options(), to_->rules()};
    for (std::size_t place = 0; place < rows.size(); ++place) {
      const record& each = rows[place];
      const row_view row = written_part(each.row());
      if (!limits.needs_key && encoder_->surely_fits(row, room_in(limits))) continue;
      try {
        kafka_record unused;
        const bool deletes = to_->layout.changes && each.count < 0;
        limits.encode(*encoder_, row, deletes || encoder_->surely_fits(row, room_in(limits)),
                      unused);
      } catch (const error& cause) {
        if (cause.code() == errc::unavailable) {
          resting_until_ = shifted(now_(), std::chrono::minutes{1});
          return;
        }
        if (cause.code() != errc::bad_input) throw;
        into.push_back({place, cause.what()});
      }
    }
  }

private:
  /// A key is at most as long as its value.
  static std::size_t room_in(const record_limits& limits) {
    return (std::max(limits.most_bytes, record_overhead) - record_overhead) / 2;
  }

  row_view written_part(row_view row) {
    const change_layout& layout = to_->layout;
    if (!layout.changes || (!layout.changes->op && !layout.changes->deleted)) return row;
    picked_.clear();
    cell_reader cells = row.cells();
    for (std::size_t next = 0; const std::size_t index : layout.picks) {
      cells.skip(index - std::exchange(next, index + 1));
      row_writer{picked_}.add(cells.next());
    }
    return row_view{picked_.view()};
  }

  std::shared_ptr<const topic_destination> to_;
  std::function<timestamp()> now_;
  std::unique_ptr<kafka_encoder> encoder_;
  byte_buffer picked_;

  /// What the encoder needs is down, and rows must not wait for it here.
  timestamp resting_until_ = start_of_time;
};

class topic_sink final : public keyed_sink {
public:
  explicit topic_sink(std::shared_ptr<topic_destination> to) : to_{std::move(to)} {}

  [[nodiscard]] bool local() const override { return false; }
  [[nodiscard]] bool fences() const override { return true; }

  [[nodiscard]] const std::vector<std::string>& key() const override { return options().key; }

  [[nodiscard]] std::vector<std::size_t> replaces_by() const override {
    return to_->layout.changes ? to_->layout.key_in_stream() : key_columns{};
  }

  [[nodiscard]] std::shared_ptr<const sink_connector>
  fitted_to(const change_layout& layout) const override {
    return std::make_shared<topic_sink>(
        std::make_shared<topic_destination>(to_->topic, layout, to_->encoding));
  }

  void verify(const connector_context& context, const sink_transaction& restored) const override {
    if (!restored.published && !restored.prepared.empty())
      throw rows_for_another_destination(context.name);
    try {
      const auto consumer = to_->topic->consumer({});
      to_->learn(consumer->rules());
      if (to_->rules().compacts() && key().empty()) {
        throw error{errc::invalid_job,
                    fmt::format("sink '{}': topic '{}' is compacted, and takes only records with a "
                                "key; give the sink a `key`",
                                context.name, options().topic)};
      }
      if (context.job_id.empty() && !context.fresh)
        sink_stamps{context}.refuse_earlier_records(*to_->topic, *consumer);
      to_->encoding(to_->layout)->verify();
    } catch (const missing_topic& cause) {
      if (options().properties.contains("allow.auto.create.topics")) return;
      throw error{errc::invalid_job, fmt::format("sink '{}': {}", context.name, cause.what())};
    } catch (const error& cause) {
      // The committer looks again once the broker answers.
      if (cause.code() != errc::unavailable) throw;
      context.warn(fmt::format("'{}' could not be checked: {}", context.name, cause.what()));
    }
  }

  void discard(const connector_context& context) const override {
    if (context.job_id.empty()) return;
    context.warn(fmt::format("'{}': what earlier runs wrote stays in topic '{}'", context.name,
                             options().topic));
  }

  [[nodiscard]] row_check open_check(const connector_context& context) const override {
    return [check = std::make_shared<topic_row_check>(to_, context)](std::span<const record> rows,
                                                                     std::vector<rejection>& into) {
      check->judge(rows, into);
    };
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return make_topic_committer(to_, context);
  }

private:
  [[nodiscard]] const kafka_options& options() const { return to_->topic->options(); }

  std::shared_ptr<topic_destination> to_;
};

} // namespace

std::shared_ptr<const sink_connector> make_kafka_sink(std::shared_ptr<const kafka_topic> topic,
                                                      kafka_encoding encoding) {
  return std::make_shared<topic_sink>(
      std::make_shared<topic_destination>(std::move(topic), change_layout{}, std::move(encoding)));
}

} // namespace weir

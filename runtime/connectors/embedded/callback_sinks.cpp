#include <weir/runtime/connectors/embedded/callback_sinks.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <mutex>

namespace weir::detail {
namespace {

/// One function for all attempts, which may overlap while one is being given up.
template <class... Arguments>
std::function<void(Arguments...)> one_at_a_time(std::function<void(Arguments...)> function) {
  struct guarded {
    std::mutex mutex;
    std::function<void(Arguments...)> function;
  };
  auto shared = std::make_shared<guarded>();
  shared->function = std::move(function);
  return [shared](Arguments... arguments) {
    const std::scoped_lock lock{shared->mutex};
    shared->function(arguments...);
  };
}

using rows_callback = std::function<void(std::span<const record>)>;
using transaction_callback = std::function<void(const sink_transaction&)>;

class callback_writer : public sink_writer {
public:
  explicit callback_writer(rows_callback deliver) : deliver_{std::move(deliver)} {}

  void write(std::span<const record> rows) override { deliver_(rows); }
  std::string prepare(std::uint64_t /*checkpoint*/, bool /*last*/) override { return {}; }

private:
  rows_callback deliver_;
};

class callback_committer : public sink_committer {
public:
  explicit callback_committer(transaction_callback deliver) : deliver_{std::move(deliver)} {}

  void commit(const sink_transaction& transaction) override {
    if (deliver_ && transaction.rows > 0) deliver_(transaction);
  }

private:
  transaction_callback deliver_;
};

class immediate_sink : public sink_connector {
public:
  explicit immediate_sink(rows_callback deliver) : deliver_{std::move(deliver)} {}

  [[nodiscard]] std::size_t max_instances() const override { return 1; }

  [[nodiscard]] std::unique_ptr<sink_writer>
  open_writer(const connector_context& /*context*/) const override {
    return std::make_unique<callback_writer>(deliver_);
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& /*context*/) const override {
    return std::make_unique<callback_committer>(nullptr);
  }

private:
  rows_callback deliver_;
};

class committed_sink : public sink_connector {
public:
  using opener = std::function<transaction_callback(const connector_context&)>;

  explicit committed_sink(opener open) : open_{std::move(open)} {}

  [[nodiscard]] bool has_writers() const override { return false; }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return std::make_unique<callback_committer>(open_(context));
  }

private:
  opener open_;
};

using numbered_callback = std::function<void(row_view, std::uint64_t)>;

/// One attempt's way through the committed rows. A commit that is repeated goes on where it was.
class row_walk {
public:
  explicit row_walk(numbered_callback deliver) : deliver_{std::move(deliver)} {}

  void operator()(const sink_transaction& transaction) {
    std::uint64_t number = transaction.first_row;
    std::uint64_t place = 0;
    transaction.for_each_batch([&](std::span<const record> rows) {
      for (const record& each : rows) {
        while (std::ranges::binary_search(transaction.skipped, number)) ++number;
        try {
          if (number >= next_) deliver_(each.row(), number);
        } catch (const error& failure) {
          if (failure.code() != errc::bad_input) throw;
          throw rows_rejected{{{place, failure.what()}}};
        }
        next_ = std::max(next_, ++number);
        ++place;
      }
    });
  }

private:
  numbered_callback deliver_;
  std::uint64_t next_ = 0;
};

class side_effects {
public:
  using effect = std::function<void(row_view, const std::string&)>;

  side_effects(effect perform, std::optional<std::size_t> attempts, std::string key_prefix)
      : perform_{std::move(perform)}, attempts_{attempts}, key_prefix_{std::move(key_prefix)} {}

  void operator()(row_view row, std::uint64_t number) {
    if (std::exchange(number_, number) != number) failures_ = 0;
    key_.assign(key_prefix_).append(std::to_string(number));
    try {
      perform_(row, key_);
    } catch (const error& failure) {
      if (failure.code() != errc::unavailable) throw;
      retry_after(failure);
    } catch (const std::exception& failure) {
      retry_after(failure);
    }
  }

private:
  [[noreturn]] void retry_after(const std::exception& failure) {
    ++failures_;
    if (attempts_ && failures_ >= *attempts_) {
      throw error{errc::operator_failed, "side effect " + key_ + " failed " +
                                             std::to_string(failures_) +
                                             " times, last with: " + failure.what()};
    }
    throw error{errc::unavailable, "side effect " + key_ + " failed: " + failure.what()};
  }

  effect perform_;
  std::optional<std::size_t> attempts_;
  std::string key_prefix_;
  std::string key_;
  std::uint64_t number_ = 0;
  std::size_t failures_ = 0;
};

} // namespace

bool is_immediate(const sink_connector& sink) {
  return dynamic_cast<const immediate_sink*>(&sink) != nullptr;
}

std::shared_ptr<const sink_connector> make_immediate_sink(row_callback deliver) {
  rows_callback deliver_all = [deliver = std::move(deliver)](std::span<const record> rows) {
    std::vector<rejection> rejected;
    for (std::size_t place = 0; place < rows.size(); ++place) {
      try {
        deliver(rows[place].row());
      } catch (const error& failure) {
        if (failure.code() != errc::bad_input) throw;
        rejected.push_back({place, failure.what()});
      }
    }
    if (!rejected.empty()) throw rows_rejected{std::move(rejected)};
  };
  return std::make_shared<immediate_sink>(one_at_a_time(std::move(deliver_all)));
}

std::shared_ptr<const sink_connector> make_numbered_sink(numbered_callback deliver) {
  return std::make_shared<committed_sink>(
      [shared = one_at_a_time(std::move(deliver))](const connector_context&) {
        return row_walk{shared};
      });
}

std::shared_ptr<const sink_connector> make_transaction_sink(transaction_callback deliver) {
  return std::make_shared<committed_sink>(
      [shared = one_at_a_time(std::move(deliver))](const connector_context&) { return shared; });
}

std::shared_ptr<const sink_connector> make_side_effect_sink(side_effects::effect perform,
                                                            std::optional<std::size_t> attempts) {
  return std::make_shared<committed_sink>(
      [shared = one_at_a_time(std::move(perform)), attempts](const connector_context& context) {
        return row_walk{side_effects{shared, attempts, context.job_id + ":" + context.name + ":"}};
      });
}

} // namespace weir::detail

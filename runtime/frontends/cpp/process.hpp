#pragma once

#include <weir/runtime/frontends/cpp/keyed_state.hpp>
#include <weir/runtime/frontends/cpp/keyed_stream.hpp>

namespace weir {

/// What a user's operator is given with each record and timer.
template <class Key, class... Outputs>
class process_context : public key_context {
public:
  using key_context::key_context;

  [[nodiscard]] Key key() const { return detail::decoded<Key>(scope().key); }

  /// Emits on the output with that number.
  template <std::size_t Output>
  void emit(const std::tuple_element_t<Output, std::tuple<Outputs...>>& value) {
    append_record(*scope().outputs[Output], value, time());
  }

  /// Emits on the first output.
  void emit(const std::tuple_element_t<0, std::tuple<Outputs...>>& value) { emit<0>(value); }
};

namespace detail {

struct process_declaration {
  std::string name;
  std::vector<keyed_handle> inputs;
  std::vector<schema> outputs;
  process_options options;
  std::function<std::unique_ptr<process_logic>()> make;
};

/// One handle for each output.
std::vector<stream_handle> declare_process(const process_declaration& process);

stream_handle declare_dedup(const keyed_handle& from, std::string name, duration within);

/// `Right` is void if there is one input.
template <class Logic, class Context, class Left, class Right>
class typed_process final : public process_logic {
public:
  explicit typed_process(Logic logic) : logic_{std::move(logic)} {}

  void on_record(std::size_t input, row_view row, process_scope& scope) override {
    Context context{scope};
    if constexpr (!std::is_void_v<Right>) {
      constexpr bool fits = requires(const Left& left, const Right& right) {
        logic_.on_left(left, context);
        logic_.on_right(right, context);
      };
      static_assert(fits, "weir: process needs on_left and on_right, each taking a record of its "
                          "stream and the context");
      if constexpr (fits) {
        if (input == 0) logic_.on_left(left_(row), context);
        if (input == 1) logic_.on_right(right_(row), context);
      }
    } else if constexpr (requires(const Left& value) { logic_.on_record(value, context); }) {
      logic_.on_record(left_(row), context);
    } else {
      constexpr bool fits = std::is_invocable_v<Logic&, const Left&, Context&>;
      static_assert(fits, "weir: process needs a function, or an on_record, that takes the "
                          "stream's record type and the context");
      if constexpr (fits) logic_(left_(row), context);
    }
  }

  void on_timer(const timer& fired, process_scope& scope) override {
    call_on_timer(logic_, fired, Context{scope});
  }

private:
  Logic logic_;
  record_reader<Left> left_;
  record_reader<std::conditional_t<std::is_void_v<Right>, bool, Right>> right_;
};

template <class Key, class Left, class Right, class... Outputs, class Logic>
auto typed_process_streams(std::string name, std::vector<keyed_handle> inputs, Logic logic,
                           process_options options) {
  static_assert(sizeof...(Outputs) > 0,
                "weir: name the record types that it emits, as in process<alert>");
  if constexpr (sizeof...(Outputs) > 0 && (require_storable<Outputs>() && ...)) {
    using typed = typed_process<Logic, process_context<Key, Outputs...>, Left, Right>;
    const std::vector<stream_handle> handles = declare_process(
        {std::move(name), std::move(inputs), {columns_of<Outputs>()...}, options, [logic] {
           return std::make_unique<typed>(logic);
         }});
    auto next = handles.begin();
    return one_or_tuple<stream<Outputs>...>{stream<Outputs>{*next++}...};
  }
}

} // namespace detail

template <class T, class Key>
template <class... Outputs, class Logic>
auto keyed_stream<T, Key>::process(std::string name, Logic logic, process_options options) const {
  return detail::typed_process_streams<Key, T, void, Outputs...>(std::move(name), {handle_},
                                                                 std::move(logic), options);
}

template <class T, class Key>
template <class... Outputs, class Right, class RightKey, class Logic>
auto keyed_stream<T, Key>::process_with(std::string name,
                                        const keyed_stream<Right, RightKey>& right, Logic logic,
                                        process_options options) const {
  detail::require_same_keys<Key, RightKey>();
  return detail::typed_process_streams<Key, T, Right, Outputs...>(
      std::move(name), {handle_, right.handle()}, std::move(logic), options);
}

template <class T, class Key>
stream<T> keyed_stream<T, Key>::dedup(std::string name, duration within) const {
  return stream<T>{detail::declare_dedup(handle_, std::move(name), within)};
}

} // namespace weir

#pragma once

// Turns users' spouts and bolts into ones over rows.

#include <weir/runtime/frontends/topology/contexts.hpp>

namespace weir::detail {

/// Reads typed tuples and dynamic rows alike.
template <class T>
class tuple_reader {
public:
  const T& operator()(row_view tuple, const schema& /*columns*/) { return read_(tuple); }

private:
  record_reader<T> read_;
};

template <>
class tuple_reader<dynamic_row> {
public:
  dynamic_row operator()(row_view tuple, const schema& columns) const { return {tuple, columns}; }
};

template <class Spout, class T>
class typed_spout final : public spout_logic {
  static_assert(
      requires(Spout spout, spout_context<T> context) { spout.next(context); },
      "weir: spout<T> needs an object with next(spout_context<T>&)");

public:
  static constexpr bool endless =
      std::is_void_v<decltype(std::declval<Spout&>().next(std::declval<spout_context<T>&>()))>;
  static constexpr bool saves = requires(Spout spout) { spout.save(); };

  explicit typed_spout(Spout spout) : spout_{std::move(spout)} {}

  bool next(spout_scope& scope) override {
    spout_context<T> context{scope};
    if constexpr (endless) {
      spout_.next(context);
      return true;
    } else {
      return spout_.next(context);
    }
  }

  void ack([[maybe_unused]] std::uint64_t id) override {
    if constexpr (requires { spout_.ack(id); }) spout_.ack(id);
  }

  void fail([[maybe_unused]] const tuple_failure& failure) override {
    if constexpr (requires { spout_.fail(failure); }) {
      spout_.fail(failure);
    } else {
      static_assert(
          !requires { &Spout::fail; }, "weir: fail must take a const tuple_failure&");
    }
  }

  void save([[maybe_unused]] byte_buffer& to) override {
    if constexpr (saves) write_record(spout_.save(), to);
  }

  void restore([[maybe_unused]] row_view saved) override {
    if constexpr (saves) spout_.restore(position_in(saved));
  }

  void committed([[maybe_unused]] row_view saved) override {
    if constexpr (requires { spout_.committed(spout_.save()); })
      spout_.committed(position_in(saved));
  }

private:
  auto position_in(row_view saved) {
    return decoded<std::remove_cvref_t<decltype(spout_.save())>>(saved);
  }

  Spout spout_;
};

template <class Bolt, class T, class... Inputs>
class typed_bolt final : public bolt_logic {
public:
  static constexpr bool ticks = requires(Bolt bolt, bolt_context<T> context) {
    bolt.tick(context);
  };

  explicit typed_bolt(Bolt bolt) : bolt_{std::move(bolt)} {}

  void execute(row_view tuple, const schema& columns, bolt_scope& scope) override {
    bolt_context<T> context{scope};
    boost::mp11::mp_with_index<sizeof...(Inputs)>(scope.input(), [&](auto input) {
      this->deliver(std::get<decltype(input)::value>(readers_)(tuple, columns), context);
    });
  }

  void tick(bolt_scope& scope) override {
    [[maybe_unused]] bolt_context<T> context{scope};
    if constexpr (ticks) bolt_.tick(context);
  }

  void on_timer(const timer& fired, bolt_scope& scope) override {
    call_on_timer(bolt_, fired, bolt_context<T>{scope});
  }

private:
  template <class Tuple>
  void deliver(const Tuple& tuple, bolt_context<T>& context) {
    if constexpr (requires { bolt_.execute(tuple, context); }) {
      bolt_.execute(tuple, context);
    } else {
      constexpr bool fits = std::is_invocable_v<Bolt&, const Tuple&, bolt_context<T>&>;
      static_assert(fits, "weir: bolt<T> needs a function, or an execute, that takes the tuples of "
                          "each stream that it reads and a bolt_context<T>&");
      if constexpr (fits) bolt_(tuple, context);
    }
  }

  Bolt bolt_;
  std::tuple<tuple_reader<Inputs>...> readers_;
};

/// `choose(tuple, instances)` returns one instance, or a container of them.
template <class T, class Choose>
grouping custom_grouping(Choose choose, schema columns) {
  return {.kind = grouping_kind::custom,
          .choose = [choose = std::move(choose), columns = std::move(columns),
                     read = tuple_reader<T>{}](row_view tuple, std::size_t instances,
                                               std::vector<std::size_t>& chosen) mutable {
            const auto picked = choose(read(tuple, columns), instances);
            if constexpr (std::is_integral_v<decltype(picked)>) {
              chosen.push_back(static_cast<std::size_t>(picked));
            } else {
              chosen.insert(chosen.end(), picked.begin(), picked.end());
            }
          }};
}

} // namespace weir::detail

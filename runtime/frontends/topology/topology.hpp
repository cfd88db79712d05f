#pragma once

#include <weir/runtime/frontends/cpp/graph.hpp>
#include <weir/runtime/frontends/topology/tuple_stream.hpp>

namespace weir {

/// A graph that also has spouts and bolts, as in Storm. `docs/topologies.md` has the rules.
/// Each instance of a spout or bolt is a copy of the object that was given, made anew after every
/// rollback.
class topology : public graph {
public:
  topology(std::string name, guarantee promised, const acking_options& acking = {});

  /// `Spout` has `next(spout_context<T>&)`, which must not wait. If that returns a `bool`, false
  /// ends the spout. It may also have:
  ///
  ///   void ack(std::uint64_t id);            // the tuple has been fully processed
  ///   void fail(const tuple_failure&);       // a try has failed; weir replays it by itself
  ///   Position save() const;                 // any record type
  ///   void restore(const Position&);
  ///   void committed(const Position&);       // a checkpoint with this position is durable
  template <class T = no_tuple, class Spout>
  component<T> spout(const std::string& name, Spout logic) {
    using typed = detail::typed_spout<Spout, T>;
    return component<T>{add_spout(
        name, output_of<T>(),
        {[logic] { return std::make_unique<typed>(logic); }, typed::endless, typed::saves})};
  }

  /// `Bolt` is a function of a tuple and a `bolt_context<T>&`, or has an `execute` of these for
  /// each type that it reads. It may also have:
  ///
  ///   void tick(bolt_context<T>&);           // see `tick_every`; also once when its input ends
  ///   void on_timer(const timer&, bolt_context<T>&);
  template <class T = no_tuple, class Bolt, class... Inputs>
  component<T> bolt(const std::string& name, Bolt logic, const subscription<Inputs>&... inputs) {
    static_assert(sizeof...(Inputs) > 0, "weir: a bolt must read a stream, as in words.shuffle()");
    using typed = detail::typed_bolt<Bolt, T, Inputs...>;
    return component<T>{add_bolt(name, output_of<T>(),
                                 {[logic] { return std::make_unique<typed>(logic); }, typed::ticks},
                                 {inputs...})};
  }

  /// Lets bolts read a source, a join or any other stream of this graph. Needs `exactly_once`.
  template <class T>
  tuple_stream<T> tuples(const std::string& name, const stream<T>& from) {
    return tuple_stream<T>{add_feed(name, output_of<T>(), from.handle())};
  }

private:
  struct default_output {
    const std::type_info* type;
    schema columns;
  };

  template <class T>
  static default_output output_of() {
    if constexpr (!std::is_same_v<T, no_tuple>) {
      if constexpr (detail::require_storable<T>()) return {&typeid(T), columns_of<T>()};
    }
    return {&typeid(T), {}};
  }

  detail::tuple_stream_handle add_spout(std::string name, default_output output,
                                        detail::spout_definition logic);
  detail::tuple_stream_handle add_bolt(std::string name, default_output output,
                                       detail::bolt_definition logic,
                                       const std::vector<detail::subscription_handle>& inputs);
  detail::tuple_stream_handle add_feed(std::string name, default_output output,
                                       const detail::stream_handle& from);
  detail::tuple_stream_handle add(std::string name, default_output output,
                                  const std::vector<detail::stream_handle>& feeds);

  std::shared_ptr<topology_definition> definition_;
};

} // namespace weir

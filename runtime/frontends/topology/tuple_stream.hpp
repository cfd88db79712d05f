#pragma once

#include <weir/runtime/frontends/cpp/stream.hpp>
#include <weir/runtime/frontends/topology/typed_components.hpp>

namespace weir {

struct topology_definition;

namespace detail {

/// One stream of one spout or bolt. Like those of `stream_handle`, these calls only declare.
struct tuple_stream_handle {
  std::shared_ptr<graph_declarations> graph;
  std::shared_ptr<topology_definition> topology;
  std::size_t declaration = 0;
  std::size_t component = 0;
  std::size_t stream = 0;

  [[nodiscard]] const schema& columns() const;
  [[nodiscard]] stream_handle records() const;
  [[nodiscard]] stream_handle dead_letters(schema columns, bool as_text) const;

  /// Another stream of the same component.
  [[nodiscard]] tuple_stream_handle sibling(const std::string& name, const std::type_info& type,
                                            schema columns) const;

  void set_parallelism(std::size_t instances) const;
  void set_label(std::string label) const;
  void set_tick(duration every) const;
};

struct subscription_handle {
  tuple_stream_handle from;
  grouping how;
};

} // namespace detail

/// A stream of tuples with a grouping, for a bolt to read.
template <class T>
struct subscription : detail::subscription_handle {};

/// What a spout or bolt emits on one stream. Any number of bolts may read it.
template <class T>
class tuple_stream {
public:
  explicit tuple_stream(detail::tuple_stream_handle handle) : handle_{std::move(handle)} {}

  /// Each sender gives its tuples to the instances in turn.
  [[nodiscard]] subscription<T> shuffle() const { return by({kind::shuffle}); }

  /// The same among the instances in the sender's process, if it has any.
  [[nodiscard]] subscription<T> local_or_shuffle() const { return by({kind::local_or_shuffle}); }

  /// Tuples with equal values in these members go to one instance, and have them as their key.
  template <class... Members>
  requires(std::is_member_object_pointer_v<Members>&&...)
      [[nodiscard]] subscription<T> fields(Members... members) const {
    return fields(detail::column_names<T>(members...));
  }

  /// The same by the fields' names.
  [[nodiscard]] subscription<T> fields(std::vector<std::string> names) const {
    return by({kind::fields, std::move(names)});
  }

  /// Every instance gets every tuple.
  [[nodiscard]] subscription<T> all() const { return by({kind::all}); }

  /// The first instance gets every tuple, and they all have one key.
  [[nodiscard]] subscription<T> global() const { return by({kind::global}); }

  /// The sender names the instance, with `{.to = instance}`.
  [[nodiscard]] subscription<T> direct() const { return by({kind::direct}); }

  /// `choose(const T&, std::size_t instances)` returns an instance, or a vector of them.
  template <class Choose>
  [[nodiscard]] subscription<T> custom(Choose choose) const {
    return by(detail::custom_grouping<T>(std::move(choose), handle_.columns()));
  }

  /// The same tuples, for a bolt that reads fields by name.
  [[nodiscard]] tuple_stream<dynamic_row> dynamic() const {
    return tuple_stream<dynamic_row>{handle_};
  }

  /// The tuples as records, for sinks, windows and joins. Ackers do not follow them there.
  [[nodiscard]] stream<T> records() const {
    static_assert(storable<T>, "weir: only a stream with a tuple type can become records");
    return stream<T>{handle_.records()};
  }

  /// Of a spout: the tuples that have failed `acking_options::tries` times.
  [[nodiscard]] auto dead_letters() const {
    using letter = dead_letter<std::conditional_t<storable<T>, T, std::string>>;
    return stream<letter>{handle_.dead_letters(columns_of<letter>(), !storable<T>)};
  }

protected:
  [[nodiscard]] const detail::tuple_stream_handle& handle() const { return handle_; }

private:
  using kind = detail::grouping_kind;

  [[nodiscard]] subscription<T> by(detail::grouping how) const {
    return {{handle_, std::move(how)}};
  }

  detail::tuple_stream_handle handle_;
};

/// A spout or bolt, and at the same time its default stream.
template <class T>
class component : public tuple_stream<T> {
public:
  using tuple_stream<T>::tuple_stream;

  template <class Tuple>
  [[nodiscard]] tuple_stream<Tuple> output(const named_stream<Tuple>& which) const {
    return tuple_stream<Tuple>{
        this->handle().sibling(which.name, typeid(Tuple), columns_of<Tuple>())};
  }

  [[nodiscard]] tuple_stream<dynamic_row> output(const dynamic_stream& which) const {
    schema columns;
    for (const std::string& field : which.fields) columns.push_back({field});
    return tuple_stream<dynamic_row>{
        this->handle().sibling(which.name, typeid(dynamic_row), std::move(columns))};
  }

  /// By default a spout has one instance, and a bolt as many as the job's parallelism.
  component parallelism(std::size_t instances) const {
    this->handle().set_parallelism(instances);
    return *this;
  }

  /// In a cluster, runs only on nodes with this label.
  component label(std::string name) const {
    this->handle().set_label(std::move(name));
    return *this;
  }

  /// Has each instance of a bolt `tick` this often, by the wall clock.
  component tick_every(duration interval) const {
    this->handle().set_tick(interval);
    return *this;
  }
};

} // namespace weir

// Comparisons, and the special forms that compute all their arguments.

#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/rows/order.hpp>

#include <algorithm>

namespace weir::library {
namespace {

/// The outcomes that make a comparison true, as bits.
enum outcomes : unsigned { if_less = 1, if_equal = 2, if_greater = 4 };

unsigned outcomes_of(text sign) {
  return (sign.find('<') != text::npos ? if_less : 0U) | (sign.ends_with('=') ? if_equal : 0U) |
         (sign.find('>') != text::npos ? if_greater : 0U);
}

bool is_among(std::weak_ordering order, unsigned wanted) {
  return (wanted >> ((std::is_gteq(order) ? 1 : 0) + (std::is_gt(order) ? 1 : 0)) & 1U) != 0;
}

template <datum_order Order, unsigned Wanted>
kernel ordering_by() {
  return total([](present one, present other) { return is_among(Order(one, other), Wanted); });
}

template <unsigned Wanted>
kernel ordering(const data_type& type) {
  const datum_order order = order_of(type);
  if (order == order_words) return ordering_by<order_words, Wanted>();
  if (order == order_reals) return ordering_by<order_reals, Wanted>();
  if (order == order_numerics) return ordering_by<order_numerics, Wanted>();
  if (order != order_bytes)
    return total([](cell one, cell other) { return is_among(compare(one, other), Wanted); });
  if constexpr (Wanted == if_equal || Wanted == (if_less | if_greater)) {
    return total(
        [](text one, text other) { return equal_short(one, other) == (Wanted == if_equal); });
  } else {
    return ordering_by<order_bytes, Wanted>();
  }
}

/// The order of the first argument's type.
struct first_order {
  explicit first_order(const frame& call) : order{order_of(call.type_at(0))} {}

  [[nodiscard]] bool same(datum one, datum other) const {
    if (one.is_null() || other.is_null()) return one.is_null() == other.is_null();
    return order == order_bytes ? equal_short(one.bytes(), other.bytes())
                                : std::is_eq(order(one, other));
  }

  datum_order order;
};

/// The list of an `IN`, with its constants sorted.
class member_list : first_order {
public:
  explicit member_list(const frame& call) : first_order{call} {
    for (std::size_t index = 1; index < call.arguments.size(); ++index) {
      const operand item = call.arguments[index].values;
      if (item.is_constant() && !item[0].is_null()) {
        constants_.push_back(item[0]);
      } else {
        others_.push_back(item);
      }
    }
    std::sort(constants_.begin(), constants_.end(), precedes{order});
  }

  [[nodiscard]] datum holds(datum value, std::uint32_t row) const {
    constexpr std::size_t longest_scan = 8;
    const bool is_constant =
        constants_.size() > longest_scan
            ? std::binary_search(constants_.begin(), constants_.end(), value, precedes{order})
            : std::any_of(constants_.begin(), constants_.end(),
                          [&](datum item) { return same(item, value); });
    datum answer = datum::of(is_constant);
    for (const operand item : others_) {
      if (answer.is_true() || same(item[row], value)) return datum::of(true);
      if (item[row].is_null()) answer = {};
    }
    return answer;
  }

private:
  struct precedes {
    datum_order order;
    bool operator()(datum one, datum other) const { return std::is_lt(order(one, other)); }
  };

  std::vector<datum> constants_;
  std::vector<operand> others_;
};

template <unsigned Better>
datum extreme(frame& call) {
  const datum_order order = call.state<first_order>().order;
  datum best;
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    const datum next = call.at(index);
    if (best.is_null() || (!next.is_null() && is_among(order(next, best), Better))) best = next;
  }
  return best;
}

template <bool All>
kernel quantifying() {
  return total([](frame& call, datum value, row_view items, text sign) {
    const datum_order order = call.state<first_order>().order;
    const data_type type = call.type_at(1).element();
    const unsigned wanted = outcomes_of(sign);
    return quantify<All>(value, items, [&](cell item) {
      return is_among(order(value, read_datum(item, type)), wanted);
    });
  });
}

kernel lenient(kernel body) {
  body.strict = false;
  return body;
}

} // namespace

kernel comparison_kernel(text sign, const data_type& type) {
  switch (outcomes_of(sign)) {
  case if_less: return ordering<if_less>(type);
  case if_less | if_equal: return ordering<if_less | if_equal>(type);
  case if_equal: return ordering<if_equal>(type);
  case if_greater | if_equal: return ordering<if_greater | if_equal>(type);
  case if_greater: return ordering<if_greater>(type);
  default: return ordering<if_less | if_greater>(type);
  }
}

kernel quantified_kernel(bool all) { return all ? quantifying<true>() : quantifying<false>(); }

std::optional<kernel> special_kernel(text name) {
  static const std::map<text, kernel> forms{
      {"and", {}},
      {"or", {}},
      {"case", {}},
      {"coalesce", {}},
      {"not", total([](bool value) { return !value; })},
      {"is_null", total([](datum value) { return value.is_null(); })},
      {"is_true", total([](datum value) { return value.is_true(); })},
      {"is_false", total([](datum value) { return !value.is_null() && value.word == 0; })},
      {"is_distinct", total([](frame& call, datum one, datum other) {
         return !call.state<first_order>().same(one, other);
       })},
      {"nullif", total([](frame& call, datum one, datum other) {
         return call.state<first_order>().same(one, other) ? datum{} : one;
       })},
      {"greatest", total([](frame& call) { return present{extreme<if_greater>(call)}; })},
      {"least", total([](frame& call) { return present{extreme<if_less>(call)}; })},
      {"in", lenient(total([](frame& call, present value) {
         return present{call.state<member_list>().holds(value, call.row)};
       }))},
      {"array", total([](frame& call) {
         byte_buffer& items = call.start();
         for (std::size_t index = 0; index < call.arguments.size(); ++index)
           write_datum(call.at(index), call.type_at(index), items);
         return call.keep();
       })},
      {"single_value", partial([](datum count, datum value) {
         if (!count.is_null() && count.word > 1)
           fail_row("more than one row returned by a subquery used as an expression");
         return present{value};
       })},
      {"sort_key", total([](frame& call) {
         append_sort_key(call.cell_at(0), call.start());
         return call.keep();
       })},
  };
  const auto found = forms.find(name);
  return found == forms.end() ? std::nullopt : std::optional{found->second};
}

} // namespace weir::library

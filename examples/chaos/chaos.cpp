// Two bugs that ordinary tests miss, because they show only after a crash, and the simulator
// naming the cause of each. The full reports go to standard error.

#include <weir/testing.hpp>

#include <iostream>

using namespace std::chrono_literals;
namespace testing = weir::testing;

struct order {
  std::int64_t id = 0;
  std::int64_t cents = 0;
  weir::timestamp at;
};
BOOST_DESCRIBE_STRUCT(order, (), (id, cents, at))

struct invoice {
  std::int64_t number = 0;
  std::int64_t cents = 0;
};
BOOST_DESCRIBE_STRUCT(invoice, (), (number, cents))

weir::stream<order> orders_of(weir::graph& job) {
  testing::records<order> orders;
  for (int id = 1; id <= 20; ++id) orders.add({id, 1000 + id, weir::timestamp{id * 1s}});
  return job.source("orders", orders, weir::event_time(&order::at, 0s));
}

/// The counter is in no checkpoint, so after a restore it starts again from 0.
testing::scenario count_invoices() {
  weir::graph job{"invoices"};
  orders_of(job)
      .map("number",
           [count = std::int64_t{0}](const order& o) mutable {
             return invoice{++count, o.cents};
           })
      .parallelism(1)
      .sink("invoices", weir::files("out"));
  return {job};
}

testing::scenario number_invoices_by_order() {
  weir::graph job{"invoices"};
  orders_of(job)
      .map("number",
           [](const order& o) {
             return invoice{o.id, o.cents};
           })
      .sink("invoices", weir::files("out"));
  return {job};
}

/// The latest commit may be repeated after a crash. A bank that ignores its ids charges twice.
testing::scenario charge_cards(bool skip_known_ids) {
  struct bank {
    std::vector<std::string> charges;
    std::uint64_t next_id = 0;
  };
  const auto the_bank = std::make_shared<bank>();
  weir::graph job{"charges"};
  orders_of(job).sink("bank", weir::on_commit([=](const order& o, std::uint64_t id) {
                        if (skip_known_ids && id < the_bank->next_id) return;
                        the_bank->charges.push_back("charge for order " + std::to_string(o.id));
                        the_bank->next_id = id + 1;
                      }));
  return {.job = job, .destinations = {{"bank", [=] { return the_bank->charges; }}}};
}

void try_out(const std::string& title, const std::function<testing::scenario()>& make) {
  const testing::verdict verdict = testing::simulator{make}.campaign(50);
  std::cerr << "== " << title << '\n' << verdict.report << "\n\n";
  if (verdict.passed) {
    std::cout << title << ": passes\n";
  } else {
    std::cout << title << ": " << to_string(verdict.cause) << ", in " << verdict.culprit << '\n';
  }
}

int main() {
  try_out("invoices numbered by a counter", count_invoices);
  try_out("invoices numbered by their order", number_invoices_by_order);
  try_out("a bank that takes every call", [] { return charge_cards(false); });
  try_out("a bank that skips known ids", [] { return charge_cards(true); });
}

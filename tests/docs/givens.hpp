#pragma once

// What the C++ blocks of the manual use without declaring it. They are compiled, but never linked.

#include <weir/caf.hpp>
#include <weir/kafka.hpp>
#include <weir/s3.hpp>
#include <weir/testing.hpp>

#include <boost/test/unit_test.hpp>
#include <capnp/serialize.h>

#include <sstream>

using namespace std::chrono_literals;
using std::string;

// clang-format off
struct click { int id; string user; weir::timestamp at; string ad = {}; };
struct sale { string id, user, shop, buyer; double amount, price; weir::timestamp at; };
struct order { int id; int cents; weir::timestamp at; };
struct post { string text; };
BOOST_DESCRIBE_STRUCT(click, (), (id, user, at, ad))
BOOST_DESCRIBE_STRUCT(sale, (), (id, user, shop, buyer, amount, price, at))
BOOST_DESCRIBE_STRUCT(order, (), (id, cents, at))
BOOST_DESCRIBE_STRUCT(post, (), (text))
extern weir::graph job;
extern weir::stream<click> clicks;
extern weir::stream<sale> sales;

namespace cpp_api {
struct rate { string currency; bool withdrawn; weir::timestamp at; };
struct plane { string tail; };
BOOST_DESCRIBE_STRUCT(rate, (), (currency, withdrawn, at))
BOOST_DESCRIBE_STRUCT(plane, (), (tail))
} // namespace cpp_api

namespace embedding {
struct trade { int cents; weir::timestamp at; };
BOOST_DESCRIBE_STRUCT(trade, (), (cents, at))
void alert(const trade&, std::uint64_t);
extern std::vector<trade> journal, records;
extern weir::input<trade> feed;
extern caf::actor_system& system;
extern caf::actor receiver;
extern caf::event_based_actor* self;
} // namespace embedding

namespace joins {
struct payment { int order_id; };
struct invoice { int order; bool paid; };
struct view { string ad; };
struct charge { string sale, ad; double amount; };
BOOST_DESCRIBE_STRUCT(payment, (), (order_id))
BOOST_DESCRIBE_STRUCT(invoice, (), (order, paid))
BOOST_DESCRIBE_STRUCT(view, (), (ad))
BOOST_DESCRIBE_STRUCT(charge, (), (sale, ad, amount))
extern weir::stream<order> orders;
extern weir::stream<payment> payments;
extern weir::stream<view> views;
} // namespace joins

namespace kafka {
struct Click { struct Reader { int getId() const; capnp::Text::Reader getUser() const; }; };
extern string brokers;
extern weir::kafka_options options;
} // namespace kafka
template <> kafka::Click::Reader capnp::MessageReader::getRoot<kafka::Click>();

namespace postgres {
extern weir::stream<sale> billed;
extern string url;
} // namespace postgres

namespace postgres_source {
extern string url;
} // namespace postgres_source

namespace process {
struct login { string user, address; bool succeeded; weir::timestamp at; };
struct alert { string user, address; std::size_t failures; weir::timestamp at; };
BOOST_DESCRIBE_STRUCT(login, (), (user, address, succeeded, at))
BOOST_DESCRIBE_STRUCT(alert, (), (user, address, failures, at))
extern weir::stream<login> logins;
} // namespace process

namespace testing {
namespace testing = weir::testing;
struct invoice { int number, cents; };
struct visit { int id; string user; weir::timestamp at; };
struct fake_bank { void charge(const order&, std::uint64_t); std::vector<string> statement(); };
using touch = std::pair<int, int>;
BOOST_DESCRIBE_STRUCT(invoice, (), (number, cents))
BOOST_DESCRIBE_STRUCT(visit, (), (id, user, at))
weir::stream<order> orders_of(weir::graph&);
weir::graph touches(const testing::records<visit>&, const testing::records<visit>&);
extern testing::simulator simulator;
} // namespace testing

namespace topologies {
using word_count = std::pair<string, int>;
using page_view = string;
struct post_spout { string path; bool next(weir::spout_context<post>&); };
struct counter { void execute(const string&, weir::bolt_context<word_count>&); };
void keep_tagged(const post&, weir::bolt_context<post>&);
void watch(const page_view&, weir::bolt_context<>&);
extern weir::topology job;
extern weir::component<string> views, words;
extern weir::bolt_context<> out;
extern page_view view;
} // namespace topologies

namespace windows {
extern weir::keyed_stream<sale, string> by_shop;
extern weir::keyed_stream<post, string> by_tag;
} // namespace windows
// clang-format on

// Intrusion detection: five failed logins within ten minutes, and then a success.

#include <weir/weir.hpp>

using namespace std::chrono_literals;

struct login {
  std::string user;
  std::string address;
  bool succeeded = false;
  weir::timestamp at;
};
BOOST_DESCRIBE_STRUCT(login, (), (user, address, succeeded, at))

struct alert {
  std::string user;
  std::string address;
  std::size_t failures = 0;
  weir::timestamp at;
};
BOOST_DESCRIBE_STRUCT(alert, (), (user, address, failures, at))

struct detector {
  weir::list_state<weir::timestamp> failures{"failures", 10min};

  void on_record(const login& attempt, weir::process_context<std::string, alert>& context) const {
    if (!attempt.succeeded) return failures.push_back(context, attempt.at);
    const std::size_t count = failures.size(context);
    if (count >= 5) context.emit({attempt.user, attempt.address, count, attempt.at});
    failures.clear(context);
  }
};

int main(int argc, char** argv) {
  weir::graph job{"intrusion"};
  job.source("logins", weir::files("logins.csv"), weir::event_time(&login::at, 1min))
      .key_by(&login::user)
      .process<alert>("detector", detector{})
      .sink("alerts", weir::files("out/alerts"));
  return weir::main(job, argc, argv);
}

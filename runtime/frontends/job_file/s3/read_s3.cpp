#include <weir/runtime/frontends/job_file/optional_readers.hpp>

#include <weir/runtime/connectors/s3/s3_store.hpp>
#include <weir/runtime/frontends/job_file/job_table.hpp>

namespace weir {
namespace {

s3_options read_s3_options(job_table table) {
  table.require("url");
  const auto text = [&](const char* key) { return table.text(key).value_or(""); };
  s3_options options{.url = text("url"),
                     .endpoint = text("endpoint"),
                     .region = text("region"),
                     .profile = text("profile"),
                     .access_key_id = text("access_key_id"),
                     .secret_access_key = text("secret_access_key"),
                     .session_token = text("session_token"),
                     .ca_file = table.path("ca_file").value_or(""),
                     .path_style = table.flag("path_style")};
  options.timeout = table.span("timeout").value_or(options.timeout);
  table.finish();
  return options;
}

std::shared_ptr<const checkpoint_mirror> read_bucket_mirror(job_table& table, const char* key) {
  const s3_options options = table.value(key)->what == job_value::kind::table
                                 ? read_s3_options(table.table(key).value())
                                 : s3_options{.url = table.text(key).value()};
  return table.place(key).blame([&] { return make_s3_mirror(options); });
}

} // namespace

void add_s3_readers(optional_readers& to) { to.s3_mirror = read_bucket_mirror; }

} // namespace weir

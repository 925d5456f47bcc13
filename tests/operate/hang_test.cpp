#include "support/hangs.hpp"
#include "support/operating.hpp"

namespace support {
namespace {

using Hang = Operating;

TEST_F(Hang, relay_can_be_destroyed_at_any_step_of_its_work_with_the_database) {
  const Address direct = Address::of(database->url());
  Proxy proxy{direct.port};
  const auto following_the_log = [&](const std::string& url) -> outbox::Store {
    if (on_mysql) return outbox::MySqlStore{url, {.timeout = 1h, .binlog = true}};
    return outbox::PostgresStore{url, {.timeout = 1h, .listen_notify = true}};
  };
  following_the_log(direct.url()).migrate();
  db->write(numbered(10, 2));
  outbox::RelayOptions options = quick();
  options.stop_deadline = 100ms;
  destroy_at_every_hang(
      proxy,
      [&] {
        database->run("UPDATE outbox_messages_state SET lease_expires_at = NULL");
        return start(following_the_log(direct.at(proxy.port()).url()), recorder, options);
      },
      [&] { return database->pending() == 0; });
  EXPECT_TRUE(all_in_order(recorder.delivered(), 10, SIZE_MAX));
}

}  // namespace
}  // namespace support

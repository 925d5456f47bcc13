#include "support/postgres_fixture.hpp"

namespace support {
namespace {

class PgConnect : public OnPostgres {
 public:
  const Address by_name{address.scheme, address.credentials, "localhost", address.port, address.path};
  const std::string trusting = "?sslrootcert=" + server_file("ca.pem");

  static bool encrypts(const std::string& url, const outbox::TlsOptions& tls = {}) {
    return PQsslInUse(outbox::PostgresStore{url, {.tls = tls}}.connect().get()) != 0;
  }
  static std::function<void()> verifying(const std::string& url) {
    return [url] { outbox::PostgresStore{url}.verify(); };
  }
};

TEST(PostgresUrl, that_makes_no_sense_is_refused_before_connecting) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"mysql://app:s3cret@db/shop", "postgresql://"},
      {"postgres://app:s3cret@db", "one database"},
      {"postgres://app:s3cret/x@db/shop", "%2F"},
      {"postgres://app@db/shop?s3cret=1", "does not know"},
      {"postgres://app@db/shop?service=prod", "PGSERVICE"},
      {"postgres://app:s3cret@db/shop?sslmode=requried", "sslmode"},
      {"postgres://app:s3cret@db/shop?sslmode=disable&sslrootcert=ca.pem", "both disabled and asked for"},
      {"postgres://app:s3cret@db/shop?sslcert=me.pem", "ssl-key"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, entry.second, [&] { outbox::PostgresStore{entry.first}; }));
  }
}

TEST_F(PgConnect, wrong_password_database_or_port_is_named_without_the_password) {
  const Address known = account();
  EXPECT_TRUE(fails(ErrorKind::access_denied, "user and password", verifying(known.as(name + ":not-s3cret").url())));
  EXPECT_TRUE(fails(ErrorKind::access_denied, "no password", verifying(known.as(name).url())));
  EXPECT_TRUE(fails(ErrorKind::schema, "Create the database", verifying(known.in("absent").url())));
  const int closed = Proxy{address.port}.port();
  EXPECT_TRUE(
      fails(ErrorKind::connection_failed, "127.0.0.1:" + std::to_string(closed), verifying(known.at(closed).url())));
}

TEST_F(PgConnect, takes_the_parameters_of_libpq_and_a_unix_socket) {
  const Pg local{"postgres://" + address.credentials + "@/" + name +
                 "?application_name=wallet&connect_timeout=5&host=%40outbox&port=" + std::to_string(address.port)};
  EXPECT_EQ(local.value("SELECT concat(current_setting('application_name'), inet_client_addr())"), "wallet");
}

TEST_F(PgConnect, passes_over_hosts_that_are_silent_or_down) {
  Proxy silent{address.port};
  silent.set(Proxy::Verdict::swallow);
  Address several = address;
  several.host =
      "127.0.0.1:" + std::to_string(silent.port()) + ",127.0.0.1:" + std::to_string(Proxy{0}.port()) + ",127.0.0.1";
  EXPECT_NO_THROW((outbox::PostgresStore{several.url(), {.timeout = 2s}}.verify()));
  EXPECT_EQ(silent.connections(), 1);
}

TEST_F(PgConnect, passes_over_a_silent_address_of_a_name) {
  using namespace outbox::detail::postgres;
  Proxy proxy{address.port};
  const AtExit rule = proxy.follow([&](Proxy::Flow /*flow*/, std::string& /*bytes*/) {
    return proxy.connections() == 1 ? Proxy::Verdict::swallow : Proxy::Verdict::pass;
  });
  const Endpoint endpoint = parse_endpoint(by_name.at(proxy.port()).url(trusting), {.timeout = 2s});
  const auto twice = +[](const std::string& /*host*/) { return Texts(2, "127.0.0.1"); };
  EXPECT_EQ(PQstatus(open(endpoint, *twice).get()), CONNECTION_OK);
  EXPECT_EQ(proxy.connections(), 2);
  const auto never = +[](const std::string& /*host*/) -> Texts { throw std::logic_error{"it has its address"}; };
  EXPECT_NO_THROW(open(parse_endpoint(by_name.url("?hostaddr=127.0.0.1"), {}), *never));
}

TEST_F(PgConnect, encrypts_by_default_and_verifies_when_asked) {
  EXPECT_TRUE(encrypts(address.url()));
  EXPECT_FALSE(encrypts(address.url("?sslmode=disable")));
  EXPECT_TRUE(encrypts(by_name.url(trusting + "&sslmode=require")));
  EXPECT_TRUE(encrypts(by_name.url(), {.ca_file = server_file("ca.pem")}));
  for (const std::string& url : {address.url(trusting), by_name.url("?sslrootcert=" + server_file("other-ca.pem")),
                                 by_name.url("?sslmode=require")}) {
    EXPECT_TRUE(fails(ErrorKind::connection_failed, "certificate", [&] { encrypts(url); })) << url;
  }
  EXPECT_TRUE(
      fails(ErrorKind::invalid_option, "absent.pem", [&] { encrypts(by_name.url("?sslrootcert=absent.pem")); }));
}

TEST_F(PgConnect, tls_that_was_asked_for_never_falls_back) {
  Proxy proxy{address.port};
  std::atomic<bool> logged_in = false;
  const AtExit rule = proxy.follow([&](Proxy::Flow flow, std::string& bytes) {
    if (flow == Proxy::Flow::to_client && bytes == "S") bytes = "N";
    if (has(bytes, name)) logged_in = true;
    return Proxy::Verdict::pass;
  });
  EXPECT_TRUE(fails(ErrorKind::connection_failed, "TLS", [&] { encrypts(by_name.at(proxy.port()).url(trusting)); }));
  EXPECT_FALSE(logged_in);
}

TEST_F(PgConnect, credentials_callback_follows_a_rotation_and_may_fail) {
  const Address known = account();
  grant("ALL", "ALL TABLES IN SCHEMA public");
  std::atomic<int> version = 0;
  const auto credentials = [&](const std::stop_token& /*stop*/) -> outbox::Credentials {
    if (version == 0) throw std::runtime_error{"the vault is sealed"};
    return {.password = "p@ss/" + std::to_string(version)};
  };
  const auto relay = start(outbox::PostgresStore{known.url(), {.credentials = credentials}}, recorder, quick());
  ASSERT_TRUE(logs("the vault is sealed"));
  while (version < 2) {
    db.run("ALTER ROLE " + name + " PASSWORD 'p@ss/" + std::to_string(++version) + "'");
    db.run("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE usename = '" + name + "'");
    db.commit(numbered(1, 1));
    ASSERT_TRUE(drains());
  }
}

TEST_F(PgConnect, read_that_finds_the_server_read_only_is_not_used) {
  auto owned = std::make_unique<outbox::detail::postgres::Connection>(
      outbox::detail::postgres::parse_endpoint(address.url(), {}), std::stop_token{});
  owned->execute("SET default_transaction_read_only = on");
  outbox::detail::SqlSession session{std::move(owned), outbox::detail::postgres::dialect,
                                     outbox::detail::TableName{outbox::default_table}};
  EXPECT_TRUE(fails(ErrorKind::read_only, "primary", [&] { session.scan({{}, {outbox::detail::every_id}, 1}); }));
  EXPECT_TRUE(fails(ErrorKind::read_only, "primary", [&] { session.fetch({{}, {1}}); }));
}

TEST_F(PgConnect, read_only_server_is_an_outage) {
  Proxy proxy{address.port};
  const auto relay = start(outbox::PostgresStore{through(proxy)}, recorder, quick());
  db.commit(numbered(1, 1));
  ASSERT_TRUE(drains());
  db.run("ALTER DATABASE " + name + " SET default_transaction_read_only = on");
  proxy.hang_up();
  db.commit(numbered(1, 1, "during"));
  ASSERT_TRUE(eventually([&] {
    const auto error = relay.stats().database_error;
    return error && error->kind() == ErrorKind::read_only;
  }));
  EXPECT_EQ(recorder.attempts().size(), 1U);
  db.run("ALTER DATABASE " + name + " RESET ALL");
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.attempts(), 2));
}

}  // namespace
}  // namespace support

#include <outbox/dashboard.hpp>

#include "support/http_client.hpp"
#include "support/operating.hpp"
#include "support/proxy.hpp"

namespace support {
namespace {

class Dashboard : public Operating {
 public:
  const outbox::DashboardOptions any_port{.listen = "0"};
  const std::string token = "s3cret-s3cret-s3cret";

  static nlohmann::json get(const outbox::Dashboard& page, const std::string& path) {
    return nlohmann::json::parse(http("GET", page.url() + path).body);
  }
};

TEST_F(Dashboard, listens_on_loopback_unless_it_has_a_token) {
  EXPECT_EQ(outbox::DashboardOptions{}.listen, "127.0.0.1:8080");
  for (const char* listen : {"0", ":0", " HTTP://127.0.0.1:0/"})
    EXPECT_TRUE(outbox::dashboard(store, {.listen = listen}).url().starts_with("http://127.0.0.1:"));
  const auto refuses = [&](const char* words, const outbox::DashboardOptions& options) {
    return fails(ErrorKind::invalid_option, words, [&] { return outbox::dashboard(store, options); });
  };
  for (const char* listen : {"0.0.0.0:0", "[::]:0"}) EXPECT_TRUE(refuses("needs a token", {.listen = listen}));
  EXPECT_TRUE(refuses("16", {.listen = "0", .token = "s3cret"}));
  for (const char* listen : {"", "localhost", "127.0.0.1:65536", "https://localhost:1"})
    EXPECT_TRUE(refuses("a host and a port", {.listen = listen}));
  const auto page = outbox::dashboard(store, any_port);
  EXPECT_TRUE(
      fails(ErrorKind::connection_failed, "in use", [&] { return outbox::dashboard(store, {.listen = page.url()}); }));
}

TEST_F(Dashboard, gives_no_payload_and_changes_no_row_for_a_stranger) {
  db->write({order(1, "the payload")});
  const auto open = outbox::dashboard(store, {.listen = "0", .hosts = {"Ops.example"}});
  const auto locked = outbox::dashboard(store, {.listen = "0", .token = token + "\n"});
  const auto denies = [](const outbox::Dashboard& page, const Texts& headers, long status) {
    for (const auto& [method, path] : {std::pair{"GET", "api/message?id=1"}, std::pair{"POST", "api/skip?id=1"},
                                       std::pair{"POST", "api/purge?id=1"}}) {
      const HttpAnswer answer = http(method, page.url() + path, headers);
      EXPECT_EQ(answer.status, status) << path;
      EXPECT_FALSE(has(answer.body, "the payload"));
    }
  };
  denies(open, {}, 403);
  denies(open, {"X-Outbox: 1", "Host: rebound.example"}, 403);
  for (const std::string origin : {"http://other.example", "null", "http://127.0.0.1:1"})
    denies(open, {"X-Outbox: 1", "Origin: " + origin}, 403);
  for (const std::string& wrong : Texts{"", token.substr(1), token + token, "x" + token.substr(1)}) {
    denies(locked, {"X-Outbox: 1", "Authorization: Bearer " + wrong}, 401);
  }
  EXPECT_EQ(http("GET", locked.url() + "metrics").status, 401);
  EXPECT_EQ(http("GET", locked.url() + "health").body, "{\"healthy\":false}\n");
  EXPECT_EQ(http("GET", open.url() + "api/skip?id=1").status, 404);
  EXPECT_EQ(http("POST", open.url() + "api/skip").status, 400);
  EXPECT_EQ(http("POST", open.url() + "api/skip?id=1&kye=2").status, 400);
  EXPECT_EQ(http("POST", open.url() + "api/skip?id=1", {"X-Outbox: 1"}, "a body").status, 413);
  EXPECT_NE(http("POST", open.url() + "api/skip?id=1", {"X-Outbox: " + std::string(40'000, '1')}).status, 200);
  EXPECT_EQ(database->pending(), 1);

  EXPECT_TRUE(has(http("GET", open.url() + "api/message?id=1",
                       {"X-Outbox: 1", "Host: ops.example:443", "Origin: https://ops.example"})
                      .body,
                  "the payload"));
  EXPECT_EQ(http("POST", locked.url() + "api/skip?id=1", {"X-Outbox: 1", "Authorization: bearer " + token}).status,
            200);
  EXPECT_EQ(database->pending(), 0);
}

TEST_F(Dashboard, turns_connections_away_past_its_limit_and_recovers) {
  const auto page = outbox::dashboard(store, any_port);
  const outbox::detail::http::Address address{page.url()};
  std::vector<int> idlers(outbox::detail::http::Server::max_connections);
  for (int& idler : idlers) {
    idler = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ASSERT_EQ(connect(idler, address.socket(), sizeof(sockaddr_in)), 0);
  }
  EXPECT_EQ(http("GET", page.url()).status, 0);
  for (const int idler : idlers) close(idler);
  EXPECT_TRUE(eventually([&] { return http("GET", page.url()).status == 200; }));
}

TEST_F(Dashboard, on_a_standby_shows_what_the_holder_does) {
  const auto holder = patient_relay(1500ms);
  ASSERT_TRUE(eventually([&] { return holder.stats().holds_lease; }));
  const auto standby = patient_relay();
  const auto page = outbox::dashboard(standby, any_port);
  db->write({order(1, std::string("\xFF\0", 2))});
  nlohmann::json shown;
  ASSERT_TRUE(eventually([&] { return (shown = get(page, "api/status"))["status"]["latency"].is_object(); }));
  EXPECT_EQ(shown["status"]["lease_holder"], holder.stats().lease_holder);
  EXPECT_EQ(shown["relay"]["holds_lease"], false);
  EXPECT_EQ(http("GET", page.url() + "health").status, 200);
  EXPECT_EQ(get(page, "api/message?id=1")["payload_hex"], "ff00");
  EXPECT_EQ(get(page, "api/messages?status=Published&since=1h")["messages"].size(), 1U);
  EXPECT_TRUE(has(get(page, "api/messages?since=yesterday")["error"].dump(), "is not a time"));
}

TEST_F(Dashboard, says_when_the_database_hangs_or_is_gone_asks_it_once_for_all_viewers_and_stops_in_time) {
  const Address address = Address::of(database->url());
  Proxy proxy{address.port};
  std::atomic<int> samples = 0;
  const auto counting = [&](Proxy::Flow /*flow*/, std::string& bytes) {
    if (has(bytes, "SELECT paused")) ++samples;
    return Proxy::Verdict::pass;
  };
  const AtExit rule = proxy.follow(counting);
  const Address far = address.at(proxy.port());
  std::optional page{
      outbox::dashboard(on_mysql ? outbox::Store{outbox::MySqlStore{far.url("?ssl-mode=disabled"), {.timeout = 1h}}}
                                 : outbox::PostgresStore{far.url("?sslmode=disable"), {.timeout = 1h}},
                        any_port)};
  const outbox::Dashboard& shown = *page;
  const auto began = Clock::now();
  for (int i = 0; i < 50; ++i) get(shown, "api/status");
  EXPECT_GT(samples, 0);
  EXPECT_LE(samples, 2 + seconds_since(began));

  proxy.set(Proxy::Verdict::cut);
  ASSERT_TRUE(eventually([&] { return get(shown, "api/status")["status"].is_null(); }));
  EXPECT_TRUE(has(http("GET", shown.url() + "metrics").body, "outbox_database_up{table=\"outbox_messages\"} 0"));
  EXPECT_FALSE(has(http("GET", shown.url() + "metrics").body, "outbox_pending_messages"));
  proxy.set(Proxy::Verdict::pass);
  ASSERT_TRUE(eventually([&] { return get(shown, "api/status")["status"].is_object(); }));
  proxy.set(Proxy::Verdict::swallow);
  EXPECT_TRUE(eventually([&] { return has(http("GET", shown.url() + "health").body, "does not answer"); }));
  page.reset();
}

}  // namespace
}  // namespace support

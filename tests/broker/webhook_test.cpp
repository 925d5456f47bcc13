#include "support/brokers.hpp"

namespace support {
namespace {

using outbox::Webhook;
using outbox::WebhookPublisher;

class Webhooks : public OnServers {
 public:
  HttpServer server;

  /// Each destination is a path.
  [[nodiscard]] WebhookPublisher by_path(outbox::WebhookOptions options = {}) const {
    return WebhookPublisher{[base = server.address()](const std::string& path) { return Webhook{base.in(path).url()}; },
                            std::move(options)};
  }

  static std::vector<Message> bound_for(const std::string& path, std::vector<Message> messages) {
    for (Message& message : messages) message.destination = path;
    return messages;
  }
};

TEST(WebhookSettings, that_make_no_sense_are_refused) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"file:///s3cret", "https://"},
      {"localhost/s3cret", "malformed"},
      {"https://local host/s3cret", "malformed"},
      {"https://localhost#secret=whsec_s3cret!!", "base64"},
      {"https://localhost#secret=", "base64"},
      {"https://localhost#s3cret", "after its '#'"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, entry.second, [&] { WebhookPublisher{entry.first}; })) << entry.first;
  }
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "line break",
                    [] { WebhookPublisher{Webhook{"https://localhost", {}, {{"Authorization", "s3cret\n"}}}}; }));
  for (const char* proxy : {"htp://app:s3cret@localhost", "http://app:s3cret/x@localhost"}) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, "the proxy's URL",
                      [&] { WebhookPublisher{"https://localhost", {.proxy = proxy}}; }));
  }
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "content_type",
                    [] { WebhookPublisher{"https://localhost", {.content_type = "a\r\nb: c"}}; }));
}

TEST_F(Webhooks, reference_library_verifies_our_signatures_under_each_secret) {
  const std::string next = "whsec_+/8AAQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0=";
  std::vector batch{to("a", 0), to("a", 100'000), to("a"), to("a")};
  batch[2].payload = "{\"city\": \"Zürich\"}\n";
  batch[3].message_id = "order.7 é%";
  // As pasted: without its padding, and with a line end.
  const std::string url =
      server.address().url("#secret=" + std::string{webhook_secret} + "," + next.substr(0, next.size() - 1) + "\n");
  ASSERT_EQ(send(WebhookPublisher{url}, batch), Texts(4, "delivered"));
  // With one secret, the signer keeps its key from one message to the next.
  ASSERT_EQ(send(WebhookPublisher{url.substr(0, url.find(','))}, batch), Texts(4, "delivered"));

  std::string requests;
  std::set<std::string> ids;
  for (const HttpRequest& request : server.accepted()) {
    requests += nlohmann::json{{"headers", request.headers}, {"body", request.body}}.dump() + "\n";
    ids.insert(request.headers.at("webhook-id"));
  }
  EXPECT_TRUE(ids.contains(batch[0].message_id) && ids.contains("order%2e7%20%c3%a9%25"));
  const auto verified = [&](const std::string& secret) {
    return std::ranges::count(witness({"webhook-verify", secret}, requests), nlohmann::json{{"verified", true}});
  };
  EXPECT_EQ(verified(webhook_secret), 8);
  EXPECT_EQ(verified(next), 4);
  EXPECT_EQ(verified("whsec_b3RoZXI="), 0);
}

TEST_F(Webhooks, request_is_a_post_of_the_payload_and_connections_are_kept) {
  WebhookPublisher publisher{Webhook{server.address("hook").url(), {}, {{"Authorization", "Bearer x"}}}};
  ASSERT_EQ(send(publisher, {to("http://elsewhere/", 2'000'000)}), Texts{"delivered"});
  ASSERT_EQ(send(publisher, {to("b", 1, {{"content-TYPE", "text/plain"}})}), Texts{"delivered"});
  const auto requests = server.accepted();
  EXPECT_EQ(requests.at(0).method + requests.at(0).path, "POST/hook");
  EXPECT_EQ(requests.at(0).headers.at("authorization"), "Bearer x");
  EXPECT_EQ(requests.at(0).headers.at("content-type"), "application/json");
  EXPECT_EQ(requests.at(1).headers.at("content-type"), "text/plain");
  for (const char* absent : {"expect", "webhook-signature"}) EXPECT_FALSE(requests.at(0).headers.contains(absent));
  EXPECT_EQ(server.connections(), 1);
}

TEST_F(Webhooks, status_decides_the_outcome_and_neither_url_nor_response_is_quoted) {
  server.answer_with([](const HttpRequest& request) {
    const auto status = static_cast<unsigned>(std::stoul(request.path.substr(1)));
    return HttpResponse{status, {{"Location", "/204"}}, std::string(status == 200 ? 5'000'000 : 0, ' ') + "s3cret"};
  });
  WebhookPublisher publisher{[&](const std::string& status) {
    return Webhook{server.address(status + "/s3cret").as("app:s3cret").url("?s3cret")};
  }};
  const auto outcome = [&](int status) { return send(publisher, {to(std::to_string(status))}).at(0); };
  for (const int status : {200, 201, 202, 299}) EXPECT_EQ(outcome(status), "delivered");
  for (const int status : {410, 429, 502, 503, 504})
    EXPECT_TRUE(is(outcome(status), "unavailable", "HTTP " + std::to_string(status)));
  for (const int status : {301, 302, 307, 308})
    EXPECT_TRUE(is(outcome(status), "refused", "redirects are not followed"));
  for (const int status : {400, 401, 404, 408, 500, 501, 505})
    EXPECT_TRUE(is(outcome(status), "refused", "HTTP " + std::to_string(status)));
  EXPECT_EQ(server.accepted().size(), 4U);
  server.stop();
  EXPECT_TRUE(is(outcome(200), "unavailable", "onnect"));
}

TEST_F(Webhooks, retry_after_is_read_in_both_forms_and_capped) {
  server.answer_with([](const HttpRequest& request) {
    return HttpResponse{request.path == "/busy" ? 429U : 500U, {{"Retry-After", request.body}}};
  });
  WebhookPublisher publisher = by_path({.max_retry_after = 10min});
  const auto wait = [&](const std::string& path, const std::string& header) {
    std::vector batch{to(path)};
    batch[0].payload = header;
    return publisher.publish_batch(batch).at(0).retry_after;
  };
  EXPECT_EQ(wait("busy", "120"), 120s);
  EXPECT_EQ(wait("broken", "7"), 7s);
  EXPECT_EQ(wait("busy", "Fri, 01 Jan 2100 00:00:00 GMT"), 10min);
  EXPECT_EQ(wait("busy", "Thu, 01 Jan 2015 00:00:00 GMT"), 0s);
  EXPECT_EQ(wait("busy", "soon"), 0s);
}

TEST_F(Webhooks, no_message_injects_or_replaces_a_header) {
  WebhookPublisher publisher{Webhook{server.address().url(), {webhook_secret}, {{"Authorization", "s3cret"}}}};
  const std::vector<std::pair<std::string, std::string>> headers{{"a", "1\r\nb: 2"},
                                                                 {"a", "1\nb: 2"},
                                                                 {"a", std::string{"1\0", 2}},
                                                                 {"a: 1\r\nb", "2"},
                                                                 {"a b", "1"},
                                                                 {"", "1"},
                                                                 {"é", "1"},
                                                                 {"HOST", "x"},
                                                                 {"Content-Length", "0"},
                                                                 {"Transfer-Encoding", "chunked"},
                                                                 {"Webhook-Id", "x"},
                                                                 {"authorization", "x"}};
  for (const auto& header : headers) {
    EXPECT_TRUE(is(send(publisher, {to("a", 1, {header})}).at(0), "refused", "the header '")) << header.first;
  }
  WebhookPublisher with_user{server.address().as("app:s3cret").url()};
  EXPECT_TRUE(is(send(with_user, {to("a", 1, {{"Authorization", "x"}})}).at(0), "refused", "set by the webhook"));
  EXPECT_EQ(server.connections(), 0);

  Delivery odd = to("a");
  odd.message_id = "1\r\nb: 2";
  EXPECT_EQ(send(publisher, {odd}), Texts{"delivered"});
  EXPECT_FALSE(server.accepted().at(0).headers.contains("b"));
}

TEST_F(Webhooks, resolver_may_know_nothing_fail_or_answer_badly_for_one_destination) {
  WebhookPublisher publisher{[&](const std::string& destination) -> std::optional<Webhook> {
    if (destination == "unknown") return std::nullopt;
    if (destination == "failing") throw std::runtime_error{"the customer table is locked"};
    return Webhook{destination == "odd" ? "ftp://127.0.0.1/s3cret" : server.address().url()};
  }};
  const Texts lines = send(publisher, {to("unknown"), to("failing"), to("odd"), to("fine")});
  EXPECT_TRUE(is(lines.at(0), "refused", "no webhook for the destination 'unknown'"));
  EXPECT_TRUE(is(lines.at(1), "unavailable", "table is locked"));
  EXPECT_TRUE(is(lines.at(2), "refused", "does not start with https://"));
  EXPECT_EQ(lines.at(3), "delivered");
}

TEST_F(Webhooks, slow_resolver_is_asked_once_for_many_messages) {
  int calls = 0;
  WebhookPublisher publisher{[&](const std::string& /*destination*/) {
    ++calls;
    std::this_thread::sleep_for(1100ms);
    return Webhook{server.address().url()};
  }};
  EXPECT_EQ(send(publisher, {to("a"), to("a"), to("a")}), Texts(3, "delivered"));
  EXPECT_EQ(calls, 1);
}

TEST_F(Webhooks, proxy_is_used_when_named_and_not_when_only_the_environment_has_one) {
  const HttpServer proxy;
  setenv("http_proxy", proxy.address().url().c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no thread reads it now.
  const AtExit restore{[] { unsetenv("http_proxy"); }};    // NOLINT(concurrency-mt-unsafe)
  EXPECT_EQ(send(by_path(), {to("a")}), Texts{"delivered"});
  EXPECT_EQ(proxy.connections(), 0);
  EXPECT_EQ(send(by_path({.proxy = proxy.address().url()}), {to("a")}), Texts{"delivered"});
  EXPECT_EQ(proxy.accepted().size(), 1U);
}

TEST_F(Webhooks, key_that_is_never_answered_delays_no_other_key_of_its_url_nor_a_commit) {
  std::atomic<bool> hung = false;
  server.answer_with([&](const HttpRequest& request) {
    if (request.body != "hang") return HttpResponse{};
    hung = true;
    return HttpResponse{HttpResponse::never};
  });
  // Enough of them to fill the route's memory.
  commit(std::vector(3500, order("A", "hang")));
  commit(numbered(50, 50));
  const auto relay = start(store, by_path({.timeout = 1h}), quick());
  ASSERT_TRUE(eventually([&] { return hung.load(); }));
  db.run("SET innodb_lock_wait_timeout = 1");
  commit(numbered(50, 50, "later"));
  EXPECT_TRUE(pending_falls_to(3500));
  server.stop();
}

TEST_F(Webhooks, customers_that_hang_are_gone_or_are_busy_delay_no_other_and_catch_up_in_order) {
  std::atomic<bool> mended = false;
  std::atomic<int> asked_while_busy = 0;
  server.answer_with([&](const HttpRequest& request) {
    if (request.path == "/busy") {
      ++asked_while_busy;
      return HttpResponse{429, {{"Retry-After", "3600"}}};
    }
    if (request.path == "/hangs") return HttpResponse{HttpResponse::never};
    return HttpResponse{request.path == "/gone" && !mended ? 410U : 204U};
  });
  for (const char* path : {"hangs", "gone", "busy"}) commit(bound_for(path, numbered(3000, 1500, path)));
  commit(bound_for("well", numbered(200, 10)));
  const auto relay = start(store, by_path({.timeout = 1h}), quick());
  ASSERT_TRUE(pending_falls_to(9000));
  ASSERT_TRUE(eventually([&] { return relay.stats().routes.at(0).unavailable_endpoints.size() == 2; }));

  mended = true;
  ASSERT_TRUE(pending_falls_to(6000));
  Audit audit;
  for (Message& message : messages_at(server, "/gone")) {
    message.aggregate_id = std::stoi(message.payload) % 1500;
    audit.add(message);
  }
  EXPECT_EQ((std::array{audit.distinct, audit.repeats, audit.out_of_order}), (std::array<std::size_t, 3>{3000, 0, 0}));
  EXPECT_LE(asked_while_busy, 4);
  EXPECT_EQ(db.count("attempts > 0"), 0);
  server.stop();
}

}  // namespace
}  // namespace support

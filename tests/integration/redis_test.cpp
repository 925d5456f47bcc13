#include "support/fixture.hpp"

namespace support {
namespace {

class Streams : public OnServers {
 public:
  Redis redis;
  outbox::RedisPublisher publisher{redis_server().url()};

  [[nodiscard]] Delivery to(const std::string& suffix, std::size_t bytes = 1) const {
    Delivery message;
    message.destination = name + suffix;
    message.payload = std::string(bytes, '1');
    return message;
  }

  /// One line for each outcome.
  static Texts send(outbox::RedisPublisher& through, const std::vector<Delivery>& batch) {
    Texts lines;
    for (const Outcome& outcome : through.publish_batch(batch)) {
      lines.push_back(std::array{"delivered", "refused: ", "unavailable: "}.at(static_cast<std::size_t>(outcome.kind)) +
                      outcome.reason);
    }
    return lines;
  }

  [[nodiscard]] AtExit configure(const std::string& setting, const std::string& value) const {
    const std::string before = redis.call({"CONFIG", "GET", setting})->element[1]->str;
    redis.call({"CONFIG", "SET", setting, value});
    return AtExit{[=] { Redis{}.call({"CONFIG", "SET", setting, before}); }};
  }
};
using ExclusiveStreams = Streams;

TEST(RedisUrl, that_makes_no_sense_is_refused_and_tls_is_never_dropped) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"rediss://:s3cret@cache", "TLS"},         {"amqp://:s3cret@cache", "redis://"},
      {"redis://s3cret@cache", "no ':'"},        {"redis://:s3cret@cache/one", "database number"},
      {"redis://cache?password=s3cret", "none"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, entry.second, [&] { outbox::RedisPublisher{entry.first}; }));
  }
}

TEST_F(Streams, entry_has_the_documented_fields_in_the_default_stream) {
  const Texts ids = db.commit(
      {{.aggregate_type = name, .aggregate_id = 7, .event_type = "Made", .payload = "1", .headers = {{"a", "b"}}},
       {.aggregate_type = name, .aggregate_id = 7}});
  const auto relay = relay_to_redis();
  ASSERT_TRUE(drains());
  const auto entries = redis.entries("outbox.event." + name);
  ASSERT_EQ(entries.size(), 2U);
  const auto fields = [](const Delivery& e) {
    return Texts{e.message_id, e.aggregate_id, e.event_type, e.payload, e.headers_json};
  };
  EXPECT_EQ(fields(entries[0]), (Texts{ids[0], "7", "Made", "1", R"({"a": "b"})"}));
  EXPECT_EQ(fields(entries[1]), (Texts{ids[1], "7", "", "", "{}"}));
}

TEST_F(Streams, refusal_on_one_stream_holds_the_keys_later_message_on_another) {
  redis.call({"SET", name + ".taken", "a string"});
  Message first = order(1, "1");
  first.destination = name + ".taken";
  commit({first, order(1, "2"), order(2, "3")});
  const auto relay = relay_to_redis();
  ASSERT_TRUE(eventually([&] { return db.count("attempts >= 2 AND last_error LIKE '%WRONGTYPE%'") == 1; }));
  EXPECT_EQ(payloads(stream()), Texts{"3"});
  redis.call({"DEL", first.destination});
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(stream()), (Texts{"3", "2"}));
}

TEST_F(Streams, url_gives_the_user_and_database_and_rights_decide_the_outcome) {
  redis.call({"ACL", "SETUSER", name, "on", ">s3cret", "+xadd", "+select", "~" + name + ".mine"});
  outbox::RedisPublisher limited{redis_server().as(name + ":s3cret").in("3").url()};
  const Texts lines = send(limited, {to(".mine", 1'500'000), to(".theirs")});
  EXPECT_EQ(lines.at(0), "delivered");
  EXPECT_TRUE(has(lines.at(1), "refused: "));
  redis.call({"SELECT", "3"});
  EXPECT_EQ(redis.length(name + ".mine"), 1);

  redis.call({"ACL", "SETUSER", name, "-xadd"});
  EXPECT_TRUE(has(send(limited, {to(".mine")}).at(0), "unavailable: "));

  outbox::RedisPublisher stranger{redis_server().as(name + ":wrong-s3cret").url()};
  const std::string line = send(stranger, {to("")}).at(0);
  EXPECT_TRUE(has(line, "unavailable: ") && has(line, "user and password")) << line;
  EXPECT_FALSE(has(line, "s3cret"));
}

TEST_F(Streams, server_that_quotes_a_command_back_leaks_no_password) {
  Proxy proxy{redis_server().port};
  proxy.set([](Proxy::Flow /*flow*/, std::string& bytes) {
    if (const auto at = bytes.find("$4\r\nAUTH"); at != std::string::npos) bytes[at + 4] = 'X';
    return Proxy::Verdict::pass;
  });
  outbox::RedisPublisher renamed{redis_server().as(":s3cret").at(proxy.port()).url()};
  const std::string line = send(renamed, {to("")}).at(0);
  EXPECT_TRUE(has(line, "unknown command"));
  EXPECT_FALSE(has(line, "s3cret"));
}

TEST_F(ExclusiveStreams, errors_about_the_server_are_unavailable) {
  for (const auto& [setting, error] :
       {std::pair{"maxmemory", "OOM"}, std::pair{"min-replicas-to-write", "NOREPLICAS"}}) {
    {
      const AtExit restore = configure(setting, "1");
      const std::string line = send(publisher, {to("")}).at(0);
      EXPECT_TRUE(has(line, "unavailable: ") && has(line, error)) << line;
    }
    EXPECT_EQ(send(publisher, {to("")}), Texts{"delivered"});
  }
}

TEST_F(ExclusiveStreams, payload_over_the_servers_limit_is_refused_and_costs_its_neighbours_nothing) {
  for (const char* setting : {"proto-max-bulk-len", "client-query-buffer-limit"}) {
    const AtExit restore = configure(setting, "1mb");
    outbox::RedisPublisher fresh{redis_server().url()};
    const Texts lines = send(fresh, {to(""), to("", 2U << 20U), to("", 1'000'001), to("")});
    EXPECT_TRUE(has(lines.at(1), "refused: the payload has 2097152 bytes"));
    EXPECT_EQ(std::ranges::count(lines, "delivered"), 3);
  }
}

}  // namespace
}  // namespace support

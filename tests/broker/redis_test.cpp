#include "support/brokers.hpp"

namespace support {
namespace {

class Streams : public OnServers {
 public:
  Redis redis;
  outbox::RedisPublisher publisher{redis_server().url()};

  [[nodiscard]] Delivery to(const std::string& suffix, std::size_t bytes = 1) const {
    return support::to(name + suffix, bytes);
  }
};
using ExclusiveStreams = Streams;

TEST(RedisUrl, that_makes_no_sense_is_refused) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"redis://:s3cret@cache?field-key=id", "two Redis fields"},
      {"redis://cache?field-payload=", "needs a name"},
      {"redis://cache?max-length=-1", "max-length"},
      {"redis://cache?wait-aof=yes!", "wait-aof"},
      {"amqp://:s3cret@cache", "redis://"},
      {"redis://s3cret@cache", "no ':'"},
      {"redis://:s3cret@cache/one", "database number"},
      {"redis://cache?password=s3cret", "other than"},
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

TEST_F(Streams, one_key_takes_few_round_trips) {
  Proxy proxy{redis_server().port};
  std::atomic<int> transactions = 0;
  const AtExit rule = proxy.follow([&](Proxy::Flow /*flow*/, std::string& bytes) {
    if (bytes.contains("MULTI")) ++transactions;
    return Proxy::Verdict::pass;
  });
  commit(numbered(500, 1));
  const auto relay = relay_to_redis(redis_server().at(proxy.port()));
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(stream(), 500));
  EXPECT_EQ(transactions, 1);
}

TEST_F(Streams, run_ends_at_a_command_that_redis_rejects_with_or_without_the_right_to_transactions) {
  for (const char* right : {"+@transaction", "-@transaction"}) {
    redis.call({"DEL", name});
    redis.call({"ACL", "SETUSER", name, "on", ">s3cret", "+xadd", right, "~*"});
    // The sixth command is rejected as one would be while memory is short, and the seventh would be accepted.
    Proxy proxy{redis_server().port};
    std::vector<Delivery> run = run_to(name, 10);
    const AtExit rule = proxy.follow([id = run[5].message_id](Proxy::Flow flow, std::string& bytes) {
      if (const auto at = bytes.find(id); flow == Proxy::Flow::to_server && at != std::string::npos)
        bytes[bytes.rfind("XADD", at)] = 'Y';
      return Proxy::Verdict::pass;
    });
    const Texts lines = send(outbox::RedisPublisher{redis_server().as(name + ":s3cret").at(proxy.port()).url()}, run);
    EXPECT_EQ(payloads(stream()), (Texts{"1", "2", "3", "4", "5"})) << right;
    EXPECT_EQ(std::ranges::count(lines, "delivered"), 5);
    EXPECT_TRUE(is(lines.at(6), "unavailable", "an earlier message"));
  }
}

TEST_F(Streams, run_does_not_go_on_to_another_stream_after_a_refusal) {
  redis.call({"SET", name + ".taken", "a string"});
  std::vector<Delivery> run = run_to(name, 12);
  run[5].destination = name + ".taken";
  EXPECT_TRUE(is(send(publisher, run).at(5), "refused", "WRONGTYPE"));
  EXPECT_EQ(payloads(stream()), (Texts{"1", "2", "3", "4", "5"}));
}

TEST_F(Streams, server_that_quotes_a_command_back_leaks_no_password) {
  Proxy proxy{redis_server().port};
  const AtExit rule = proxy.follow([](Proxy::Flow /*flow*/, std::string& bytes) {
    if (const auto at = bytes.find("$4\r\nAUTH"); at != std::string::npos) bytes[at + 4] = 'X';
    return Proxy::Verdict::pass;
  });
  outbox::RedisPublisher renamed{redis_server().as(":s3cret").at(proxy.port()).url()};
  const std::string line = send(renamed, {to("")}).at(0);
  EXPECT_TRUE(has(line, "unknown command"));
  EXPECT_FALSE(has(line, "s3cret"));
}

TEST_F(Streams, fields_can_be_renamed_or_left_out) {
  outbox::RedisPublisher renamed{redis_server().url("?field-payload=data&field-key="),
                                 {.fields = {.id = "uuid", .type = "", .headers = ""}}};
  const Delivery message = to("");
  ASSERT_EQ(send(renamed, {message}), Texts{"delivered"});
  const auto page = redis.call({"XRANGE", name, "-", "+"});
  Texts fields;
  const redisReply& entry = *page->element[0]->element[1];
  for (const redisReply* field : std::span{entry.element, entry.elements}) fields.emplace_back(field->str);
  EXPECT_EQ(fields, (Texts{"uuid", message.message_id, "data", "1"}));
}

TEST_F(Streams, are_trimmed_only_when_that_is_asked_for) {
  const std::vector batch(1000, to(""));
  send(publisher, batch);
  EXPECT_EQ(redis.length(name), 1000);
  send(outbox::RedisPublisher{redis_server().url("?max-length=300")}, batch);
  EXPECT_TRUE(redis.length(name) >= 300 && redis.length(name) < 500) << redis.length(name);
}

TEST_F(Streams, wait_aof_on_a_server_that_lacks_it_is_an_outage_that_says_so) {
  EXPECT_TRUE(is(send(outbox::RedisPublisher{redis_server().url("?wait-aof=true")}, {to("")}).at(0), "unavailable",
                 "Redis 7.2"));
}

TEST_F(ExclusiveStreams, redis_8_as_a_replica_must_have_a_message_before_it_is_delivered) {
  outbox::RedisPublisher careful{redis_server().url("?wait-replicas=1"), {.timeout = 1s}};
  redis.call({"SET", name + ".taken", ""});
  const Texts lines = send(careful, {to(""), to(".taken")});
  EXPECT_TRUE(is(lines.at(0), "unavailable", "reached 0 of 1 replicas"));
  EXPECT_TRUE(is(lines.at(1), "refused", "WRONGTYPE"));

  const Redis replica{server_address("redis-8")};
  replica.call({"REPLICAOF", "127.0.0.1", std::to_string(redis_server().port)});
  const AtExit restore{[&] { replica.call({"REPLICAOF", "NO", "ONE"}); }};
  ASSERT_TRUE(eventually([&] { return has(replica.call({"INFO", "replication"})->str, "master_link_status:up"); }));
  ASSERT_TRUE(eventually([&] { return send(careful, {to("")}) == Texts{"delivered"}; }));
  EXPECT_EQ(replica.length(name), redis.length(name));
  EXPECT_TRUE(
      is(send(outbox::RedisPublisher{server_address("redis-8").url()}, {to("")}).at(0), "unavailable", "READONLY"));
}

TEST_F(ExclusiveStreams, redis_8_must_have_a_message_on_disk_before_it_is_delivered) {
  const Address server = server_address("redis-8");
  outbox::RedisPublisher careful{server.url(), {.timeout = 1s, .wait_aof = true}};
  EXPECT_TRUE(eventually([&] { return send(careful, {to("")}) == Texts{"delivered"}; }));
  EXPECT_TRUE(
      is(send(outbox::RedisPublisher{server.url("?wait-aof=1&wait-replicas=1"), {.timeout = 1s}}, {to("")}).at(0),
         "unavailable", "0 of 1 replicas"));

  const AtExit restore = set_in_redis("appendfsync", "no", server);
  EXPECT_TRUE(is(send(careful, {to("")}).at(0), "unavailable", "did not fsync"));
}

TEST_F(ExclusiveStreams, errors_about_the_server_are_unavailable) {
  for (const auto& [setting, error] :
       {std::pair{"maxmemory", "OOM"}, std::pair{"min-replicas-to-write", "NOREPLICAS"}}) {
    {
      const AtExit restore = set_in_redis(setting, "1");
      const std::string line = send(publisher, {to("")}).at(0);
      EXPECT_TRUE(has(line, "unavailable: ") && has(line, error)) << line;
    }
    EXPECT_EQ(send(publisher, {to("")}), Texts{"delivered"});
  }
}

TEST_F(ExclusiveStreams, payload_over_the_servers_limit_is_refused_and_costs_its_neighbours_nothing) {
  for (const char* setting : {"proto-max-bulk-len", "client-query-buffer-limit"}) {
    const AtExit restore = set_in_redis(setting, "1mb");
    outbox::RedisPublisher fresh{redis_server().url()};
    const Texts lines = send(fresh, {to(""), to("", 2U << 20U), to("", 1'000'001), to("")});
    EXPECT_TRUE(has(lines.at(1), "refused: the payload has 2097152 bytes"));
    EXPECT_EQ(std::ranges::count(lines, "delivered"), 3);
    Redis{}.call({"CONFIG", "SET", setting, "4mb"});
    EXPECT_EQ(send(fresh, {to("", 2U << 20U)}), Texts{"delivered"}) << "once the limit is raised";
  }
}

TEST(RedisOnTheHostsThread, write_to_a_dead_socket_raises_no_sigpipe) {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  outbox::detail::redis::Connection redis{outbox::detail::redis::parse_settings(redis_server().url(), {}), {}};
  shutdown(redis.socket().fd(), SHUT_RDWR);
  EXPECT_TRUE(fails(ErrorKind::connection_lost, "Broken pipe", [&] { redis.call({"PING"}); }));
  EXPECT_EQ(std::signal(SIGPIPE, before), SIG_DFL);
}

}  // namespace
}  // namespace support

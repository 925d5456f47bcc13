#include <fstream>
#include <outbox/operations.hpp>

#include "support/brokers.hpp"
#include "support/http_client.hpp"

namespace support {
namespace {

class OnCall : public OnServers {
 public:
  /// The exit code, a space, and both outputs.
  [[nodiscard]] std::string tool(Texts arguments) const {
    arguments.insert(arguments.begin(), {"env", "OUTBOX_DB=" + address.url(), program("outboxctl")});
    Process process{arguments};
    const int code = process.wait();
    return std::to_string(code) + " " + process.output();
  }
  [[nodiscard]] nlohmann::json json(Texts arguments) const {
    arguments.emplace_back("--json");
    const std::string output = tool(arguments);
    return nlohmann::json::parse(output.substr(output.find_first_of("{[")));
  }

  static std::string page_of(const Process& process) {
    EXPECT_TRUE(eventually([&] { return has(process.output(), "the dashboard is at "); })) << process.output();
    const std::string from = process.output().substr(process.output().find("http://"));
    return from.substr(0, from.find('\n'));
  }
};

TEST_F(OnCall, finds_the_poison_message_and_mends_it_without_sql_or_a_raw_byte_on_the_terminal) {
  Redis{}.call({"SET", name + "-wrong", ""});
  const std::string payload("\x1b[2J\xC2\x9B\0\xFF", 8);
  commit(
      {{.aggregate_type = "T", .aggregate_id = "\x1b]0;\xC2\x9B", .payload = payload, .destination = name + "-wrong"},
       {.aggregate_type = "T", .aggregate_id = "\x1b]0;\xC2\x9B", .payload = "behind"}});
  EXPECT_TRUE(has(tool({"status"}), "3 pending       2, the oldest for"));
  const Process relay{
      {program("outboxctl"), "relay", "--db", address.url(), "--to", redis_server().url(), "--lease", "1500ms"}};
  ASSERT_TRUE(eventually(
      [&] { return json({"status"})["blocked_keys"] == 1 && has(tool({"status"}), "route default  available"); }));
  EXPECT_TRUE(has(tool({"status", "--stall-after", "1ms"}), "Keys blocked by a refused message: 1"));
  EXPECT_EQ(json({"list", "--blocked"}).at(0)["behind"], 1);
  for (const Texts& command :
       {Texts{"list"}, Texts{"list", "--blocked"}, Texts{"show", "1"}, Texts{"show", "1", "--json"}}) {
    const std::string output = tool(command);
    EXPECT_TRUE(output.starts_with("0 ") && has(output, "WRONGTYPE")) << output;
    EXPECT_EQ(output.find_first_of(std::string("\x1b\x9B\0\xFF", 4)), std::string::npos);
  }
  EXPECT_EQ(tool({"show", "1", "--payload"}), "0 " + payload);

  EXPECT_TRUE(has(tool({"retry", "1"}), "retry: 1 done"));
  EXPECT_TRUE(has(tool({"skip", "--key", ""}), "2 outboxctl: a filter is empty"));
  EXPECT_EQ(json({"skip", "--type", "T"})["changed"], 1);
  EXPECT_EQ(json({"retry", "--all"})["matched"], 0);
  ASSERT_TRUE(drains());
  EXPECT_TRUE(tool({"status"}).starts_with("0 "));
  EXPECT_TRUE(has(tool({"skip", "1"}), "3 nothing to skip"));
  EXPECT_TRUE(has(tool({"show", "99"}), "3 outboxctl: no message"));

  EXPECT_TRUE(tool({"pause"}).starts_with("0 "));
  EXPECT_EQ(json({"status"})["paused"], true);
  EXPECT_TRUE(has(tool({"replay", "--since", "1h", "--dry-run"}), "0 would replay 1 message, ids 2 to 2"));
  EXPECT_TRUE(has(tool({"replay", "--all"}), "about to replay 1 message"));
  EXPECT_EQ(json({"resume"})["paused"], false);
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(stream()), (Texts{"behind", "behind"}));
}

TEST_F(OnCall, purge_spares_pending_rows_without_its_flag_and_bad_input_names_its_cause) {
  commit(numbered(3, 1));
  db.run("UPDATE outbox_messages SET status = IF(id = 1, 'PUBLISHED', 'DEAD') WHERE id < 3");
  EXPECT_TRUE(has(tool({"purge"}), "2 outboxctl: purge needs ids, a filter"));
  EXPECT_TRUE(has(tool({"purge", "--older-than", "7"}), "2 outboxctl: '7' is not a duration"));
  EXPECT_TRUE(has(tool({"replay", "--since", "01/02/2027"}), "2 outboxctl: '01/02/2027' is not a time"));
  EXPECT_TRUE(has(tool({"list", "--status", "stuck"}), "pending, published or dead"));
  EXPECT_FALSE(has(tool({"skip", "mysql://app:s3cret@db/shop"}), "s3cret"));
  EXPECT_TRUE(has(tool({"purge", "--status", "pending"}), "--delete-undelivered"));
  EXPECT_TRUE(has(tool({"purge", "--older-than", "7D"}), "0 nothing to purge"));
  EXPECT_TRUE(has(tool({"purge", "--all", "--dry-run"}), "would purge 1 message"));
  EXPECT_EQ(db.count(), 3);
  EXPECT_TRUE(has(tool({"purge", "1,2", "3"}), "3 outboxctl: about to purge 1 message"));
  EXPECT_EQ(json({"purge", "--status", "DEAD"})["changed"], 1);
  EXPECT_EQ(db.pending(), 1);
  EXPECT_EQ(json({"purge", "--status", "pending", "--delete-undelivered"})["changed"], 1);
  EXPECT_TRUE(has(tool({"relay", "--to", redis_server().url(), "--listen", "0.0.0.0:0"}),
                  "2 outboxctl: the dashboard shows payloads"));
}

TEST_F(OnCall, flags_win_over_the_environment) {
  commit(numbered(1, 1));
  EXPECT_TRUE(has(output_of({"env", "OUTBOX_DB=" + address.in("absent").url(), "OUTBOX_TABLE=absent",
                             program("outboxctl"), "list", "--db", address.url(), "--table", "outbox_messages"}),
                  "PENDING"));
}

TEST_F(OnCall, adopts_and_is_a_doctor) {
  db.run("CREATE TABLE theirs (id SERIAL, aggregate_type TEXT, stuff TEXT, status TEXT)");
  db.run("INSERT INTO theirs VALUES (1, 'T', 'x', 'todo')");
  EXPECT_TRUE(has(tool({"adopt", "--from", "theirs"}), "2 outboxctl: no column of 'theirs' looks like payload"));
  EXPECT_EQ(json({"adopt", "--from", "theirs", "--map", "payload=stuff,aggregate_id=", "--pending", "todo"})["adopted"],
            1);
  EXPECT_TRUE(has(tool({"doctor", "--to", "REDIS" + redis_server().url().substr(5)}), "no problem found"));
  EXPECT_TRUE(has(tool({"doctor"}), "No broker was checked"));
  EXPECT_TRUE(has(tool({"doctor", "--route", "a=" + server_address("kafka").url()}), "3 PROBLEM  Kafka at"));
  EXPECT_EQ(json({"doctor", "--db", address.as("dev:wrong").url()}).at(0)["code"], "database");
}

TEST_F(OnCall, promtool_accepts_the_metrics_and_the_alert_rules_which_name_only_those) {
  Proxy down{redis_server().port};
  down.set(Proxy::Verdict::cut);
  const std::string odd_route = "a\"b\\\x1b*";
  const Process relay{{program("outboxctl"), "relay", "--db", address.url(), "--to", redis_server().url(), "--lease",
                       "1", "--listen", "0", "--route", odd_route + "=" + redis_server().at(down.port()).url()}};
  const std::string page = page_of(relay);
  commit({order(1, "1"), {.destination = odd_route}});
  std::string metrics;
  ASSERT_TRUE(eventually(
      [&] { return has(metrics = http("GET", page + "metrics").body, "outbox_recent_latency_p99_seconds"); }));
  EXPECT_TRUE(has(metrics, R"(route="a\"b\\\\x1b*"})"));
  EXPECT_TRUE(has(metrics, "outbox_relay_latency_seconds_bucket{table=\"outbox_messages\",le=\"+Inf\"} 1\n"));
  std::ofstream{server_file(name)} << metrics;
  const std::string promtool = environment("OUTBOX_PROMTOOL");
  const std::string rules = OUTBOX_EXAMPLES "/prometheus/alerts.yml";
  EXPECT_EQ(output_of({"sh", "-c", R"("$0" check metrics <"$1")", promtool, server_file(name)}), "");
  EXPECT_TRUE(has(output_of({promtool, "check", "rules", rules}), "SUCCESS"));
  const std::string text = read_file(rules);
  for (auto at = text.find("(outbox_"); at != std::string::npos; at = text.find("(outbox_", at + 1)) {
    EXPECT_TRUE(has(metrics, "\n" + text.substr(at + 1, text.find_first_of(")[", at) - at - 1) + "{"));
  }
}

TEST_F(OnCall, one_url_that_is_down_while_another_answers_is_not_the_route) {
  const HttpServer healthy;
  Proxy down{healthy.address().port};
  down.set(Proxy::Verdict::cut);
  const auto resolve = [&](const std::string& to) {
    return outbox::Webhook{healthy.address().at(to == "down" ? down.port() : healthy.address().port).url()};
  };
  auto options = quick();
  options.lease = 1500ms;
  const auto relay = start(store, outbox::WebhookPublisher{resolve}, options);
  outbox::Operations operations{store};
  commit({{.destination = "down"}});
  ASSERT_TRUE(eventually([&] { return operations.status().routes.size() == 2 && !operations.status().healthy(); }));
  commit({{.destination = "up"}});
  ASSERT_TRUE(eventually([&] { return operations.status().healthy(); }));
  EXPECT_TRUE(operations.status().routes.at(1).unavailable_for);
}

TEST_F(OnCall, confirm_serves_the_truth_and_keeps_the_retention) {
  const std::string kafka = server_address("kafka").url();
  const Texts ids = commit(numbered(2, 1));
  Delivery record = to(name, 1, {{"outbox-row", "2"}});
  record.message_id = ids[1];
  ASSERT_EQ(send(outbox::KafkaPublisher{kafka}, {record}), Texts{"delivered"});
  const Process confirm{{program("outboxctl"), "confirm", "--db", address.url(), "--from", kafka, "--topics", name,
                         "--listen", "0", "--retention", "1s"}};
  const std::string page = page_of(confirm);
  nlohmann::json status;
  ASSERT_TRUE(eventually([&] {
    return (status = nlohmann::json::parse(http("GET", page + "api/status").body)["status"])["latency"].is_object();
  }));
  EXPECT_TRUE(status["deliverer"] == "debezium" && status["pending"] == 1) << status;
  EXPECT_TRUE(eventually([&] { return db.run("SELECT id FROM outbox_messages") == Texts{"1"}; }));
}

}  // namespace
}  // namespace support

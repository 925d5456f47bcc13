// Routes whose sends overlap, with and without endpoints.
#include "support/intercepted.hpp"
#include "support/pipelined.hpp"
#include "support/stepped.hpp"

namespace support {
namespace {

using outbox::detail::Engine;

/// A send stays open until the recorder's rule gives it a reason other than "hang".
class Overlapping : public Stepped {
 public:
  std::map<std::string, std::string> moved;  ///< Destinations whose endpoint has another name.
  std::map<std::string, std::size_t> most_open;
  Reads reads;
  std::function<Outcome(const Delivery&)> rule = [](const Delivery& /*message*/) { return Outcome::delivered(); };

  static Outcome hang() { return Outcome::unavailable("hang"); }

  void start(outbox::detail::SendLimits limits = {.in_flight = 100, .per_endpoint = 8}) {
    Pipelined publisher{[this](std::span<const Delivery* const> open) { return settle(open); }, limits,
                        [this](const std::string& to) { return moved.contains(to) ? moved.at(to) : to; }};
    engine_.emplace(
        counting(store, reads), outbox::detail::routing_of(std::move(publisher)), options,
        [this] { return clock.now(); }, 1);
    engine_->start({});
    run(0ms);
  }

  /// `ManualRelay::step` would wait for the sends that hang.
  void run(std::chrono::milliseconds time) {
    for (auto left = time; left >= 0ms; left -= 50ms) {
      if (left < time) clock.advance(50ms);
      for (int quiet = 0; quiet < 3; ++quiet) {
        if (take_turns()) quiet = 0;
      }
    }
  }

  void commit_to(const std::string& destination, std::vector<Message> messages) const {
    for (Message& message : messages) {
      message.destination = destination;
      message.aggregate_type = destination;
    }
    commit(messages);
  }

  [[nodiscard]] std::ptrdiff_t attempts_at(const std::string& destination) const {
    return std::ranges::count(recorder.attempts(), destination, &Delivery::destination);
  }
  [[nodiscard]] outbox::RelayStats stats() const { return engine_ ? engine_->stats() : outbox::RelayStats{}; }

 private:
  bool take_turns() {
    if (!engine_) return false;
    std::mutex mutex;
    Engine::Lock lock{mutex};
    bool worked = false;
    for (std::size_t role = 0; role < engine_->roles(); ++role) {
      engine_->hurry_marks();
      if (engine_->due(role, clock.now()) > clock.now()) continue;
      answered_ = false;
      engine_->turn(role, clock.now(), lock);
      engine_->log(lock);
      worked = worked || answered_ || role < outbox::detail::first_send_role;
    }
    return worked;
  }

  Pipelined::Answers settle(std::span<const Delivery* const> open) {
    Pipelined::Answers answers;
    std::map<std::string, std::size_t> now_open;
    for (const Delivery* message : open) {
      const std::string& to = message->destination;
      most_open[to] = std::max(most_open[to], ++now_open[to]);
      const Outcome outcome = rule(*message);
      if (outcome.reason == "hang") continue;
      recorder.answer_next(outcome);
      answers.push_back({message, recorder(*message)});
      answered_ = true;
    }
    return answers;
  }

  std::optional<Engine> engine_;
  bool answered_ = false;
};

TEST_F(Overlapping, dead_endpoint_is_probed_with_backoff_holds_no_memory_and_delays_no_other) {
  options.max_batch_messages = 20;
  rule = [](const Delivery& m) { return m.destination == "dead" ? Outcome::unavailable("410") : Outcome::delivered(); };
  commit_to("dead", numbered(1000, 500));
  commit_to("well", numbered(100, 10));
  start();
  EXPECT_EQ(recorder.delivered().size(), 100U);
  EXPECT_EQ(stats().buffered_bytes, 0U);
  EXPECT_EQ(attempts_at("dead"), 4);
  run(20s);
  EXPECT_EQ(attempts_at("dead"), 8) << "one probe each after 1, 3, 7 and 15 s";
  const outbox::RouteStats route = stats().routes.at(0);
  ASSERT_EQ(route.unavailable_endpoints.size(), 1U);
  EXPECT_EQ(route.unavailable_endpoints[0].name + route.error, "dead410");
  EXPECT_EQ(route.unavailable_for, 20s);
  EXPECT_TRUE(has(log.text(), "dead on route 'default' is unavailable, retrying in 1 s: 410"));

  rule = [](const Delivery& /*message*/) { return Outcome::delivered(); };
  run(12s);
  EXPECT_EQ(store.pending(), 0U);
  EXPECT_EQ(stats().refused, 0U);
  EXPECT_EQ(most_open.at("dead"), 8U);
  EXPECT_EQ(stats().routes.at(0).unavailable_for, std::nullopt);
}

TEST_F(Overlapping, endpoint_that_hangs_gives_way_whether_it_has_many_keys_or_one) {
  options.max_batch_messages = 20;
  rule = [](const Delivery& m) { return m.destination == "well" ? Outcome::delivered() : hang(); };
  commit_to("many", numbered(1000, 1000));
  commit_to("one", numbered(1000, 1));
  commit_to("well", numbered(100, 10));
  start();
  run(600ms);
  EXPECT_EQ(recorder.delivered().size(), 100U);
  EXPECT_EQ(most_open.at("many"), 4U);
  commit_to("well", numbered(1, 1));
  run(50ms);
  EXPECT_EQ(recorder.delivered().size(), 101U);

  rule = [](const Delivery& /*message*/) { return Outcome::delivered(); };
  run(0ms);
  EXPECT_EQ(store.pending(), 0U);
}

TEST_F(Overlapping, backlog_is_read_in_bulk_again_once_a_stall_is_over) {
  for (const std::size_t per_endpoint : {0U, 8U}) {
    rule = [](const Delivery& /*message*/) { return hang(); };
    commit_to("a", numbered(20'000, 1000));
    start({.in_flight = 1000, .per_endpoint = per_endpoint});
    run(1s);
    reads = {};
    rule = [](const Delivery& /*message*/) { return Outcome::delivered(); };
    run(0ms);
    EXPECT_EQ(store.pending(), 0U);
    EXPECT_LE(reads.rows, 25'000U) << per_endpoint;
    EXPECT_LE(reads.fetches, per_endpoint == 0 ? 30U : 100U) << per_endpoint;
    clock.advance(options.lease);
  }
}

TEST_F(Overlapping, keys_that_fell_behind_in_a_stall_catch_up_so_that_the_rest_is_read_once) {
  options.max_batch_messages = 100;
  rule = [](const Delivery& /*message*/) { return hang(); };
  commit_to("a", numbered(1000, 50));
  start({.in_flight = 1000});
  run(1s);
  commit_to("a", numbered(10'000, 50));
  clock.advance(50ms);
  reads = {};
  rule = [](const Delivery& /*message*/) { return Outcome::delivered(); };
  run(0ms);
  EXPECT_EQ(store.pending(), 0U);
  EXPECT_LE(reads.rows, 11'500U);
}

TEST_F(Overlapping, keys_that_catch_up_hold_back_no_trickle_and_no_backlog_once_they_stall_again) {
  options.max_batch_messages = 100;
  int allowance = 0;
  rule = [&](const Delivery& m) { return m.destination != "a" || allowance-- > 0 ? Outcome::delivered() : hang(); };
  commit_to("a", numbered(5000, 50));
  start({.in_flight = 1000});
  run(1s);
  // Few enough that they stall again with reloads still owed.
  allowance = 200;
  run(0ms);
  commit_to("few", std::vector(5, Message{.payload = std::string(20'000, 'x')}));
  run(50ms);
  EXPECT_EQ(attempts_at("few"), 5);
  commit_to("many", numbered(500, 50));
  run(150ms);
  EXPECT_EQ(attempts_at("many"), 500);
}

TEST_F(Overlapping, backlog_of_other_keys_takes_turns_with_a_long_catch_up) {
  options.max_batch_messages = 100;
  rule = [](const Delivery& /*message*/) { return hang(); };
  commit_to("a", numbered(10'000, 50));
  start({.in_flight = 1000});
  run(1s);
  commit_to("b", numbered(500, 50));
  clock.advance(50ms);
  std::size_t to_a = 0;
  rule = [&](const Delivery& m) { return m.destination != "a" || ++to_a <= 3000 ? Outcome::delivered() : hang(); };
  run(0ms);
  EXPECT_EQ(attempts_at("b"), 500);
}

TEST_F(Overlapping, slow_endpoint_costs_at_most_three_reads_of_a_row) {
  int allowance = 0;
  rule = [&](const Delivery& /*message*/) { return allowance-- > 0 ? Outcome::delivered() : hang(); };
  commit_to("slow", numbered(10'000, 500));
  start();
  for (int step = 0; step < 1000 && store.pending() > 0; ++step) {
    allowance = 20;
    run(150ms);
  }
  EXPECT_EQ(store.pending(), 0U);
  EXPECT_LE(reads.rows, 30'000U);
}

TEST_F(Overlapping, key_that_is_read_again_does_not_wait_for_the_queue_of_another_endpoint) {
  bool refuses = true;
  rule = [&](const Delivery& m) {
    if (m.destination == "slow") return hang();
    return std::exchange(refuses, false) ? Outcome::refused("once") : Outcome::delivered();
  };
  commit_to("slow", numbered(2000, 2000));
  commit_to("well", numbered(500, 1));
  start();
  run(1s);
  EXPECT_EQ(recorder.delivered().size(), 500U);
}

TEST_F(Overlapping, endpoints_that_hang_leave_memory_and_connections_for_the_others) {
  options.max_batch_bytes = 1000;
  rule = [](const Delivery& m) { return m.destination == "well" ? Outcome::delivered() : hang(); };
  for (const std::size_t bytes : {300U, 3000U, 9000U, 9001U, 9002U}) {
    std::vector<Message> large = numbered(40, 10);
    for (Message& message : large) message.payload.resize(bytes);
    commit_to("large" + std::to_string(bytes), large);
  }
  for (int i = 0; i < 6; ++i) commit_to("small" + std::to_string(i), numbered(10, 10));
  commit_to("well", numbered(100, 10));
  start({.in_flight = 24, .per_endpoint = 8});
  run(2s);
  EXPECT_EQ(recorder.delivered().size(), 100U);
  EXPECT_EQ(most_open.at("large3000"), 1U);
}

TEST_F(Overlapping, keys_that_keep_failing_together_while_others_get_through_stop_pausing_their_endpoint) {
  rule = [](const Delivery& m) {
    return m.aggregate_id.starts_with("bad") ? Outcome::unavailable("timed out") : Outcome::delivered();
  };
  commit_to("a", numbered(2, 2, "bad"));
  start();
  commit_to("a", numbered(1, 1));
  run(100s);
  EXPECT_EQ(stats().routes.at(0).unavailable_for, std::nullopt);
  commit_to("a", numbered(1, 1));
  run(50ms);
  EXPECT_EQ(store.pending(), 2U);
}

TEST_F(Overlapping, retry_after_pauses_the_endpoint_though_other_answers_come_with_it) {
  rule = [&](const Delivery& m) {
    return recorder.attempts().empty() ? Outcome::unavailable("429", 30s) : refuse_bad(m);
  };
  commit_to("busy", numbered(20, 20));
  start();
  run(29s);
  EXPECT_EQ(attempts_at("busy"), 4);
  run(1s);
  EXPECT_EQ(store.pending(), 0U);
}

TEST_F(Overlapping, retry_after_on_a_refusal_outlasts_the_cap) {
  rule = [&](const Delivery& m) { return m.attempts == 0 ? Outcome::refused("500", 100s) : Outcome::delivered(); };
  commit_to("a", numbered(1, 1));
  start();
  run(99s);
  EXPECT_EQ(store.pending(), 1U);
  run(1s);
  EXPECT_EQ(store.pending(), 0U);
}

TEST_F(Overlapping, keys_follow_a_destination_that_moves_to_another_endpoint) {
  rule = [&](const Delivery& /*message*/) {
    return moved.empty() ? Outcome::unavailable("down") : Outcome::delivered();
  };
  commit_to("a", numbered(1000, 1000));
  start();
  moved["a"] = "new";
  run(3s);
  EXPECT_EQ(store.pending(), 0U);
  run(121s);
  EXPECT_EQ(stats().routes.at(0).unavailable_for, std::nullopt) << "the old one is forgotten";
}

TEST_F(Overlapping, endpoints_take_turns_at_the_connections) {
  commit_to("first", numbered(500, 500));
  commit_to("second", numbered(1, 1));
  start({.in_flight = 2, .per_endpoint = 2});
  EXPECT_EQ(recorder.delivered().at(1).destination, "second");
}

TEST_F(Overlapping, sends_that_fail_one_by_one_count_as_one_failure_of_the_route) {
  std::size_t failed = 0;
  rule = [&](const Delivery& m) {
    return std::stoul(m.payload) <= failed ? Outcome::unavailable("timed out") : hang();
  };
  commit_to("a", numbered(10, 10));
  start({});
  for (failed = 1; failed <= 10; ++failed) run(0ms);
  rule = [](const Delivery& /*message*/) { return Outcome::delivered(); };
  run(1s);
  EXPECT_EQ(store.pending(), 0U);
}

TEST_F(Overlapping, message_that_fails_amid_answers_backs_off_by_itself) {
  rule = [](const Delivery& m) { return m.aggregate_id == "0" ? Outcome::unavailable("503") : Outcome::delivered(); };
  commit_to("a", numbered(200, 2));
  start({});
  EXPECT_EQ(attempts_at("a"), 101);
  EXPECT_TRUE(has(log.text(), "gets no answer though others do"));
}

}  // namespace
}  // namespace support

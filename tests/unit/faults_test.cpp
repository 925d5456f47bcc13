// Seeded runs of the real engine under random faults. The roles take turns in any order, and others take
// theirs while a send is under way.
#include <deque>
#include <map>
#include <random>
#include <set>

#include "support/lost_replies.hpp"
#include "support/pipelined.hpp"
#include "support/stepped.hpp"

namespace support {
namespace {

using outbox::detail::Engine;
using outbox::testing::MemoryConnection;
using outbox::testing::Status;

class World {
 public:
  explicit World(unsigned seed) : random_{seed} {
    for (auto& relay : relays_) relay = make_relay();
    while (writers_.size() < keys) writers_.emplace_back(store_);
  }

  void act() {
    const auto dice = random_() % 1000;
    if (dice < 200) return write();
    if (dice < 260) return advance(std::chrono::milliseconds{random_() % 700});
    if (dice < 265) return database_clock_.advance(5s);  // Ends a lease behind its holder's back.
    if (dice < 275) return store_.set_available(random_() % 4 != 0);
    if (dice < 280) {
      broker_down_ = random_() % 3 == 0;
    } else if (dice < 282 && depth_ == 0) {
      relays_.at(random_() % 2) = make_relay();  // A crash.
    } else {
      take_turn(random_() % 2, random_() % relays_[0]->roles());
    }
  }

  void heal_and_drain() {
    faults_ = broker_down_ = false;
    store_.set_available(true);
    for (int round = 0; round < 20'000 && store_.pending() > 0; ++round) {
      for (std::size_t role = 0; role < relays_[0]->roles(); ++role) take_turn(0, role);
      advance(50ms);
    }
  }

  void check() const {
    std::set<std::string> received;
    for (const Delivery& message : arrivals_) received.insert(message.message_id);
    const auto rows = store_.messages();
    for (const auto& row : rows) {
      ASSERT_EQ(row.status, Status::published);
      ASSERT_TRUE(received.contains(row.message_id));
    }
    ASSERT_GT(rows.size(), 20U);
    ASSERT_TRUE(all_in_order(arrivals_, rows.size(), arrivals_.size()));
  }

 private:
  static constexpr std::size_t keys = 12;

  void advance(std::chrono::milliseconds by) const {
    clock_.advance(by);
    database_clock_.advance(by);
  }

  std::unique_ptr<Engine> make_relay() {
    const outbox::RelayOptions options{.retry = {.initial = 200ms, .cap = 1s},
                                       .lease = 1s,
                                       .reconnect = {.initial = 50ms, .cap = 200ms},
                                       .max_batch_messages = 1 + random_() % 5,
                                       .max_unsettled = 1 + random_() % 20,
                                       .log = {},
                                       .workers = 2};
    const auto one = [this](const Delivery& message) { return send({&message, 1}).front(); };
    const auto some = [this](std::span<const Delivery* const> open) { return settle_some(open); };
    auto routing = outbox::Router{}
                       .add("0.*", Batched{[this](std::span<const Delivery> batch) { return send(batch); }})
                       .add("1.*", one)
                       .add("2.*", Pipelined{some, {.in_flight = 3}})
                       .add("*", Pipelined{some, {.in_flight = 3, .per_endpoint = 1 + random_() % 2}})
                       .routing();
    auto engine = std::make_unique<Engine>(
        losing_replies(store_, [this](auto /*call*/) { return faults_ && random_() % 15 == 0; }), std::move(routing),
        options, [this] { return clock_.now(); }, random_());
    engine->start({});
    return engine;
  }

  /// Each key has one writer, whose transactions stay open across those of the others.
  void write() {
    const std::size_t key = random_() % keys;
    MemoryConnection& connection = writers_[key];
    try {
      if (random_() % 8 == 0) return connection.rollback();
      if (random_() % 2 == 0) return connection.commit();
      connection.begin();
      Message message = order(key, std::to_string(++written_));
      message.destination = std::to_string(key % 5) + "." + std::to_string(random_() % 2);
      outbox::OutboxWriter{&connection}.write(message);
    } catch (const outbox::Error&) {
      connection.rollback();
    }
  }

  void take_turn(std::size_t relay, std::size_t role) {
    Engine& engine = *relays_.at(relay);
    if (engine.due(role, clock_.now()) > clock_.now() || !busy_.emplace(relay, role).second) return;
    std::mutex mutex;
    Engine::Lock lock{mutex};
    engine.turn(role, clock_.now(), lock);
    engine.log(lock);
    busy_.erase({relay, role});
  }

  std::vector<Outcome> send(std::span<const Delivery> batch) {
    ++depth_;
    for (auto others = faults_ && depth_ < 3 ? random_() % 30 : 0; others > 0; --others) act();
    --depth_;
    std::vector<Outcome> outcomes;
    for (const Delivery& message : batch) {
      const auto dice = faults_ ? random_() % 10 : 9;
      if (broker_down_ || dice < 2) {
        outcomes.push_back(broker_down_ || dice == 0 ? Outcome::unavailable("down") : Outcome::refused("no"));
      } else {
        arrivals_.push_back(message);
        outcomes.push_back(dice == 2 ? Outcome::unavailable("it landed, but the answer was lost")
                                     : Outcome::delivered());
      }
    }
    return outcomes;
  }

  /// Answers for any of the messages that a pipelined sender has open, in any order.
  std::vector<outbox::detail::Answer> settle_some(std::span<const Delivery* const> open) {
    std::vector<outbox::detail::Answer> answers;
    for (const Delivery* message : open) {
      if (random_() % 2 == 0) answers.push_back({message, send({message, 1}).front()});
    }
    return answers;
  }

  std::mt19937 random_;
  outbox::testing::FakeClock clock_;
  outbox::testing::FakeClock database_clock_;
  outbox::testing::MemoryStore store_{database_clock_};
  std::array<std::unique_ptr<Engine>, 2> relays_;
  std::deque<MemoryConnection> writers_;
  std::set<std::pair<std::size_t, std::size_t>> busy_;
  std::vector<Delivery> arrivals_;
  int written_ = 0;
  int depth_ = 0;
  bool faults_ = true;
  bool broker_down_ = false;
};

TEST(Faults, claim_whose_reply_was_lost_is_not_taken_for_an_unbroken_lease) {
  // Only the database's clock jumps, so no audit comes to the rescue.
  const outbox::testing::FakeClock relay_clock;
  const outbox::testing::FakeClock database_clock;
  const outbox::testing::MemoryStore store{database_clock};
  const outbox::testing::RecordingPublisher recorder;
  const outbox::RelayOptions options{.lease = 300ms, .log = {}};
  int claims = 0;
  Engine engine{losing_replies(store, [&](std::string_view call) { return call == "claim" && ++claims == 2; }),
                outbox::detail::routing_of(recorder), options, [&] { return relay_clock.now(); }, 1};
  const auto run_briefly = [&] {
    std::mutex mutex;
    Engine::Lock lock{mutex};
    for (std::size_t turn = 0; turn < 30 * engine.roles(); ++turn) {
      const std::size_t role = turn % engine.roles();
      if (engine.due(role, relay_clock.now()) <= relay_clock.now()) engine.turn(role, relay_clock.now(), lock);
      if (role == 0) relay_clock.advance(10ms);
    }
  };
  engine.start({});
  run_briefly();

  database_clock.advance(1s);
  MemoryConnection connection{store};
  outbox::Transaction transaction{&connection};
  transaction.write(numbered(2, 1));
  transaction.commit();
  recorder.answer_next(Outcome::refused("once"));
  outbox::testing::ManualRelay{store, recorder, options}.step();

  database_clock.advance(2s);
  relay_clock.advance(300ms);
  run_briefly();
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"1", "2"}));
}

TEST(Faults, never_lose_invent_or_reorder_a_message) {
  for (unsigned seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    World world{seed};
    for (int i = 0; i < 5000; ++i) world.act();
    world.heal_and_drain();
    ASSERT_NO_FATAL_FAILURE(world.check());
  }
}

}  // namespace
}  // namespace support

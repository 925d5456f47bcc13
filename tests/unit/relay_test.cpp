#include <atomic>
#include <condition_variable>
#include <csignal>

#include "support/checks.hpp"

namespace support {
namespace {

using outbox::testing::MemoryConnection;
using outbox::testing::MemoryStore;

static_assert(outbox::Publisher<void (*)(const Message&)> &&
              outbox::Publisher<Outcome (*)(const Delivery&, std::stop_token)>);
static_assert(!outbox::Publisher<bool (*)(const Message&)> && !outbox::Publisher<int (*)(const Message&)>);

void wait_for_stop(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait(lock, stop, [] { return false; });
}

class Threads : public testing::Test {
 public:
  MemoryStore store;
  outbox::testing::RecordingPublisher recorder;
  outbox::RelayOptions options{.log = {}};

  void commit(const std::vector<Message>& messages) const {
    MemoryConnection connection{store};
    connection.begin();
    outbox::OutboxWriter{&connection}.write(messages);
    connection.commit();
  }
  [[nodiscard]] bool drains() const {
    return eventually([&] { return store.pending() == 0; });
  }
};

TEST_F(Threads, moved_relay_owns_its_store_and_a_move_only_publisher) {
  std::optional<outbox::Relay<outbox::AnyPublisher>> member;
  {
    const MemoryStore local = store;
    outbox::Relay<outbox::AnyPublisher> relay{local, [owned = std::make_unique<int>()](const auto&) { ++*owned; }};
    relay.start();
    member = std::move(relay);
  }
  commit(numbered(3, 1));
  EXPECT_TRUE(drains());
  EXPECT_EQ(member->stats().delivered, 3U);
}

TEST_F(Threads, can_be_stopped_and_started_again_from_many_threads_without_a_repeat) {
  outbox::Relay relay{store, recorder, options};
  commit(numbered(2000, 10));
  {
    std::vector<std::jthread> callers(3);
    for (auto& caller : callers) {
      caller = std::jthread{[&] {
        for (int i = 0; i < 30; ++i) {
          relay.start();
          relay.notify();
          std::this_thread::sleep_for(1ms);
          relay.stop();
        }
      }};
    }
  }
  relay.start();
  EXPECT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 2000));
}

TEST_F(Threads, whatever_a_publisher_or_logger_throws_is_contained) {
  options.log = [](auto /*level*/, auto /*line*/) { throw std::runtime_error{"from the logger"}; };
  commit({order(1, "std"), order(2, "int"), order(3, "fine")});
  outbox::Relay relay{store,
                      [](const Message& message) {
                        if (message.payload == "std") throw std::runtime_error{"line\nbreak"};
                        if (message.payload == "int") throw 42;
                      },
                      options};
  relay.start();
  ASSERT_TRUE(eventually([&] { return store.pending() == 2 && store.messages().at(1).attempts > 0; }));
  EXPECT_EQ(store.messages().at(0).last_error, "line\\x0abreak");
  EXPECT_TRUE(has(store.messages().at(1).last_error, "not a std::exception"));
}

TEST_F(Threads, running_out_of_memory_inside_the_relay_ends_neither_the_process_nor_delivery) {
  Log log;
  options.log = log.logger();
  options.retry.initial = 10ms;
  options.max_batch_messages = 10;
  auto routing = outbox::detail::routing_of(recorder);
  routing.pick = [rows = 0](const Delivery& /*message*/) mutable {
    if (++rows == 55) throw std::bad_alloc{};
    return std::size_t{0};
  };
  commit(numbered(200, 7));
  outbox::detail::Runner runner{store, std::move(routing), options};
  runner.start();
  EXPECT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 200, 54));
  EXPECT_TRUE(eventually([&] { return has(log.text(), "bad_alloc"); }));
}

TEST_F(Threads, publisher_that_returns_because_of_the_stop_has_not_delivered) {
  std::atomic<bool> called = false;
  options.stop_deadline = 200ms;
  commit({order(1, "1")});
  outbox::Relay relay{store,
                      [&](const Message& /*message*/, const std::stop_token& stop) {
                        called = true;
                        wait_for_stop(stop);
                      },
                      options};
  relay.start();
  ASSERT_TRUE(eventually([&] { return called.load(); }));
  relay.stop();
  EXPECT_EQ(store.pending(), 1U);
  EXPECT_EQ(store.messages().at(0).attempts, 0);
}

TEST_F(Threads, stop_lets_the_send_under_way_finish_and_marks_it) {
  std::atomic<bool> called = false;
  options.stop_deadline = 60s;
  commit(numbered(2, 1));
  outbox::Relay relay{store,
                      [&](const Message& /*message*/) {
                        called = true;
                        std::this_thread::sleep_for(500ms);
                      },
                      options};
  relay.start();
  ASSERT_TRUE(eventually([&] { return called.load(); }));
  relay.stop();
  EXPECT_GE(relay.stats().delivered, 1U);
  EXPECT_EQ(store.pending(), 2 - relay.stats().delivered);
  EXPECT_FALSE(relay.stats().holds_lease);
}

TEST_F(Threads, publisher_and_logger_may_call_the_relay) {
  std::optional<outbox::Relay<outbox::AnyPublisher>> relay;
  options.log = [&](auto /*level*/, auto /*line*/) { EXPECT_EQ(relay->stats().routes.size(), 1U); };
  commit(numbered(3, 1));
  relay.emplace(store, [&](const Message& /*message*/) { relay->notify(), relay->stop(); }, options);
  relay->start();
  EXPECT_TRUE(eventually([&] { return store.pending() == 2 && !relay->stats().holds_lease; }));
  relay->stop();
  EXPECT_EQ(store.pending(), 2U);
}

// This program does not link MySQL, whose library would make the whole process ignore the signal.
TEST_F(Threads, broken_pipe_in_a_publisher_does_not_end_the_process) {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  commit({order(1, "1")});
  outbox::Relay relay{store, [](const Message& /*message*/) {
                        std::array<int, 2> ends{};
                        ASSERT_EQ(pipe(ends.data()), 0);
                        close(ends[0]);
                        EXPECT_EQ(write(ends[1], "x", 1), -1);
                        close(ends[1]);
                      }};
  relay.start();
  EXPECT_TRUE(drains());
  EXPECT_EQ(std::signal(SIGPIPE, before), SIG_DFL);
}

TEST_F(Threads, bad_option_is_named) {
  const std::vector<std::pair<outbox::RelayOptions, const char*>> cases{
      {{.poll_interval = 0ms}, "poll_interval"},
      {{.retry = {.initial = -1s}}, "retry.initial"},
      {{.retry = {.cap = std::chrono::milliseconds::max()}}, "retry.cap"},
      {{.retry = {.jitter = 1.5}}, "retry.jitter"},
      {{.max_attempts = -1}, "max_attempts"},
      {{.lease = 5ms}, "lease"},
      {{.stop_deadline = 0s}, "stop_deadline"},
      {{.max_batch_messages = 0}, "max_batch_messages"},
      {{.max_unsettled = 0}, "max_unsettled"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, entry.second, [&] { outbox::Relay{store, recorder, entry.first}; }));
  }
}

TEST(Connecting, is_abandoned_on_stop_when_nothing_can_interrupt_it) {
  const std::stop_source stop;
  const std::stop_source lookup_ends;
  const auto stuck_lookup = [stop, ends = lookup_ends.get_token()] {
    stop.request_stop();
    wait_for_stop(ends);
    return 1;
  };
  EXPECT_EQ(outbox::detail::abandon_on_stop(stuck_lookup, stop.get_token()), std::nullopt);
  lookup_ends.request_stop();
}

}  // namespace
}  // namespace support

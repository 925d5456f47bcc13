#pragma once
#include <array>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "simulation/service.hpp"
#include "support/intercepted.hpp"

namespace simulation {

using namespace std::chrono_literals;
using outbox::detail::Duration;
using outbox::detail::Engine;
using outbox::detail::Time;

inline constexpr std::size_t max_relays = 3;
/// A fiber for each role of each relay. They outlive a run, as making them would take longer than it does.
using Fibers = std::array<std::array<Fiber, 11>, max_relays>;

/// What a run got to, so that one that tests nothing shows.
struct Reach {
  std::size_t messages = 0;
  std::size_t receipts = 0;
  std::size_t steps_with_two_holders = 0;
};

/// One run: up to three real engines on one table, all of whose calls to the database and the broker may interleave.
class World {
 public:
  World(std::uint32_t seed, Fibers& fibers, Reach& reach) : network_{Dice{seed}, {}, false, false, {}}, reach_{&reach} {
    table_->clock = [this] { return now_ + database_skew_; };
    for (SendLimits& limits : routes_) limits = any_limits(dice());
    for (std::size_t i = 0; i < relays_.size(); ++i) {
      relays_[i].fibers = &fibers.at(i);
      restart(relays_[i]);
    }
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() = default;

  /// Returns the breach of a guarantee, or nothing.
  std::string run() {
    // Of several, one may be kept waiting until its lease has gone to another.
    if (dice().healed() && relays_.size() == 1) oracle().bar_repeats();
    for (auto steps = dice().any_of<std::size_t>({100, 300, 1000}); steps > 0 && oracle().breach().empty(); --steps)
      act();
    if (dice().one_in(50)) sit_out_an_outage();
    if (oracle().breach().empty()) heal_and_drain();
    for (Process& relay : relays_) crash(relay);
    reach_->messages += oracle().messages();
    return oracle().breach();
  }

 private:
  struct Process {
    Fibers::value_type* fibers = nullptr;
    std::unique_ptr<Engine> engine;
    bool crashed = false;
    bool frozen = false;
    Duration skew{};
  };

  Dice& dice() { return network_.dice; }
  Oracle& oracle() { return network_.oracle; }

  void act() {
    Process& relay = relays_[dice().below(relays_.size())];
    const std::size_t choice = dice().below(100);
    if (choice < 7) {
      service_.write();
      if (dice().one_in(2)) relay.engine->wake();
    } else if (choice < 20) {
      now_ += dice().any_of<Duration>({1ms, 1ms, 25ms, 25ms, 300ms});
    } else if (choice < 24) {
      if (dice().fault(1)) upset(relay);
    } else if (choice < 27) {
      recover(relay);
    } else {
      step_any_role(relay);
    }
    const auto holds = [&](const Process& one) { return one.engine->scheduler().lease().held(now_ + one.skew); };
    if (std::ranges::count_if(relays_, holds) > 1) ++reach_->steps_with_two_holders;
  }

  void upset(Process& relay) {
    switch (dice().below(10)) {
      case 0:
        return restart(relay);
      case 1:
        return relay.engine->stop();
      case 2:
        relay.frozen = true;
        return;
      case 3:
        database_skew_ += dice().any_of<Duration>({5s, 5s, -1s});
        return;
      case 4:
        relay.skew += 2s;
        return;
      case 5:
        (dice().one_in(2) ? network_.broker_down : network_.database_down) = true;
        return;
      default:
        service_.operate();
        oracle().inspect(*table_);
    }
  }

  void recover(Process& relay) {
    relay.frozen = relay.frozen && !dice().one_in(3);
    network_.broker_down = network_.broker_down && dice().one_in(2);
    network_.database_down = false;
    if (relay.engine->scheduler().stopping() && relay.engine->stopped()) restart(relay);
    if (network_.stragglers.empty()) return;
    std::swap(network_.stragglers[dice().below(network_.stragglers.size())], network_.stragglers.back());
    network_.stragglers.back()();
    network_.stragglers.pop_back();
    oracle().inspect(*table_);
  }

  void step_any_role(Process& relay) {
    const std::size_t roles = relay.engine->roles();
    for (std::size_t turns = 1 + dice().below(4); turns > 0 && !relay.frozen; --turns) {
      const std::size_t first = dice().below(roles);
      for (std::size_t i = 0; i < roles && !step(relay, (first + i) % roles);) ++i;
    }
  }

  /// Takes the role as far as its next wait, if it has anything to do.
  bool step(Process& relay, std::size_t role) const {
    Fiber& fiber = relay.fibers->at(role);
    const Time now = now_ + relay.skew;
    if (fiber.busy()) {
      fiber.resume();
      return true;
    }
    if (relay.engine->due(role, now) > now) return false;
    fiber.start([&engine = *relay.engine, role, now] {
      std::mutex mutex;
      Engine::Lock lock{mutex};
      engine.turn(role, now, lock);
      engine.log(lock);
    });
    return true;
  }

  /// What it was doing unwinds, and has no more effect.
  static void crash(Process& relay) {
    relay.crashed = true;
    for (Fiber& fiber : *relay.fibers) {
      while (fiber.busy()) fiber.resume();
    }
  }

  void restart(Process& relay) {
    crash(relay);
    relay.crashed = relay.frozen = false;
    outbox::detail::Routing routing{
        {}, [](const Delivery& message) { return static_cast<std::size_t>(message.destination[0] - '0'); }};
    for (const SendLimits& limits : routes_)
      routing.targets.push_back({"route", std::make_unique<Sender>(network_, limits, relay.crashed)});
    const outbox::RelayOptions options{
        .retry = {.initial = 50ms, .cap = 1s},
        .max_attempts = dice().any_of({0, 0, 2}),
        .lease = 1s,
        .reconnect = {.initial = 10ms, .cap = 200ms},
        .max_batch_messages = dice().any_of<std::size_t>({1, 3, 8, 100}),
        .max_unsettled = dice().any_of<std::size_t>({1, 5, 20, 100}),
        .log = {},
        .workers = 1 + dice().below(2),
        .retention = dice().any_of<std::chrono::milliseconds>({0s, 1s, outbox::keep_for_ever})};
    const auto few = [&](std::size_t most) { return 2 + dice().below(most - 1); };
    const outbox::detail::Sizes sizes{few(12), few(4), few(12), few(5), few(5), few(30)};
    const outbox::Store store{std::make_shared<outbox::detail::MemoryBackend>(table_)};
    relay.engine = std::make_unique<Engine>(
        support::intercepting(store,
                              [this, &relay](auto name, const auto& perform) { call_database(relay, name, perform); }),
        std::move(routing), options, [this, &relay] { return now_ + relay.skew; }, dice().below(1'000'000), sizes);
    relay.engine->start({});
  }

  void call_database(const Process& relay, std::string_view name, const std::function<void()>& perform) {
    Fiber::yield();
    if (relay.crashed || network_.database_down) support::lose_connection();
    if (dice().fault(40)) {
      if (dice().one_in(2)) network_.stragglers.push_back(perform);
      support::lose_connection();
    }
    perform();
    if (name == "receipt") ++reach_->receipts;
    if (name != "scan" && name != "fetch") oracle().inspect(*table_);
    Fiber::yield();
    if (relay.crashed || dice().fault(40)) support::lose_connection();
  }

  void let_all_work(Duration then_wait) {
    for (Process& relay : relays_) {
      if (relay.engine->scheduler().stopping()) restart(relay);
      for (std::size_t role = 0; role < relay.engine->roles(); ++role) {
        for (int steps = 0; steps < 6 && step(relay, role);) ++steps;
      }
    }
    now_ += then_wait;
  }

  void sit_out_an_outage() {
    network_.broker_down = true;
    for (const Time end = now_ + 2h; now_ < end;) let_all_work(dice().one_in(4) ? 5min : 10ms);
  }

  void heal_and_drain() {
    dice().heal();
    network_.broker_down = network_.database_down = table_->paused = false;
    service_.commit_all();
    for (const auto& straggler : network_.stragglers) straggler();
    oracle().inspect(*table_);
    for (int round = 0; round < 20'000 && !table_->pending.empty(); ++round) let_all_work(50ms);
    if (!table_->pending.empty())
      oracle().require(false, "the outbox did not drain", number_of(table_->rows.at(*table_->pending.begin())));
  }

  Network network_;
  Reach* reach_;
  Time now_;
  Duration database_skew_{};
  std::shared_ptr<MemoryTable> table_ = std::make_shared<MemoryTable>();
  std::vector<SendLimits> routes_ = std::vector<SendLimits>(1 + dice().below(3));
  Service service_{network_, table_, routes_.size()};
  std::vector<Process> relays_ = std::vector<Process>(1 + dice().below(max_relays));
};

}  // namespace simulation

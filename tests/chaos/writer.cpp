// The service of the chaos run. Each transaction takes an account to its next few versions, with a message for each.
//
//   chaos_writer NAME URL ACCOUNTS MESSAGES_A_SECOND DESTINATION...
//
// It prints "committed COUNT", "unknown", or "blocked WHY" if the outbox kept a transaction waiting for a second.
#include <chrono>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "support/postgres.hpp"
#include "support/servers.hpp"

namespace {

using namespace support;

constexpr long threads = 4;

struct Job {
  std::string name;
  std::string url;
  long accounts;
  long rate;
  std::vector<std::string> destinations;
};

/// In one piece, whatever the other threads print.
void say(std::ostream& out, const std::string& line) { out << line + "\n" << std::flush; }

/// As the driver's audit expects it.
std::string filler(long seed) {
  std::string bytes(static_cast<std::size_t>(seed % 2000 == 0 ? 100'000 : seed % 400), '\0');
  for (char& byte : bytes) byte = static_cast<char>(seed++);
  return bytes;
}

/// Has accounts of its own, so that no writer waits for another.
class Writer {
 public:
  Writer(const Job& job, long number) : job_{&job}, number_{number} {}

  template <class Connection>
  [[noreturn]] void run(const char* lock_timeouts) {
    for (;; std::this_thread::sleep_for(100ms)) {
      try {
        const Connection db{job_->url};
        db.run(lock_timeouts);
        for (;;) keep_pace(transfer(db));
      } catch (const outbox::Error& error) {
        using enum outbox::ErrorKind;
        if (error.kind() == commit_outcome_unknown) say(std::cout, "unknown");
        // With listen_notify, commits wait for each other.
        if (error.kind() == deadlock || (error.kind() == lock_timeout && !committing_))
          say(std::cout, std::string{"blocked "} + error.what());
        say(std::cerr, error.what());
      } catch (const std::exception& error) {
        // Our own statements wait only for a connection of ours that the server has yet to find dead.
        say(std::cerr, error.what());
      }
    }
  }

 private:
  long below(long count) { return std::uniform_int_distribution<long>{0, count - 1}(random_); }

  /// Returns the number of messages.
  long transfer(const auto& db) {
    // A third goes to one hot account for each destination.
    const long routes = std::ssize(job_->destinations);
    const long group = below(3) == 0 ? 0 : below(job_->accounts / threads / routes);
    const long account = (group * threads + number_) * routes + below(routes);
    const long count = 1 + below(30);
    const long token = below(1'000'000'000'000);
    const std::string id = std::to_string(account);

    committing_ = false;
    outbox::Transaction transaction{db.get()};
    const long first = 1 + std::stol(db.value("SELECT version FROM accounts WHERE id = " + id + " FOR UPDATE"));
    const std::string last = std::to_string(first + count - 1);
    db.run("UPDATE accounts SET version = " + last + " WHERE id = " + id);
    db.run("INSERT INTO transfers VALUES (" + id + ", " + std::to_string(first) + ", " + last + ", " +
           std::to_string(token) + ")");
    for (long version = first; version < first + count; ++version) transaction.write(message(account, version, token));
    transaction.flush();
    // Its ids are drawn, and those of others commit meanwhile.
    if (below(10) == 0) std::this_thread::sleep_for(std::chrono::milliseconds{below(below(20) == 0 ? 1500 : 60)});
    if (below(20) == 0) return 0;
    committing_ = true;
    transaction.commit();
    say(std::cout, "committed " + std::to_string(count));
    return count;
  }

  [[nodiscard]] outbox::Message message(long account, long version, long token) const {
    std::string line = job_->name;
    for (const long number : {account, version, token, std::chrono::system_clock::now().time_since_epoch() / 1ms})
      (line += ' ') += std::to_string(number);
    return {.aggregate_type = "Account",
            .aggregate_id = job_->name + std::to_string(account),
            .payload = line + "\n" + filler(token + version),
            .destination = job_->destinations.at(static_cast<std::size_t>(account) % job_->destinations.size())};
  }

  /// After a fault it makes up for a few seconds, in a burst.
  void keep_pace(long written) {
    next_ = std::max(next_, Clock::now() - 3s) + written * threads * 1'000'000us / job_->rate;
    std::this_thread::sleep_until(next_);
  }

  const Job* job_;
  long number_;
  bool committing_ = false;
  std::mt19937_64 random_{std::random_device{}()};
  Clock::time_point next_ = Clock::now();
};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  const Job job{arguments.at(0),
                arguments.at(1),
                std::stol(arguments.at(2)),
                std::stol(arguments.at(3)),
                {arguments.begin() + 4, arguments.end()}};
  std::vector<std::jthread> writers;
  writers.reserve(threads);
  for (long number = 0; number < threads; ++number) {
    writers.emplace_back([&job, number] {
      Writer writer{job, number};
      if (job.url.starts_with("mysql")) writer.run<Sql>("SET innodb_lock_wait_timeout = 1, lock_wait_timeout = 1");
      writer.run<Pg>("SET lock_timeout = '1s'");
    });
  }
  writers.clear();
} catch (const std::exception& error) {
  say(std::cerr, error.what());
  return 2;
}

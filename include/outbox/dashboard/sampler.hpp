#pragma once
#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <iterator>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "outbox/core/threads.hpp"
#include "outbox/operate/operations.hpp"

namespace outbox::detail {

struct Sample {
  std::optional<OutboxStatus> status;
  std::string error;  ///< Why there is none.
  std::vector<BlockedKey> blocked;
  Time taken_at = at_once;
};

/// What the charts show of a sample.
struct Point {
  std::chrono::system_clock::time_point time;
  std::optional<std::uint64_t> pending;
  std::optional<RecentLatency> latency;
};

/// Asks the database on behalf of all viewers and scrapers, however many they are. Counting a large backlog takes
/// time, and earns a rest twenty times as long.
class Sampler {
 public:
  Sampler(const Store& store, HealthOptions health) : operations_{store, stop_.get_token()}, health_{health} {
    thread_ = start_thread([this] { run(stop_.get_token()); });
  }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() {
    stop_.request_stop();
    thread_.join();
  }

  /// Waits a moment for a fresh one, if one may be had.
  Sample latest(bool with_blocked) {
    std::unique_lock lock{mutex_};
    const Time asked_at = now();
    if (with_blocked) blocked_wanted_until_ = asked_at + std::chrono::seconds{10};
    if (asked_at >= not_before_) {
      wanted_ = true;
      changed_.notify_all();
      changed_.wait_for(lock, std::chrono::milliseconds{sample_.taken_at == at_once ? 3000 : 700},
                        [&] { return sample_.taken_at >= asked_at; });
    }
    // An old sample must not pass for the present while the database hangs.
    if (sample_.taken_at == at_once || now() > patient_until_) return {{}, "the database does not answer", {}, now()};
    return sample_;
  }

  /// After a change, which whoever made it wants to see.
  void expire() {
    const std::scoped_lock lock{mutex_};
    not_before_ = blocked_not_before_ = at_once;
    expired_ = true;
  }

  std::vector<Point> history(std::chrono::system_clock::time_point after) {
    const std::scoped_lock lock{mutex_};
    std::vector<Point> points;
    for (const auto* part : {&older_, &recent_}) {
      std::ranges::copy_if(*part, std::back_inserter(points), [&](const Point& point) { return point.time > after; });
    }
    return points;
  }

 private:
  /// With nobody watching. It gives the charts a past when somebody comes.
  static constexpr std::chrono::seconds unwatched_interval{15};

  static Time now() { return std::chrono::steady_clock::now(); }
  static Duration rest_after(Duration work) {
    return std::clamp<Duration>(20 * work, std::chrono::seconds{1}, unwatched_interval);
  }

  void run(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    while (!stop.stop_requested()) {
      try {
        take(lock);
      } catch (...) {  // Out of memory, which must not end the host.
        if (!lock.owns_lock()) lock.lock();
      }
      wanted_ = false;
      changed_.notify_all();
      changed_.wait_until(lock, stop, std::max(not_before_, now() + unwatched_interval), [&] { return wanted_; });
    }
  }

  void take(std::unique_lock<std::mutex>& lock) {
    const Time began = now();
    const bool recount = began < blocked_wanted_until_ && began >= blocked_not_before_;
    // After a failure, its own words say more than ours.
    patient_until_ = sample_.status ? began + std::chrono::seconds{3} + 3 * last_cost_ : never;
    Sample sample{{}, {}, sample_.blocked, {}};
    Time counted_at = began;
    expired_ = false;
    lock.unlock();
    try {
      sample.status = operations_.status(health_);
      counted_at = now();
      if (sample.status->blocked_keys == 0) sample.blocked.clear();
      if (sample.status->blocked_keys > 0 && recount) sample.blocked = operations_.blocked(20);
    } catch (...) {
      sample = {{}, describe(std::current_exception()), {}, {}};
    }
    lock.lock();
    sample.taken_at = now();
    // By the quicker of two, so that one hiccup does not freeze the figures.
    const Duration counting = std::min(std::exchange(last_counting_, counted_at - began), counted_at - began);
    if (!expired_) not_before_ = sample.taken_at + rest_after(counting);
    if (!expired_ && recount) blocked_not_before_ = sample.taken_at + rest_after(sample.taken_at - counted_at);
    if (sample.status) last_cost_ = sample.taken_at - began;
    patient_until_ = never;
    sample_ = std::move(sample);
    record();
  }

  /// Every point of the last ten minutes, and then thinner back to three hours.
  void record() {
    Point& point = recent_.emplace_back(Point{std::chrono::system_clock::now(), {}, {}});
    if (const auto& status = sample_.status) {
      point.pending = status->pending;
      if (status->latency && status->latency->measured_ago < std::chrono::seconds{10}) point.latency = status->latency;
    }
    for (const auto time = point.time; recent_.front().time < time - std::chrono::minutes{10}; recent_.pop_front()) {
      if (older_.empty() || recent_.front().time >= older_.back().time + unwatched_interval)
        older_.push_back(recent_.front());
      while (!older_.empty() && older_.front().time < time - std::chrono::hours{3}) older_.pop_front();
    }
  }

  std::stop_source stop_;
  Operations operations_;
  HealthOptions health_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Sample sample_;
  std::deque<Point> recent_;
  std::deque<Point> older_;
  bool wanted_ = false;
  bool expired_ = false;  ///< While a sample was being taken.
  Time not_before_ = at_once;
  Time blocked_not_before_ = at_once;
  Time blocked_wanted_until_ = at_once;
  Time patient_until_ = never;
  Duration last_cost_{};
  Duration last_counting_{};
  std::thread thread_;
};

}  // namespace outbox::detail

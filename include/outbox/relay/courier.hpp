#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/bell.hpp"
#include "outbox/core/prefetch.hpp"
#include "outbox/core/sender.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/scheduler.hpp"

namespace outbox::detail {

/// One worker of a route: carries messages from the scheduler to the sender, and answers back.
class Courier {
 public:
  using Lock = std::unique_lock<std::mutex>;

  Courier(std::size_t route, Sender& sender, Scheduler& scheduler)
      : route_{route},
        sender_{&sender},
        scheduler_{&scheduler},
        pipelined_{sender.limits().style == SendLimits::Style::pipelined} {}

  [[nodiscard]] std::size_t route() const { return route_; }

  /// The bell is made here, as one from before a fork would be shared.
  void start(std::stop_token stop) {
    stop_ = std::move(stop);
    if (pipelined_) bell_ = std::make_unique<Bell>();
  }

  [[nodiscard]] Time due(Time now) const {
    const Time send = scheduler_->send_due(route_, now);
    if (!pipelined_) return send;
    return owed_answers() ? at_once : std::min(send, tend_at_);
  }

  /// A turn that sends does not also wait, so that the other roles first hear of what it changed.
  void turn(Time now, Lock& lock, const std::function<Time()>& clock) {
    Wait wait{stop_, bell_.get()};
    std::vector<Delivery*> fresh;
    if (const Time send = scheduler_->send_due(route_, now); send <= now) {
      now = place(now, lock, clock);
      fresh = scheduler_->next_send(route_, now);
      if (fresh.empty() && !pipelined_) return;
    } else if (owed_answers()) {
      waits_until_ = std::min(send, now + tending_interval);
      wait.at_most = std::chrono::ceil<std::chrono::milliseconds>(waits_until_ - now);
    }
    lock.unlock();
    for (const Delivery* message : fresh) prefetch(message, sizeof(Row));
    for (const Delivery* message : fresh) prefetch_text(*message);
    const std::vector<Answer> answers = sender_->exchange(fresh, wait);
    lock.lock();
    if (rung_) bell_->silence();
    rung_ = false;
    waits_until_ = at_once;
    now = clock();
    tend_at_ = now + tending_interval;
    scheduler_->send_done(route_, answers, now);
  }

  /// Ends a wait for answers if there is something to send.
  void nudge(Time now) {
    if (waits_until_ == at_once || rung_ || scheduler_->send_due(route_, now) >= waits_until_) return;
    rung_ = true;
    bell_->ring();
  }

 private:
  static constexpr std::chrono::milliseconds tending_interval{250};

  [[nodiscard]] bool owed_answers() const { return scheduler_->routes()[route_].in_flight() > 0; }

  /// Naming an endpoint runs the user's resolver, so the mutex is let go. Returns the time afterwards.
  Time place(Time now, Lock& lock, const std::function<Time()>& clock) {
    std::vector<std::string> names = scheduler_->next_unplaced(route_, now);
    if (names.empty()) return now;
    lock.unlock();
    for (std::string& name : names) name = stop_.stop_requested() ? "" : sender_->endpoint_of(name);
    lock.lock();
    now = clock();
    scheduler_->placed(route_, std::move(names), now);
    return now;
  }

  std::size_t route_;
  Sender* sender_;
  Scheduler* scheduler_;
  bool pipelined_;
  std::stop_token stop_;
  std::unique_ptr<Bell> bell_;
  bool rung_ = false;
  Time waits_until_ = at_once;
  Time tend_at_ = never;
};

}  // namespace outbox::detail

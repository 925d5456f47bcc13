#pragma once
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <utility>

#include "outbox/core/text.hpp"
#include "outbox/core/uuid.hpp"
#include "outbox/relay/links.hpp"
#include "outbox/relay/reporter.hpp"
#include "outbox/schedule/scheduler.hpp"

namespace outbox::detail {

/// Claims, renews and releases the lease, and tells the scheduler where it stands.
class LeaseKeeper {
 public:
  using Lock = std::unique_lock<std::mutex>;

  LeaseKeeper(std::chrono::milliseconds duration, Links& links, Scheduler& scheduler, Reporter& reporter)
      : duration_{duration}, links_{&links}, scheduler_{&scheduler}, reporter_{&reporter} {}

  void start() {
    std::array<char, 128> host{};
    gethostname(host.data(), host.size() - 1);
    name_ = printable(host.data(), 128) + ":" + std::to_string(getpid()) + ":" + new_uuid().substr(24);
    releasing_ = false;
  }

  /// A renewal leaves `report` in the state row. Says whether the database answered.
  bool claim(const std::string& report, Time asked_at, Lock& lock) {
    std::string holder = name_;
    Lease::Answer answer = Lease::Answer::renewed;
    claiming_ = true;
    const bool answered = links_->use(lease_role, lock, [&, renew = scheduler_->lease().claimed()](StoreSession& db) {
      if (renew && db.renew_lease(name_, duration_, report)) return;
      answer = Lease::Answer::denied;
      holder = db.claim_lease(name_, duration_);
      if (holder == name_) answer = Lease::Answer::acquired;
    });
    claiming_ = false;
    if (!answered) {
      // The claim may have landed. Renewing it would hide that another relay has worked in between.
      if (answer == Lease::Answer::denied) scheduler_->lease_released();
      return false;
    }
    scheduler_->lease_answered(answer, asked_at);
    const bool granted = answer != Lease::Answer::denied;
    // A standby does none of these, so no success would ever clear their errors.
    for (const Role role : {read_role, move_role, sweep_role}) {
      if (!granted) links_->forget_error(role);
    }
    if (std::exchange(holder_, holder) != holder) {
      reporter_->say(LogLevel::info,
                     granted ? "holding the lease as " + name_ : "standing by; the lease is with " + holder);
    }
    return true;
  }

  void release(Lock& lock) {
    releasing_ = true;
    const bool had_session = links_->connected(lease_role);
    // With the database down, the lease runs out by itself. That is no reason to hold up the stop.
    if (links_->use(lease_role, lock, [&](StoreSession& db) { db.release_lease(name_); }) || !had_session) {
      scheduler_->lease_released();
      holder_.clear();
    }
  }

  /// After a turn that threw.
  void abandon_claim() { claiming_ = false; }

  [[nodiscard]] const std::string& name() const { return name_; }
  /// As last heard.
  [[nodiscard]] const std::string& holder() const { return holder_; }
  [[nodiscard]] bool claiming() const { return claiming_; }
  /// A read that is under way may then find the lease gone. It may ask without the mutex.
  [[nodiscard]] bool releasing() const { return releasing_; }

 private:
  std::chrono::milliseconds duration_;
  Links* links_;
  Scheduler* scheduler_;
  Reporter* reporter_;
  std::string name_;
  std::string holder_;
  bool claiming_ = false;
  std::atomic<bool> releasing_ = false;
};

}  // namespace outbox::detail

#pragma once
// A store whose calls a test may delay, fail, or let take effect unheard.
#include <functional>
#include <memory>
#include <outbox/core.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace support {

/// Gets the name of each call that a relay makes, and the call itself, which stays good for ever. It must either
/// perform that or throw.
using AroundCall = std::function<void(std::string_view name, const std::function<void()>& perform)>;

struct Reads {
  std::size_t fetches = 0;
  std::size_t rows = 0;
};

namespace intercepted {
using namespace outbox::detail;

class Session final : public StoreSession {
  template <class Result, class... Parameters, class... Arguments>
  Result call(std::string_view name, Result (StoreSession::*method)(Parameters...), const Arguments&... arguments) {
    const auto result = std::make_shared<Result>();
    around_(name, [=, real = real_] { *result = ((*real).*method)(arguments...); });
    return std::move(*result);
  }

 public:
  Session(std::unique_ptr<StoreSession> real, AroundCall around, Reads* reads)
      : real_{std::move(real)}, around_{std::move(around)}, reads_{reads} {}

  void verify() override { real_->verify(); }
  std::string identity() override { return real_->identity(); }
  std::size_t confirm(std::span<const RowName> rows) override { return real_->confirm(rows); }
  std::size_t purge_inbox(std::chrono::milliseconds age) override { return real_->purge_inbox(age); }
  std::vector<std::chrono::microseconds> ages(std::span<const RowName> rows) override { return real_->ages(rows); }
  void report(const std::string& text) override { real_->report(text); }

  ScanResult scan(const ScanRequest& request) override { return call("scan", &StoreSession::scan, request); }
  FetchResult fetch(FetchRequest request) override {
    if (reads_ != nullptr) *reads_ = {reads_->fetches + 1, reads_->rows + request.ids.size()};
    return call("fetch", &StoreSession::fetch, request);
  }
  void mark(const Marks& marks) override {
    around_(marks.by_receipt ? "receipt" : "mark", [marks, real = real_] { real->mark(marks); });
  }
  std::optional<Receipt> settle(RowId delete_below) override {
    return call("settle", &StoreSession::settle, delete_below);
  }
  Swept sweep(const Sweep& sweep) override { return call("sweep", &StoreSession::sweep, sweep); }
  Moved move_due() override { return call("move", &StoreSession::move_due); }
  bool renew_lease(const std::string& holder, std::chrono::milliseconds duration, const std::string& text) override {
    return call("renew", &StoreSession::renew_lease, holder, duration, text);
  }
  std::string claim_lease(const std::string& claimant, std::chrono::milliseconds duration) override {
    return call("claim", &StoreSession::claim_lease, claimant, duration);
  }
  void release_lease(const std::string& holder) override {
    around_("release", [holder, real = real_] { real->release_lease(holder); });
  }

 private:
  std::shared_ptr<StoreSession> real_;
  AroundCall around_;
  Reads* reads_;
};

class Backend final : public StoreBackend {
 public:
  Backend(outbox::Store real, AroundCall around, Reads* reads)
      : real_{std::move(real)}, around_{std::move(around)}, reads_{reads} {}

  void migrate(std::stop_token stop) override { real_.migrate(stop); }
  std::unique_ptr<StoreSession> connect(std::stop_token stop) override {
    return std::make_unique<Session>(real_.backend().connect(stop), around_, reads_);
  }

 private:
  outbox::Store real_;
  AroundCall around_;
  Reads* reads_;
};
}  // namespace intercepted

inline outbox::Store intercepting(const outbox::Store& store, AroundCall around, Reads* reads = nullptr) {
  return outbox::Store{std::make_shared<intercepted::Backend>(store, std::move(around), reads)};
}

inline outbox::Store counting(const outbox::Store& store, Reads& reads) {
  return intercepting(
      store, [](std::string_view /*name*/, const std::function<void()>& perform) { perform(); }, &reads);
}

[[noreturn]] inline void lose_connection() {
  throw outbox::Error{outbox::ErrorKind::connection_lost, "the connection was lost"};
}

/// `lose` says whether the reply to a call that has taken effect is lost.
inline outbox::Store losing_replies(const outbox::Store& store,
                                    const std::function<bool(std::string_view name)>& lose) {
  return intercepting(store, [lose](std::string_view name, const std::function<void()>& perform) {
    perform();
    if (lose(name)) lose_connection();
  });
}

}  // namespace support

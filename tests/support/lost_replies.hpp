#pragma once
#include <functional>
#include <memory>
#include <outbox/core.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace support {

/// Says whether the reply to a "mark", "receipt", "settle", "move", "renew" or "claim" that has taken effect is lost.
using LoseReply = std::function<bool(std::string_view call)>;

namespace lost_replies {
using namespace outbox::detail;

class Session final : public StoreSession {
 public:
  Session(std::unique_ptr<StoreSession> real, LoseReply lose) : real_{std::move(real)}, lose_{std::move(lose)} {}

  void verify() override { real_->verify(); }
  std::string identity() override { return real_->identity(); }
  ScanResult scan(const ScanRequest& request) override { return real_->scan(request); }
  FetchResult fetch(const FetchRequest& request) override { return real_->fetch(request); }
  std::size_t confirm(std::span<const Anchor> rows) override { return real_->confirm(rows); }
  std::size_t purge_inbox(std::chrono::milliseconds age) override { return real_->purge_inbox(age); }
  void release_lease(const std::string& holder) override { real_->release_lease(holder); }

  void mark(const Marks& marks) override {
    real_->mark(marks);
    reply(marks.by_receipt ? "receipt" : "mark", true);
  }
  std::optional<Receipt> settle(RowId delete_below) override { return reply("settle", real_->settle(delete_below)); }
  std::vector<std::chrono::microseconds> ages(std::span<const Anchor> rows) override { return real_->ages(rows); }
  void report(const std::string& text) override { real_->report(text); }
  Swept sweep(const Sweep& sweep) override { return real_->sweep(sweep); }
  Moved move_due() override { return reply("move", real_->move_due()); }
  bool renew_lease(const std::string& holder, std::chrono::milliseconds duration, const std::string& text) override {
    return reply("renew", real_->renew_lease(holder, duration, text));
  }
  std::string claim_lease(const std::string& claimant, std::chrono::milliseconds duration) override {
    return reply("claim", real_->claim_lease(claimant, duration));
  }

 private:
  template <class Result>
  Result reply(std::string_view call, Result result) {
    if (lose_(call)) throw outbox::Error{outbox::ErrorKind::connection_lost, "the reply was lost"};
    return result;
  }

  std::unique_ptr<StoreSession> real_;
  LoseReply lose_;
};

class Backend final : public StoreBackend {
 public:
  Backend(outbox::Store real, LoseReply lose) : real_{std::move(real)}, lose_{std::move(lose)} {}

  void migrate(std::stop_token stop) override { real_.migrate(stop); }
  std::unique_ptr<StoreSession> connect(std::stop_token stop) override {
    return std::make_unique<Session>(real_.backend().connect(stop), lose_);
  }

 private:
  outbox::Store real_;
  LoseReply lose_;
};
}  // namespace lost_replies

inline outbox::Store losing_replies(const outbox::Store& store, LoseReply lose) {
  return outbox::Store{std::make_shared<lost_replies::Backend>(store, std::move(lose))};
}

}  // namespace support

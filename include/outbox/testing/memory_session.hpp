#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/store_backend.hpp"
#include "outbox/testing/memory_table.hpp"

namespace outbox::detail {

class MemorySession final : public StoreSession {
 public:
  explicit MemorySession(std::shared_ptr<MemoryTable> table) : table_{std::move(table)} {}

  void verify() override { const auto lock = table_->reach(); }

  std::string identity() override { return "memory"; }

  ScanResult scan(const ScanRequest& request) override {
    const auto lock = table_->reach();
    ScanResult result;
    result.lease_holder = table_->lease_holder;
    result.now = since_epoch(table_->clock());
    result.paused = table_->paused;
    result.commands = table_->commands;
    if (request.ask_next_due) result.next_due_in = next_due_in();
    result.anchor_intact = !request.anchor || intact(*request.anchor);
    if (const auto last = table_->rows.rbegin(); last != table_->rows.rend()) {
      result.newest = Anchor{last->first, last->second.message_id, since_epoch(last->second.created_at)};
    }
    for (const MemoryTable::StoredReceipt& receipt : table_->receipts) {
      if (request.ask_receipts) result.receipts.push_back(unless_void(receipt));
    }
    for (const IdRange& range : request.ranges) {
      const auto end = table_->pending.upper_bound(range.last);
      for (auto id = table_->pending.lower_bound(range.first); id != end && result.pending.size() < request.limit;
           ++id) {
        if (request.left_out.contains(*id)) continue;
        const testing::StoredMessage& row = table_->rows.at(*id);
        const bool shelved = row.next_attempt_at.has_value();
        if (shelved && request.rows != ScanRequest::Rows::all) continue;
        result.pending.push_back({*id, size_of(row), shelved});
        if (request.rows == ScanRequest::Rows::unshelved_with_content && size_of(row) <= ScanRequest::max_content_bytes)
          result.content.push_back(read(row));
      }
    }
    return result;
  }

  FetchResult fetch(FetchRequest request) override {
    const auto lock = table_->reach();
    if (!intact(request.anchor)) return {};
    FetchResult result{true, {}};
    for (const RowId id : request.ids) {
      if (table_->pending.contains(id)) result.rows.push_back(read(table_->rows.at(id)));
    }
    return result;
  }

  void mark(const Marks& marks) override {
    const auto lock = table_->reach();
    if (marks.by_receipt) {
      std::vector<RowId> ids = marks.published;
      std::ranges::sort(ids);
      return table_->receipts.push_back({marks.anchor, runs_of(ids)});
    }
    if (!intact(marks.anchor)) return;
    publish(marks.published, marks.delete_below);
    for (const RowId id : marks.shelved) {
      if (!table_->pending.contains(id)) continue;
      auto& next_attempt_at = table_->rows.at(id).next_attempt_at;
      next_attempt_at = next_attempt_at.value_or(table_->clock());
    }
    for (const Refusal& refusal : marks.refused) {
      if (!table_->pending.contains(refusal.id)) continue;
      testing::StoredMessage& stored = table_->rows.at(refusal.id);
      stored.attempts = refusal.attempts;
      stored.last_error = refusal.error;
      if (refusal.retry_in) {
        stored.next_attempt_at = table_->clock() + *refusal.retry_in;
      } else {
        finish(refusal.id, testing::Status::dead);
      }
    }
  }

  std::optional<Receipt> settle(RowId delete_below) override {
    const auto lock = table_->reach();
    if (table_->receipts.empty()) return std::nullopt;
    Receipt receipt = unless_void(table_->receipts.front());
    publish(ids_in(receipt), delete_below);
    table_->receipts.pop_front();
    return receipt;
  }

  std::size_t confirm(std::span<const RowName> rows) override {
    const auto lock = table_->reach();
    const std::size_t before = table_->pending.size();
    for (const RowName& row : rows) {
      if (find(row.id, row.message_id) != nullptr) finish(row.id, testing::Status::published);
    }
    return before - table_->pending.size();
  }

  std::vector<std::chrono::microseconds> ages(std::span<const RowName> rows) override {
    const auto lock = table_->reach();
    std::vector<std::chrono::microseconds> ages;
    for (const RowName& row : rows) {
      if (table_->pending.contains(row.id)) ages.push_back(age_of(table_->rows.at(row.id)));
    }
    return ages;
  }

  /// Only `Operations` reads reports, and it needs a database.
  void report(const std::string& /*text*/) override { verify(); }

  Swept sweep(const Sweep& sweep) override {
    const auto lock = table_->reach();
    const auto expired = [&](const auto& entry) {
      const auto& [id, row] = entry;
      return id <= sweep.ids.last && row.status == testing::Status::published &&
             row.finished_at + sweep.retention <= table_->clock();
    };
    return {std::erase_if(table_->rows, expired), {}};
  }

  Moved move_due() override {
    const auto lock = table_->reach();
    const Time now = table_->clock();  // Once, or a message could overtake one that was not yet due a moment before.
    std::map<std::pair<Time, RowId>, std::string> due;
    for (const auto& [id, entry] : table_->scheduled) {
      if (entry.due <= now && !table_->locked.contains({"", id})) due[{entry.due, entry.message.id}] = id;
    }
    for (const auto& [order, id] : due) {
      Delivery message = std::move(table_->scheduled.extract(id).mapped().message);
      message.id = ++table_->last_id;
      table_->add(std::move(message));
    }
    return {due.size(), next_due_in()};
  }

  std::size_t purge_inbox(std::chrono::milliseconds age) override {
    const auto lock = table_->reach();
    return std::erase_if(table_->inbox, [&](const auto& entry) { return entry.second + age < table_->clock(); });
  }

  bool renew_lease(const std::string& holder, std::chrono::milliseconds duration,
                   const std::string& /*report*/) override {
    const auto lock = table_->reach();
    if (table_->lease_holder != holder) return false;
    table_->lease_expires_at = table_->clock() + duration;
    return true;
  }

  std::string claim_lease(const std::string& claimant, std::chrono::milliseconds duration) override {
    const auto lock = table_->reach();
    const Time now = table_->clock();
    if (table_->lease_holder == claimant || table_->lease_expires_at <= now) {
      table_->lease_holder = claimant;
      table_->lease_expires_at = now + duration;
    }
    return table_->lease_holder;
  }

  void release_lease(const std::string& holder) override {
    const auto lock = table_->reach();
    if (table_->lease_holder != holder) return;
    table_->lease_holder.clear();
    table_->lease_expires_at = at_once;
  }

 private:
  static std::uint32_t size_of(const Delivery& message) {
    return static_cast<std::uint32_t>(message.payload.size() + message.headers_json.size());
  }

  [[nodiscard]] std::optional<std::chrono::microseconds> next_due_in() const {
    const auto first =
        std::ranges::min_element(table_->scheduled, {}, [](const auto& entry) { return entry.second.due; });
    if (first == table_->scheduled.end()) return std::nullopt;
    return std::chrono::ceil<std::chrono::microseconds>(first->second.due - table_->clock());
  }

  [[nodiscard]] const testing::StoredMessage* find(RowId id, const std::string& message_id) const {
    const auto row = table_->rows.find(id);
    return row != table_->rows.end() && row->second.message_id == message_id ? &row->second : nullptr;
  }

  [[nodiscard]] bool intact(const Anchor& anchor) const {
    const testing::StoredMessage* row = find(anchor.id, anchor.message_id);
    return row != nullptr && since_epoch(row->created_at) == anchor.created_at;
  }

  [[nodiscard]] std::chrono::microseconds since_epoch(Time time) const {
    return std::chrono::floor<std::chrono::microseconds>(time - table_->epoch);
  }

  [[nodiscard]] std::chrono::microseconds age_of(const testing::StoredMessage& row) const {
    return std::chrono::floor<std::chrono::microseconds>(table_->clock() - row.created_at);
  }

  [[nodiscard]] Row read(const testing::StoredMessage& stored) const {
    const Time now = table_->clock();
    const auto due_in = std::chrono::ceil<std::chrono::microseconds>(stored.next_attempt_at.value_or(now) - now);
    return {static_cast<const Delivery&>(stored), size_of(stored), due_in, {}, since_epoch(stored.created_at), {}};
  }

  [[nodiscard]] Receipt unless_void(const MemoryTable::StoredReceipt& receipt) const {
    return intact(receipt.anchor) && table_->rows.at(receipt.anchor.id).status != testing::Status::published
               ? receipt.ids
               : Receipt{};
  }

  void publish(std::span<const RowId> ids, RowId delete_below) {
    for (const RowId id : ids) {
      if (finish(id, testing::Status::published) && id < delete_below) table_->rows.erase(id);
    }
  }

  bool finish(RowId id, testing::Status status) {
    if (table_->pending.erase(id) == 0) return false;
    table_->rows.at(id).finished_at = table_->clock();
    table_->rows.at(id).status = status;
    table_->rows.at(id).next_attempt_at.reset();
    return true;
  }

  std::shared_ptr<MemoryTable> table_;
};

class MemoryBackend final : public StoreBackend {
 public:
  explicit MemoryBackend(std::shared_ptr<MemoryTable> table) : table_{std::move(table)} {}

  void migrate(std::stop_token stop) override { connect(stop)->verify(); }
  std::unique_ptr<StoreSession> connect(std::stop_token /*stop*/) override {
    return std::make_unique<MemorySession>(table_);
  }

 private:
  std::shared_ptr<MemoryTable> table_;
};

}  // namespace outbox::detail

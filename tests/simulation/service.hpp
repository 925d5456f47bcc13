#pragma once
// What people do to the table: a service's transactions, and an operator's commands.
#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "simulation/broker.hpp"

namespace simulation {

class Service {
 public:
  Service(Network& network, std::shared_ptr<MemoryTable> table, std::size_t routes)
      : dice_{&network.dice}, oracle_{&network.oracle}, table_{std::move(table)}, routes_{routes} {}

  void write() {
    Open& open = transactions_.at(dice_->below(transactions_.size()));
    if (dice_->one_in(12)) return open.clear();
    for (auto count = dice_->any_of<std::size_t>({0, 1, 1, 2, burst_}); count > 0; --count) insert(open);
    // The first stays open for long.
    if (dice_->one_in(&open == transactions_.data() ? 6 : 2)) commit(open);
  }

  void commit_all() {
    for (Open& open : transactions_) commit(open);
  }

  void operate() {
    switch (dice_->below(8)) {
      case 0:
        table_->paused = !table_->paused && dice_->one_in(2);
        break;
      case 1:
        return restore();
      case 2:
        return delete_one();
      case 3:
        change_one(Status::pending, Status::dead);
        break;
      case 4:
        change_one(Status::dead, Status::pending);
        break;
      default:
        while (outbox::detail::MemorySession{table_}.settle(outbox::detail::every_id.first)) {
        }
        change_one(Status::published, Status::pending);
    }
    // The rest are changed by hand, which tells no relay.
    if (!dice_->one_in(4)) ++table_->commands;
  }

 private:
  using Open = std::vector<Delivery>;

  void insert(Open& open) {
    const std::string key = dice_->one_in(10) ? "" : std::to_string(dice_->below(keys_));
    // The aggregate's own row is locked.
    for (const Open& other : transactions_) {
      if (&other != &open && std::ranges::any_of(other, [&](const Delivery& held) { return held.aggregate_id == key; }))
        return;
    }
    const std::size_t route = dice_->one_in(4) ? dice_->below(routes_) : 0;
    Delivery& message = open.emplace_back();
    message.id = table_->last_id += id_step_;
    message.message_id = std::to_string(oracle_->written(key, route, message.id));
    message.aggregate_id = key;
    message.destination = std::to_string(route) + (dice_->one_in(8) ? "b" : "a");
    message.payload = message.message_id + ":" + std::string(dice_->one_in(40) ? 17'000 : 0, 'x');
  }

  void commit(Open& open) {
    for (Delivery& message : open) {
      oracle_->committed(number_of(message));
      table_->add(std::move(message));
    }
    open.clear();
  }

  auto any_row() {
    return std::next(table_->rows.begin(), static_cast<std::ptrdiff_t>(dice_->below(table_->rows.size() + 1)));
  }

  void change_one(Status from, Status to) {
    const auto row =
        std::find_if(any_row(), table_->rows.end(), [&](const auto& entry) { return entry.second.status == from; });
    if (row == table_->rows.end()) return;
    row->second.status = to;
    row->second.next_attempt_at.reset();
    table_->pending.erase(row->first);
    if (to == Status::pending) table_->pending.insert(row->first);
  }

  void erase(RowId id) {
    oracle_->deleted(number_of(table_->rows.at(id)));
    table_->rows.erase(id);
    table_->pending.erase(id);
  }

  void delete_one() {
    if (const auto row = any_row(); row != table_->rows.end()) erase(row->first);
  }

  /// The newest rows are lost, or all of them, and their ids are given out again. The receipts stay.
  void restore() {
    for (Open& open : transactions_) open.clear();
    const RowId last =
        dice_->one_in(2) ? 0 : static_cast<RowId>(dice_->below(static_cast<std::size_t>(table_->last_id) + 1));
    while (!table_->rows.empty() && table_->rows.rbegin()->first > last) erase(table_->rows.rbegin()->first);
    oracle_->ids_reused_above(last);
    table_->last_id = last;
  }

  Dice* dice_;
  Oracle* oracle_;
  std::shared_ptr<MemoryTable> table_;
  std::size_t routes_;
  std::size_t keys_ = dice_->any_of<std::size_t>({1, 3, 10});
  std::size_t burst_ = dice_->any_of<std::size_t>({2, 12});
  RowId id_step_ = dice_->any_of<RowId>({1, 1, 1, 3, 70});
  std::array<Open, 3> transactions_;
};

}  // namespace simulation

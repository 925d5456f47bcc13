#pragma once
#include <cstddef>
#include <outbox/testing.hpp>
#include <string>
#include <vector>

namespace simulation {

using outbox::detail::MemoryTable;
using outbox::detail::RowId;
using outbox::testing::Status;

/// Knows what really happened to each message, whose id is its place here, and keeps the first breach of a guarantee.
class Oracle {
 public:
  std::size_t written(const std::string& key, std::size_t route, RowId row) {
    facts_.push_back({key, route, row});
    return facts_.size() - 1;
  }
  void bar_repeats() { repeats_barred_ = true; }
  void committed(std::size_t message) { facts_[message].committed = true; }
  void refused(std::size_t message) { ++facts_[message].refusals; }
  void acknowledged(std::size_t message) { facts_[message].acknowledged = true; }
  /// By somebody's own wish.
  void deleted(std::size_t message) { facts_[message].deleted = facts_[message].waived = true; }

  void ids_reused_above(RowId last) {
    for (Fact& fact : facts_) fact.deleted = fact.deleted || fact.row > last;
  }

  void arrived(std::size_t message) {
    Fact& fact = facts_[message];
    require(fact.committed, "a message arrived that was not committed", message);
    // Writers of one key take turns, so what was written earlier was committed earlier, or in the same transaction.
    for (std::size_t i = 0; i < message && !fact.arrived && !fact.waived && !fact.key.empty(); ++i) {
      const Fact& earlier = facts_[i];
      const bool precedes =
          earlier.committed && !earlier.waived && earlier.route == fact.route && earlier.key == fact.key;
      require(!precedes || earlier.arrived, "a message overtook an earlier one of its key", message);
    }
    require(!fact.arrived || !repeats_barred_, "a message was repeated though nothing had failed", message);
    fact.arrived = true;
  }

  /// After every change to the table.
  void inspect(const MemoryTable& table) {
    for (std::size_t i = 0; i < facts_.size(); ++i) {
      Fact& fact = facts_[i];
      if (!fact.committed || fact.deleted) continue;
      const auto row = table.rows.find(fact.row);
      if (row == table.rows.end()) {
        require(fact.acknowledged, "a row was deleted that the broker had not acknowledged", i);
        continue;
      }
      require(fact.acknowledged || row->second.status != Status::published,
              "a row was marked that the broker had not acknowledged", i);
      require(row->second.attempts <= fact.refusals, "an attempt was charged without a refusal", i);
      fact.waived = fact.waived || row->second.status == Status::dead;
    }
  }

  void require(bool holds, const char* breach, std::size_t message) {
    if (!holds && breach_.empty()) breach_ = breach + (": message " + std::to_string(message));
  }
  [[nodiscard]] const std::string& breach() const { return breach_; }
  [[nodiscard]] std::size_t messages() const { return facts_.size(); }

 private:
  struct Fact {
    std::string key;
    std::size_t route;
    RowId row;
    bool committed = false;
    bool arrived = false;
    bool acknowledged = false;
    bool waived = false;
    bool deleted = false;
    int refusals = 0;
  };

  std::vector<Fact> facts_;
  std::string breach_;
  bool repeats_barred_ = false;
};

inline std::size_t number_of(const outbox::Delivery& message) { return std::stoul(message.message_id); }

}  // namespace simulation

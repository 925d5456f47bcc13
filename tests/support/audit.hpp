#pragma once
#include <cstddef>
#include <map>
#include <outbox/core/message.hpp>
#include <string>
#include <unordered_set>

namespace support {

/// Checks what a broker got, for payloads that start with a number that rises within each key.
class Audit {
 public:
  std::size_t distinct = 0;
  std::size_t repeats = 0;
  std::size_t out_of_order = 0;  ///< Among first arrivals.

  Audit() = default;
  template <class Messages>
  explicit Audit(const Messages& arrivals) {
    for (const outbox::Message& message : arrivals) add(message);
  }

  void add(const outbox::Message& message) {
    if (!ids_.insert(message.message_id).second) {
      ++repeats;
      return;
    }
    ++distinct;
    if (message.aggregate_id.empty()) return;
    long long& last = last_[message.aggregate_id];
    const long long number = std::stoll(message.payload);
    if (number <= last) ++out_of_order;
    last = number;
  }

 private:
  std::unordered_set<std::string> ids_;
  std::map<std::string, long long> last_;
};

}  // namespace support

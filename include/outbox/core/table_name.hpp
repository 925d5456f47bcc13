#pragma once
#include <string>
#include <string_view>
#include <utility>

#include "outbox/core/error.hpp"

namespace outbox {

inline constexpr const char* default_table = "outbox_messages";

namespace detail {
/// What a writer gives of a message, in the outbox and among the scheduled ones.
inline constexpr const char* content_columns =
    "message_id,aggregate_type,aggregate_id,event_type,destination,headers,payload";

/// Before the aggregate type, for a row with no destination. Debezium's router has the same.
inline constexpr const char* destination_prefix = "outbox.event.";

/// A name that is safe in any dialect's quotes, and short enough for the suffixes that we add to it.
class TableName {
 public:
  explicit TableName(std::string name) : name_{std::move(name)} {
    constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (name_.empty() || name_.size() > 48 || name_.find_first_not_of(allowed) != std::string::npos) {
      // Not quoted: a URL passed here by mistake would show its password.
      throw Error{ErrorKind::invalid_option, "the table name must be 1 to 48 ASCII letters, digits and underscores"};
    }
  }

  [[nodiscard]] const std::string& messages() const { return name_; }
  /// The one-row table with the schema version and the lease.
  [[nodiscard]] std::string state() const { return name_ + "_state"; }
  /// Messages that are not yet due.
  [[nodiscard]] std::string scheduled() const { return name_ + "_scheduled"; }
  [[nodiscard]] std::string inbox() const { return name_ + "_inbox"; }
  [[nodiscard]] std::string receipts() const { return name_ + "_receipts"; }

 private:
  std::string name_;
};
}  // namespace detail
}  // namespace outbox

#pragma once
#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/core/text.hpp"
#include "outbox/operate/context.hpp"
#include "outbox/sql/lists.hpp"

namespace outbox {

struct AdoptOptions {
  std::string from{};      ///< The hand-made table, in the outbox's database.
  std::string order_by{};  ///< By default its primary key, which must then be an integer.
  /// Our column, or `status`, to theirs, where the usual names do not find it. An empty name maps nothing.
  std::map<std::string, std::string> columns{};
  /// The values of the status that mean pending, in any case of letters. `null` is SQL's, and `*` is every row.
  std::vector<std::string> pending{};
};

namespace detail {

/// Works out how to read a hand-made outbox table, and refuses wherever it would have to guess.
class OldTable {
 public:
  OldTable(const Context& context, const AdoptOptions& options)
      : at_{&context},
        options_{&options},
        name_{TableName{options.from}.messages()},
        columns_{context.sql.columns_of(context.db, name_)} {
    require_option(lower_case(name_) != lower_case(context.table.messages()),
                   "the old table and the outbox have one name; give the outbox another with the table option");
    if (columns_.empty())
      throw Error{ErrorKind::schema, "the table '" + name_ + "' does not exist, or this user may not read it"};
    const std::set<std::string> ours{"message_id",  "aggregate_type", "aggregate_id", "event_type",
                                     "destination", "headers",        "payload",      "status"};
    for (const auto& [our, their] : options.columns) {
      require_option(ours.contains(our),
                     "'" + printable(our) + "' cannot be mapped: it is not a column that a writer sets");
    }
    choose_keys();
  }

  [[nodiscard]] std::string table() const { return at_->sql.quote_name(name_); }
  /// What tells its rows apart.
  [[nodiscard]] const ForeignColumn& key() const { return *key_; }
  [[nodiscard]] std::string quoted(const ForeignColumn& column) const { return at_->sql.quote_name(column.name); }
  [[nodiscard]] std::string text_of(const ForeignColumn& column) const {
    return at_->sql.as_text(quoted(column), column.kind);
  }
  [[nodiscard]] std::string order() const {
    return " ORDER BY " + table() + "." + quoted(*order_) + ", " + table() + "." + quoted(*key_);
  }

  /// Each of our columns that is mapped, to theirs.
  [[nodiscard]] const std::map<std::string, std::string>& mapping() const { return mapping_; }

  /// Expressions for `content_columns`.
  std::string content() {
    const auto text = [&](const ForeignColumn* column, const std::string& otherwise) {
      return column == nullptr ? otherwise : "COALESCE(" + text_of(*column) + ", " + otherwise + ")";
    };
    const ForeignColumn* type = find("aggregate_type", {"aggregatetype", "entitytype", "aggregatename"});
    const ForeignColumn* destination = find("destination", {"destination", "topic", "stream"});
    const ForeignColumn* key = find("aggregate_id", {"aggregateid", "entityid", "partitionkey", "messagekey", "key"});
    const ForeignColumn* payload = find("payload", {"payload", "body", "data", "eventdata", "content", "message"});
    const ForeignColumn* headers = find("headers", {"headers"});
    require_mapped(payload != nullptr, "payload", "");
    require_mapped(type != nullptr || destination != nullptr, "aggregate_type", "");
    require_mapped(key != nullptr || options_->columns.contains("aggregate_id"), "aggregate_id",
                   ", or to nothing if no order is wanted");
    // The old relay may have sent a row and not marked it. Under its own id, consumers can tell.
    const std::string made_id = key_->kind == ForeignColumn::Kind::integer || !key_->is_primary
                                    ? "CONCAT('" + name_ + "-', " + text_of(*key_) + ")"
                                    : text_of(*key_);
    return text(find("message_id", {"messageid", "eventid", "uuid"}), made_id) + ", " + text(type, "''") + ", " +
           text(key, "''") + ", " +
           text(find("event_type", {"eventtype", "eventname", "messagetype", "type"}), "NULL") + ", " +
           text(destination, "NULL") + ", " +
           (headers == nullptr ? "NULL"
                               : framed(at_->sql.as_json, "NULLIF(NULLIF(" + text_of(*headers) + ", ''), 'null')")) +
           ", COALESCE(" +
           (payload->kind == ForeignColumn::Kind::bytes ? quoted(*payload)
                                                        : framed(at_->sql.text_as_bytes, text_of(*payload))) +
           ", '')";
  }

  /// A condition for the rows that are yet to be sent.
  std::string is_pending() {
    std::set<std::string> values;
    for (const std::string& value : options_->pending) values.insert(lower_case(trimmed(value)));
    if (values.contains("*")) return "TRUE";
    const ForeignColumn* status =
        find("status", {"status", "state", "published", "processed", "sent", "ispublished", "isprocessed",
                        "publishedat", "processedat", "sentat", "dispatchedat"});
    require_mapped(status != nullptr, "status", ", or give * as the pending value if every row is");
    if (status->kind == ForeignColumn::Kind::time && (values.empty() || values.contains("null")))
      return quoted(*status) + " IS NULL";
    // As they are spelled there, so that the table's own index can serve.
    const std::map<std::string, std::string> spellings = values_of(*status);
    if (values.empty()) values = usual_pending_values(spellings, *status);
    std::string list;
    for (const auto& [spelling, value] : spellings) {
      if (value != "null" && values.contains(value)) add_to_list(list, at_->sql.from_text(spelling, status->kind));
    }
    const std::string listed = list.empty() ? "FALSE" : quoted(*status) + " IN (" + list + ")";
    return values.contains("null") ? "(" + listed + " OR " + quoted(*status) + " IS NULL)" : listed;
  }

 private:
  static std::string plain(std::string_view name) {
    std::string letters = lower_case(name);
    std::erase(letters, '_');
    return letters;
  }

  void require_mapped(bool holds, const std::string& our, const std::string& alternative) const {
    require_option(holds, "no column of '" + name_ + "' looks like " + our + ". Map " + our + " to one" + alternative);
  }

  [[nodiscard]] const ForeignColumn& named(std::string_view name) const {
    const auto found = std::ranges::find(columns_, lower_case(trimmed(name)),
                                         [](const ForeignColumn& c) { return lower_case(c.name); });
    require_option(found != columns_.end(), "the table '" + name_ + "' has no column '" + printable(name, 64) + "'");
    return *found;
  }

  const ForeignColumn* find(const std::string& our, std::initializer_list<std::string_view> usual) {
    const ForeignColumn* column = nullptr;
    if (const auto given = options_->columns.find(our); given != options_->columns.end()) {
      if (!given->second.empty()) column = &named(given->second);
    } else {
      for (const std::string_view name : usual) {
        const auto found = std::ranges::find(columns_, name, [](const ForeignColumn& c) { return plain(c.name); });
        if (column == nullptr && found != columns_.end()) column = &*found;
      }
    }
    if (column == nullptr) return column;
    require_option(column->kind != ForeignColumn::Kind::large_object,
                   "the column '" + printable(column->name) +
                       "' refers to large objects. Adopt from a view that reads them with lo_get");
    mapping_[our] = column->name;
    return column;
  }

  void choose_keys() {
    if (std::ranges::count_if(columns_, &ForeignColumn::is_primary) == 1)
      key_ = &*std::ranges::find_if(columns_, &ForeignColumn::is_primary);
    require_option(!options_->order_by.empty() || (key_ != nullptr && key_->kind == ForeignColumn::Kind::integer),
                   "the table '" + name_ +
                       "' has no integer key to give the order of its rows. Name a column to order by, such as the "
                       "time of creation");
    order_ = options_->order_by.empty() ? key_ : &named(options_->order_by);
    if (key_ == nullptr) key_ = order_;
    mapping_["order"] = order_->name;
  }

  /// Each spelling, to its trimmed lower case.
  [[nodiscard]] std::map<std::string, std::string> values_of(const ForeignColumn& status) const {
    std::map<std::string, std::string> spellings;
    at_->db.query("SELECT COALESCE(" + text_of(status) + ", 'null') FROM (SELECT DISTINCT " + quoted(status) +
                      " FROM " + table() + " LIMIT 100) v",
                  [&](SqlRow row) { spellings.emplace(row[0], lower_case(trimmed(row[0]))); });
    require_option(spellings.size() < 100,
                   "the column '" + printable(status.name) + "' has too many values to be a status");
    return spellings;
  }

  /// A status that is neither plainly pending nor plainly done, such as 'failed', is for the user to decide.
  static std::set<std::string> usual_pending_values(const std::map<std::string, std::string>& spellings,
                                                    const ForeignColumn& status) {
    std::set<std::string> pending{"pending", "new", "created", "ready", "unsent", "queued", "waiting", "unpublished"};
    std::set<std::string> done{"published", "sent", "processed", "done", "completed", "delivered", "dispatched"};
    if (plain(status.name) != "status" && plain(status.name) != "state") {
      pending = {"0", "false", "null"};
      done = {"1", "true"};
    }
    std::string found;
    bool known = true;
    for (const auto& [spelling, value] : spellings) {
      add_to_list(found, printable(spelling, 40));
      known = known && (pending.contains(value) || done.contains(value));
    }
    require_option(known, "the column '" + printable(status.name) + "' holds " + found +
                              ". Say which of these values mean pending");
    return pending;
  }

  const Context* at_;
  const AdoptOptions* options_;
  std::string name_;
  std::vector<ForeignColumn> columns_;
  const ForeignColumn* key_ = nullptr;
  const ForeignColumn* order_ = nullptr;
  std::map<std::string, std::string> mapping_;
};

}  // namespace detail
}  // namespace outbox

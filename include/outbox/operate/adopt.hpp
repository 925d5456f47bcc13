#pragma once
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/operate/context.hpp"
#include "outbox/operate/old_table.hpp"
#include "outbox/sql/lists.hpp"

namespace outbox {

struct Adoption {
  std::map<std::string, std::string> columns;  ///< Ours, `status` and `order`, to theirs.
  std::size_t pending = 0;                     ///< In the old table, and not adopted before.
  std::size_t adopted = 0;                     ///< So far.
};

struct AdoptRun {
  bool dry_run = false;
  /// Called before anything is copied, and then after each batch.
  std::function<void(const Adoption&)> progress{};
};

namespace detail {

/// Copies the pending rows of an old table, which it never changes. The inbox remembers which it has copied, in the
/// same transaction, so a repeat brings over exactly what is new, however late that was committed.
class Adopter {
 public:
  Adopter(const Context& context, const AdoptOptions& options)
      : at_{&context},
        old_{context, options},
        content_{old_.content()},
        is_pending_{old_.is_pending()},
        consumer_{context.sql.quote_text("outbox adopt " + options.from)} {}

  [[nodiscard]] Adoption run(const AdoptRun& run) const {
    const std::vector<std::string> keys = new_keys();
    Adoption adoption{old_.mapping(), keys.size(), 0};
    if (run.progress) run.progress(adoption);
    while (!run.dry_run && adoption.adopted < keys.size()) {
      std::size_t count = 0;
      for (std::size_t bytes = 0; adoption.adopted + count < keys.size() && bytes < 10'000; ++count) {
        bytes += 40 + keys[adoption.adopted + count].size();
      }
      copy_naming_culprit(std::span{keys}.subspan(adoption.adopted, count));
      adoption.adopted += count;
      if (run.progress) run.progress(adoption);
    }
    return adoption;
  }

 private:
  /// From one snapshot: paging would let a late commit be overtaken by a later message of its key.
  [[nodiscard]] std::vector<std::string> new_keys() const {
    std::unordered_set<std::string> adopted;
    at_->db.query("SELECT message_id FROM " + at_->inbox() + " WHERE consumer = " + consumer_,
                  [&](SqlRow row) { adopted.emplace(row[0]); });
    if (!old_.key().is_primary) {
      at_->db.query(
          "SELECT COUNT(*) - COUNT(DISTINCT " + old_.quoted(old_.key()) + ") FROM " + old_.table(), [&](SqlRow row) {
            require_option(row[0] == "0",
                           "the table has no primary key of one column, and '" + printable(old_.key().name) +
                               "' does not tell its rows apart. Add one, or order by a column that is unique");
          });
    }
    std::vector<std::string> keys;
    at_->db.query(
        "SELECT " + old_.text_of(old_.key()) + " FROM " + old_.table() + " WHERE " + is_pending_ + old_.order(),
        [&](SqlRow row) {
          if (!adopted.contains(std::string{row[0]})) keys.emplace_back(row[0]);
        });
    return keys;
  }

  void copy(std::span<const std::string> keys) const {
    const std::string never_purged = at_->sql.ago(-std::chrono::years{100});
    std::string notes;
    std::string list;
    for (const std::string& key : keys) {
      add_to_list(notes, "(" + consumer_ + "," + at_->sql.quote_text(key) + "," + never_purged + ")");
      add_to_list(list, at_->sql.from_text(key, old_.key().kind));
    }
    const std::string rows = " FROM " + old_.table() + " WHERE " + old_.quoted(old_.key()) + " IN (" + list + ")";
    at_->db.query("SELECT COUNT(*)" + rows, [&](SqlRow row) {
      require_option(
          sql_number<std::size_t>(row[0]) == keys.size(),
          "rows that were pending cannot be found again by '" + printable(old_.key().name) +
              "'. Either something deletes them, as an old relay would, or that key does not survive as text");
    });
    // A second adoption at the same time fails on the notes, before it has copied anything.
    at_->db.transact(std::array{"INSERT INTO " + at_->inbox() + " (consumer, message_id, received_at) VALUES " + notes,
                                std::string{at_->sql.with_checks} + "INSERT INTO " + at_->messages() + " (" +
                                    content_columns + ") SELECT " + content_ + rows + old_.order()},
                     {});
  }

  /// It stops at a row that cannot be copied, as later ones of its key must not go first.
  void copy_naming_culprit(std::span<const std::string> keys) const {
    const auto is_about_a_row = [](const Error& error) { return error.kind() == ErrorKind::database; };
    try {
      return copy(keys);
    } catch (const Error& error) {
      if (!is_about_a_row(error)) throw;
    }
    for (const std::string& key : keys) {
      try {
        copy({&key, 1});
      } catch (const Error& error) {
        if (!is_about_a_row(error)) throw;
        throw Error{ErrorKind::invalid_message, "the row whose " + printable(old_.key().name) + " is " +
                                                    printable(key) +
                                                    " cannot be adopted; mend it and run this again: " + error.what()};
      }
    }
  }

  const Context* at_;
  OldTable old_;
  std::string content_;
  std::string is_pending_;
  std::string consumer_;
};

}  // namespace detail
}  // namespace outbox

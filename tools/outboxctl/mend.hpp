#pragma once
// The commands that change the table.
#include <outbox/operations.hpp>
#include <string>
#include <vector>

#include "common.hpp"
#include "filters.hpp"
#include "output.hpp"

namespace outboxctl {

class Mend {
 public:
  explicit Mend(Commands& commands) : commands_{&commands} {
    CLI::App& migrate = commands.add("migrate", "Create the outbox's tables, unless they are current",
                                     [this] { return this->migrate(); });
    migrate.add_option("--print", print_, "Print the SQL instead; needs no database")
        ->check(CLI::IsMember({"mysql", "mariadb", "postgres", "postgresql"}, CLI::ignore_case));
    migrate.add_flag("--listen-notify", commands.database.listen_notify,
                     "PostgreSQL: add the triggers that wake a relay");

    add_change("retry", "Try refused messages now, or DEAD ones that ids or --status dead name",
               &outbox::Operations::retry);
    add_change("skip",
               "Turn messages DEAD, which releases their keys. A filter takes only refused ones, unless with --all",
               &outbox::Operations::skip);
    add_change("replay", "Send published messages again, under the same ids", &outbox::Operations::replay);
    add_change("purge", "Delete published rows, or those with the --status given", &outbox::Operations::purge)
        .add_flag("--delete-undelivered", delete_undelivered_,
                  "Needed with --status pending: those messages will never be sent");
    commands.add_with_json("pause", "Stop every relay of the table from sending", [this] { return set_paused(true); });
    commands.add_with_json("resume", "Let them send again", [this] { return set_paused(false); });

    CLI::App& adopt = commands.add_with_json(
        "adopt", "Copy the pending rows of a hand-made outbox table; safe to repeat", [this] { return this->adopt(); });
    adopt.add_option("--from", adopt_.from, "That table, in the same database")->type_name("TABLE")->required();
    adopt.add_option("--order-by", adopt_.order_by, "What gives the order, if the primary key is not an integer")
        ->type_name("COLUMN");
    adopt
        .add_option("--map", mappings_,
                    "Where the usual names do not find a column, as in payload=body or status=state")
        ->type_name("OURS=THEIRS")
        ->delimiter(',');
    adopt
        .add_option("--pending", adopt_.pending,
                    "The values of its status that mean pending; null is SQL's, and * is every row")
        ->type_name("VALUES")
        ->delimiter(',');
    adopt.add_flag("--dry-run", dry_run_, "Only show the columns and the count");
  }

 private:
  using Change = outbox::Extent (outbox::Operations::*)(const outbox::Filter&, const outbox::ChangeOptions&);

  CLI::App& add_change(const std::string& name, const std::string& description, Change change) {
    CLI::App& command = commands_->add_with_json(name, description, [=, this] { return apply(name, change); });
    add_filter_options(command, filter_);
    command.add_flag("--all", all_, "Every such message; needed where no id or filter is given");
    command.add_flag("--dry-run", dry_run_, "Only show what it would touch");
    return command;
  }

  static std::string in_words(const outbox::Extent& extent) {
    return std::to_string(extent.matched) + (extent.matched == 1 ? " message" : " messages") + ", ids " +
           std::to_string(extent.first_id) + " to " + std::to_string(extent.last_id) + ", created from " +
           outbox::detail::iso_time(extent.oldest) + " to " + outbox::detail::iso_time(extent.newest);
  }

  /// What somebody at night means by a filter: not the healthy messages behind a refused one, nor those skipped
  /// earlier.
  [[nodiscard]] outbox::Filter narrowed(const std::string& name) const {
    outbox::Filter filter = filter_;
    for (const auto* text :
         {&filter.message_id, &filter.aggregate_type, &filter.aggregate_id, &filter.event_type, &filter.destination}) {
      outbox::detail::require_option(*text != "", "a filter is empty, as an unset variable would leave it");
    }
    if (!filter.ids.empty() || filter.message_id) return filter;
    if (name == "skip" && !all_) filter.refused = true;
    if (name == "retry" && !filter.status) filter.status = outbox::MessageStatus::pending;
    return filter;
  }

  [[nodiscard]] ExitCode apply(const std::string& name, Change change) const {
    outbox::detail::require_option(all_ || filter_ != outbox::Filter{},
                                   name + " needs ids, a filter such as --older-than 7d, or --all");
    outbox::detail::require_option(
        name != "purge" || filter_.status != outbox::MessageStatus::pending || delete_undelivered_,
        "pending messages have not been delivered; to delete them all the same, add --delete-undelivered");
    const outbox::Filter filter = narrowed(name);
    outbox::Operations table{commands_->database.store()};
    Progress progress;
    bool announced = false;
    const auto report = [&](const outbox::Extent& extent) {
      if (extent.counting) return progress.show(std::to_string(extent.matched) + " found so far");
      if (std::exchange(announced, true)) return progress.show(extent.changed, extent.matched);
      if (extent.matched > 0 && !dry_run_) say("about to " + name + " " + in_words(extent));
    };
    const outbox::Extent extent = (table.*change)(filter, {dry_run_, report});
    if (commands_->json) {
      print_json(extent);
    } else if (extent.matched == 0) {
      std::cout << "nothing to " << name << ": no message matches among those that it takes; see " << name
                << " --help\n";
    } else {
      std::cout << (dry_run_ ? "would " + name + " " + in_words(extent)
                             : name + ": " + std::to_string(extent.changed) + " done")
                << "\n";
    }
    // A purge from cron that finds nothing has done its job. A row that was named and not changed has not.
    const std::size_t named = filter_.message_id ? 1 : filter_.ids.size();
    return (dry_run_ ? extent.matched : extent.changed) < named ? needs_attention : success;
  }

  [[nodiscard]] ExitCode migrate() const {
    const Database& database = commands_->database;
    if (print_.empty()) {
      database.store().migrate();
      std::cout << "the outbox '" << database.table << "' is up to date\n";
    } else {
      std::cout << (is_postgres(print_) ? outbox::PostgresStore::schema_sql(database.postgres_options())
                                        : outbox::MySqlStore::schema_sql(database.mysql_options()));
    }
    return success;
  }

  [[nodiscard]] ExitCode set_paused(bool paused) const {
    outbox::Operations table{commands_->database.store()};
    paused ? table.pause() : table.resume();
    commands_->json ? print_json({{"paused", paused}})
                    : print_table({{paused ? "delivery is paused until `outboxctl resume`" : "delivery is resumed"}});
    return success;
  }

  ExitCode adopt() {
    for (std::string_view mapping : mappings_) {
      outbox::detail::require_option(mapping.contains('='), "--map takes OURS=THEIRS, as in payload=body");
      const std::string ours =
          outbox::detail::lower_case(outbox::detail::trimmed(outbox::detail::take_until(mapping, "=")));
      adopt_.columns[ours] = outbox::detail::trimmed(mapping);
    }
    Progress progress;
    const auto report = [&](const outbox::Adoption& adoption) { progress.show(adoption.adopted, adoption.pending); };
    const outbox::Adoption adoption = outbox::Operations{commands_->database.store()}.adopt(adopt_, {dry_run_, report});
    std::vector<Line> lines;
    lines.reserve(adoption.columns.size() + 1);
    for (const auto& [ours, theirs] : adoption.columns) lines.push_back({ours, "from " + theirs});
    lines.push_back({(dry_run_ ? "would adopt " : "adopted ") + std::to_string(adoption.pending) + " messages"});
    commands_->json ? print_json(adoption) : print_table(lines);
    return success;
  }

  Commands* commands_;
  outbox::Filter filter_;
  outbox::AdoptOptions adopt_;
  std::vector<std::string> mappings_;
  std::string print_;
  bool all_ = false;
  bool dry_run_ = false;
  bool delete_undelivered_ = false;
};

}  // namespace outboxctl

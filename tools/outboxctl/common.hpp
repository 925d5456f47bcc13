#pragma once
// What every command has: a database, a way to speak, and exit codes.
#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>
#include <outbox/mysql.hpp>
#include <outbox/postgres.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace outboxctl {

enum ExitCode : int { success, failure, bad_usage, needs_attention };

inline void say(std::string_view line) { std::cerr << "outboxctl: " + std::string{line} + "\n"; }

inline bool is_postgres(std::string_view name_or_url) {
  return outbox::detail::lower_case(outbox::detail::trimmed(name_or_url)).starts_with("postgres");
}

struct Database {
  static constexpr const char* urls = "mysql://user:password@host/database or postgresql://user:password@host/database";

  std::string url;
  std::string table = outbox::default_table;
  bool binlog = false;
  bool listen_notify = false;

  [[nodiscard]] outbox::MySqlOptions mysql_options() const {
    outbox::detail::require_option(!listen_notify, "--listen-notify is for PostgreSQL; MySQL has --binlog");
    return {.table = table, .binlog = binlog};
  }

  [[nodiscard]] outbox::PostgresOptions postgres_options() const {
    outbox::detail::require_option(!binlog, "--binlog is for MySQL; PostgreSQL has --listen-notify");
    return {.table = table, .listen_notify = listen_notify};
  }

  [[nodiscard]] outbox::Store store() const {
    outbox::detail::require_option(!url.empty(), "no database: give --db URL or set OUTBOX_DB");
    if (is_postgres(url)) return outbox::PostgresStore{url, postgres_options()};
    const outbox::detail::Url parsed{url, urls};
    parsed.require(parsed.scheme == "mysql" || parsed.scheme == "mariadb",
                   "does not start with mysql:// or postgresql://");
    return outbox::MySqlStore{url, mysql_options()};
  }
};

/// The commands, and what they all take.
class Commands {
 public:
  Database database;
  bool json = false;

  explicit Commands(CLI::App& app) : app_{&app} {}

  CLI::App& add(const std::string& name, const std::string& description, std::function<ExitCode()> run) {
    CLI::App* command = app_->add_subcommand(name, description);
    // Without one, CLI11 reads the environment for the other commands too, and that overwrites this one's flags.
    command->parse_complete_callback([] {});
    command->add_option("--db", database.url, Database::urls)->envname("OUTBOX_DB")->type_name("URL");
    command->add_option("--table", database.table, "The outbox table")
        ->envname("OUTBOX_TABLE")
        ->capture_default_str()
        ->type_name("NAME");
    runs_.emplace_back(command, std::move(run));
    return *command;
  }

  /// For one that ends with a result.
  CLI::App& add_with_json(const std::string& name, const std::string& description, std::function<ExitCode()> run) {
    CLI::App& command = add(name, description, std::move(run));
    command.add_flag("--json", json, "Print the result as JSON");
    return command;
  }

  [[nodiscard]] ExitCode run_chosen() const {
    return std::ranges::find_if(runs_, [](const auto& entry) { return entry.first->parsed(); })->second();
  }

 private:
  CLI::App* app_;
  std::vector<std::pair<CLI::App*, std::function<ExitCode()>>> runs_;
};

}  // namespace outboxctl

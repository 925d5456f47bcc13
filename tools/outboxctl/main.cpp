#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <outbox/mysql.hpp>
#include <outbox/postgres.hpp>
#include <regex>
#include <string>
#include <string_view>
#include <vector>

#include "publishers.hpp"
#include "signals.hpp"

namespace {

constexpr int failure = 1;
constexpr int bad_usage = 2;
constexpr const char* database_urls = "mysql://user:password@host/database or postgresql://user:password@host/database";

struct Arguments {
  std::string db;
  std::string table = outbox::default_table;
  std::string to;
  std::vector<std::string> routes;
  std::string print;
  std::string from;
  outbox::ConfirmOptions confirm;
  bool binlog = false;
  bool listen_notify = false;
  int max_attempts = 0;
  std::chrono::seconds::rep lease_seconds =
      std::chrono::floor<std::chrono::seconds>(outbox::RelayOptions{}.lease).count();
};

void say(std::string_view line) { std::cerr << "outboxctl: " + std::string{line} + "\n"; }

bool is_postgres(std::string_view name_or_url) {
  return outbox::detail::lower_case(outbox::detail::trimmed(name_or_url)).starts_with("postgres");
}

outbox::MySqlOptions mysql_options(const Arguments& arguments) {
  outbox::detail::require_option(!arguments.listen_notify, "--listen-notify is for PostgreSQL; MySQL has --binlog");
  return {.table = arguments.table, .binlog = arguments.binlog};
}

outbox::PostgresOptions postgres_options(const Arguments& arguments) {
  outbox::detail::require_option(!arguments.binlog, "--binlog is for MySQL; PostgreSQL has --listen-notify");
  return {.table = arguments.table, .listen_notify = arguments.listen_notify};
}

outbox::Store store_of(const Arguments& arguments) {
  outbox::detail::require_option(!arguments.db.empty(), "no database: give --db URL or set OUTBOX_DB");
  if (is_postgres(arguments.db)) return outbox::PostgresStore{arguments.db, postgres_options(arguments)};
  const outbox::detail::Url url{arguments.db, database_urls};
  url.require(url.scheme == "mysql" || url.scheme == "mariadb", "does not start with mysql:// or postgresql://");
  return outbox::MySqlStore{arguments.db, mysql_options(arguments)};
}

int migrate(const Arguments& arguments) {
  if (arguments.print.empty()) {
    const outboxctl::StopSignals signals;
    store_of(arguments).migrate(signals.token());
    std::cout << "the outbox '" << arguments.table << "' is up to date\n";
  } else {
    std::cout << (is_postgres(arguments.print) ? outbox::PostgresStore::schema_sql(postgres_options(arguments))
                                               : outbox::MySqlStore::schema_sql(mysql_options(arguments)));
  }
  if (std::cout.flush()) return 0;
  say("cannot write to standard output");
  return failure;
}

/// Waiting mends an outage, but not a wrong password, table or grant.
void verify_unless_down(const outbox::Store& store, const std::stop_token& stop) {
  try {
    store.verify(stop);
  } catch (const outbox::Error& error) {
    using enum outbox::ErrorKind;
    if (error.kind() != connection_failed && error.kind() != connection_lost && error.kind() != read_only) throw;
  }
}

int confirm(Arguments arguments) {
  const outboxctl::StopSignals signals;
  const outbox::Store store = store_of(arguments);
  arguments.confirm.once ? store.verify(signals.token()) : verify_unless_down(store, signals.token());
  arguments.confirm.log = [](auto /*level*/, auto line) { say(line); };
  const outbox::ConfirmTotals totals = outbox::confirm(store, arguments.from, arguments.confirm, signals.token());
  say("read " + std::to_string(totals.records) + " records, and marked " + std::to_string(totals.marked) + " rows");
  return arguments.confirm.once && !totals.complete ? failure : 0;
}

int relay(const Arguments& arguments) {
  outboxctl::StopSignals signals;
  const outbox::Store store = store_of(arguments);
  outbox::Relay relay{store,
                      outboxctl::publisher_for(arguments.routes, arguments.to),
                      {.max_attempts = arguments.max_attempts,
                       .lease = std::chrono::seconds{arguments.lease_seconds},
                       .log = [](auto /*level*/, auto line) { say(line); }}};
  verify_unless_down(store, signals.token());
  relay.start();
  signals.wait();
  relay.stop();
  say("stopped after delivering " + std::to_string(relay.stats().delivered) + " messages");
  return 0;
}

/// CLI11 quotes the arguments that it did not expect, and a misplaced URL has a password in it.
std::string usage_error(const CLI::App* /*app*/, const CLI::Error& error) {
  const std::string text = std::regex_replace(error.what(), std::regex{R"(\S*(://|@).*)"}, "<a URL>");
  return "outboxctl: " + outbox::detail::printable(text) + "\nRun with --help for the commands and their options.\n";
}

int run(int argc, char** argv) {
  CLI::App app{"Runs and looks after a transactional outbox.", "outboxctl"};
  app.set_version_flag("--version", OUTBOX_VERSION);
  app.require_subcommand(1);
  app.failure_message(usage_error);

  Arguments arguments;
  const auto add_command = [&](const std::string& name, const std::string& description) {
    CLI::App* command = app.add_subcommand(name, description);
    command->add_option("--db", arguments.db, database_urls)->envname("OUTBOX_DB")->type_name("URL");
    command->add_option("--table", arguments.table, "The outbox table")->capture_default_str()->type_name("NAME");
    return command;
  };
  CLI::App* migrate_command = add_command("migrate", "Create the outbox's tables, unless they are current");
  migrate_command->add_option("--print", arguments.print, "Print the SQL instead; needs no database")
      ->check(CLI::IsMember({"mysql", "mariadb", "postgres", "postgresql"}, CLI::ignore_case));
  migrate_command->add_flag("--listen-notify", arguments.listen_notify,
                            "PostgreSQL: add the triggers that wake a relay");
  CLI::App* relay_command = add_command("relay", "Deliver messages until SIGINT or SIGTERM");
  relay_command->add_option("--to", arguments.to, "The default route: redis://, amqp://, kafka:// or https://")
      ->envname("OUTBOX_TO")
      ->type_name("URL");
  relay_command
      ->add_option("--route", arguments.routes,
                   "A route for the destinations that match; * matches anything, and the first match wins")
      ->envname("OUTBOX_ROUTES")
      ->type_name("PATTERN=URL")
      ->allow_extra_args(false);
  relay_command->add_option("--max-attempts", arguments.max_attempts,
                            "Turn a message DEAD after this many refusals; by default it is retried for ever");

  relay_command->add_option("--lease", arguments.lease_seconds, "How long the standbys wait for a relay that vanished")
      ->capture_default_str()
      ->type_name("SECONDS")
      ->check(CLI::Range(1, 3600));
  relay_command->add_flag("--binlog", arguments.binlog, "MySQL: let the binlog say when to read, in place of polling");
  relay_command->add_flag("--listen-notify", arguments.listen_notify, "PostgreSQL: let NOTIFY say so");

  CLI::App* confirm_command =
      add_command("confirm", "Mark the rows that Debezium has delivered, until SIGINT or SIGTERM");
  confirm_command->add_option("--from", arguments.from, "kafka://host:9092")
      ->envname("OUTBOX_FROM")
      ->type_name("URL")
      ->required();
  confirm_command
      ->add_option("--topics", arguments.confirm.topics,
                   "Must cover every destination in use. Separated by commas; * matches anything")
      ->capture_default_str()
      ->type_name("PATTERNS");
  confirm_command
      ->add_option("--group", arguments.confirm.group, "The consumer group; by default named after the table")
      ->type_name("NAME");
  confirm_command->add_flag("--once", arguments.confirm.once, "Exit at the end of the topics");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_usage;
  }
  if (confirm_command->parsed()) return confirm(arguments);
  return migrate_command->parsed() ? migrate(arguments) : relay(arguments);
}

int run_and_report(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const outbox::Error& error) {
    say(error.what());
    return error.kind() == outbox::ErrorKind::invalid_option ? bad_usage : failure;
  } catch (const std::exception& error) {
    say(error.what());
    return failure;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int code = run_and_report(argc, argv);
  std::cout.flush();
  // A signal may have left a connect behind, under which OpenSSL's exit handler must not run.
  std::quick_exit(code);
}

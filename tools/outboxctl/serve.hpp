#pragma once
// The commands that run until a signal: relay and confirm.
#include <chrono>
#include <optional>
#include <outbox/dashboard.hpp>
#include <string>

#include "common.hpp"
#include "publishers.hpp"
#include "signals.hpp"

namespace outboxctl {

class Serve {
 public:
  explicit Serve(Commands& commands) : commands_{&commands} {
    CLI::App& relay = commands.add("relay", "Deliver messages until SIGINT or SIGTERM", [this] { return run_relay(); });
    brokers_.add_options(relay);
    relay.add_option("--max-attempts", max_attempts_,
                     "Turn a message DEAD after this many refusals; by default it is retried for ever");
    relay.add_option("--lease", lease_, "How long the standbys wait for a relay that vanished")
        ->capture_default_str()
        ->type_name("DURATION");
    relay.add_flag("--binlog", commands.database.binlog, "MySQL: let the binlog say when to read, in place of polling");
    relay.add_flag("--listen-notify", commands.database.listen_notify, "PostgreSQL: let NOTIFY say so");

    CLI::App& confirm = commands.add("confirm", "Mark the rows that Debezium has delivered, until SIGINT or SIGTERM",
                                     [this] { return run_confirm(); });
    confirm.add_option("--from", from_, "kafka://host:9092")->envname("OUTBOX_FROM")->type_name("URL")->required();
    confirm
        .add_option("--topics", confirm_.topics,
                    "Must cover every destination in use. Separated by commas; * matches anything")
        ->capture_default_str()
        ->type_name("PATTERNS");
    confirm.add_option("--group", confirm_.group, "The consumer group; by default named after the table")
        ->type_name("NAME");
    confirm.add_flag("--once", confirm_.once, "Exit at the end of the topics");

    for (CLI::App* command : {&relay, &confirm}) {
      command->add_option("--retention", retention_, "How long published rows are kept: 0, 90m, 7d or forever")
          ->capture_default_str()
          ->type_name("DURATION");
      command->add_option("--listen", page_.listen, "Serve the dashboard, /metrics and /health, as on 127.0.0.1:8080")
          ->type_name("ADDRESS");
      command->add_option("--token", page_.token, "What the dashboard asks for; needed beyond loopback")
          ->envname("OUTBOX_TOKEN")
          ->type_name("TEXT");
      command->add_option("--host", page_.hosts, "A name under which a reverse proxy serves the dashboard")
          ->type_name("NAME")
          ->allow_extra_args(false);
    }
  }

 private:
  static void log(outbox::LogLevel /*level*/, std::string_view line) { say(line); }

  /// Waiting mends an outage, but not a wrong password, table or grant.
  static void verify_unless_down(const outbox::Store& store, const std::stop_token& stop) {
    try {
      store.verify(stop);
    } catch (const outbox::Error& error) {
      using enum outbox::ErrorKind;
      if (error.kind() != connection_failed && error.kind() != connection_lost && error.kind() != read_only) throw;
    }
  }

  [[nodiscard]] std::chrono::milliseconds retention() const {
    return outbox::detail::lower_case(retention_) == "forever" ? outbox::keep_for_ever
                                                               : outbox::detail::parse_duration(retention_);
  }

  [[nodiscard]] std::optional<outbox::Dashboard> serve_page(const auto& subject) const {
    if (page_.listen.empty()) return std::nullopt;
    auto page = outbox::dashboard(subject, page_);
    say("the dashboard is at " + page.url());
    return page;
  }

  ExitCode run_relay() {
    StopSignals signals;
    // A lease is always some seconds, so a bare number is not ambiguous here.
    const auto lease =
        outbox::detail::parse_duration(outbox::detail::parse_number<unsigned>(lease_) ? lease_ + "s" : lease_);
    outbox::Relay relay{commands_->database.store(),
                        brokers_.publisher(),
                        {.max_attempts = max_attempts_, .lease = lease, .log = log, .retention = retention()}};
    const auto page = serve_page(relay);
    verify_unless_down(relay.store(), signals.token());
    relay.start();
    signals.wait();
    relay.stop();
    say("stopped after delivering " + std::to_string(relay.stats().delivered) + " messages");
    return success;
  }

  ExitCode run_confirm() {
    const StopSignals signals;
    const outbox::Store store = commands_->database.store();
    confirm_.log = log;
    confirm_.retention = retention();
    const auto page = serve_page(store);
    confirm_.once ? store.verify(signals.token()) : verify_unless_down(store, signals.token());
    const outbox::ConfirmTotals totals = outbox::confirm(store, from_, confirm_, signals.token());
    say("read " + std::to_string(totals.records) + " records, and marked " + std::to_string(totals.marked) + " rows");
    return confirm_.once && !totals.complete ? failure : success;
  }

  Commands* commands_;
  Brokers brokers_;
  int max_attempts_ = 0;
  std::string lease_ = "10s";
  std::string retention_ = "7d";
  outbox::DashboardOptions page_{.listen = ""};
  std::string from_;
  outbox::ConfirmOptions confirm_;
};

}  // namespace outboxctl

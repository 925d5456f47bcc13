#pragma once
// The commands that change nothing: status, list, show and doctor.
#include <unistd.h>

#include <cmath>
#include <outbox/operations.hpp>
#include <string>
#include <vector>

#include "common.hpp"
#include "filters.hpp"
#include "output.hpp"
#include "publishers.hpp"

namespace outboxctl {

class Inspect {
 public:
  explicit Inspect(Commands& commands) : commands_{&commands} {
    commands
        .add_with_json("status", "Show what is pending, since when and why. Exits with 3 if unhealthy",
                       [this] { return status(); })
        .add_option("--stall-after", stall_after_, "A message that has waited this long is a problem")
        ->capture_default_str()
        ->type_name("DURATION");

    CLI::App& list = commands.add_with_json("list", "List messages, newest first, or the keys that are blocked",
                                            [this] { return blocked_ ? list_blocked() : this->list(); });
    add_filter_options(list, filter_);
    list.add_flag("--blocked", blocked_,
                  "List each key whose first message is refused, with its error and the count behind it");
    list.add_option("--limit", limit_, "At most this many; with --blocked, up to 1000")
        ->capture_default_str()
        ->check(CLI::Range(1, 100'000));

    CLI::App& show = commands.add_with_json("show", "Show one message whole: the newest that matches",
                                            [this] { return this->show(); });
    add_filter_options(show, filter_);
    show.add_flag("--payload", only_payload_, "Write only the payload's exact bytes, to a file or a pipe")
        ->excludes("--json");

    brokers_.add_options(commands.add_with_json(
        "doctor", "Check the schema, grants, server settings and the brokers' durability. Exits with 3 on a problem",
        [this] { return doctor(); }));
  }

 private:
  static std::string words(outbox::Seconds duration) { return outbox::detail::long_words(duration); }
  static std::string time_of(const std::optional<outbox::Timestamp>& time) {
    return time ? outbox::detail::iso_time(*time) : "";
  }

  [[nodiscard]] outbox::Operations operations() const { return outbox::Operations{commands_->database.store()}; }

  void note_limit(std::size_t listed) const {
    if (listed == limit_ && !commands_->json) say("there may be more; raise --limit");
  }

  /// Prints one or the other.
  void print(const nlohmann::json& json, std::vector<Line> lines) const {
    commands_->json ? print_json(json) : print_table(std::move(lines));
  }

  [[nodiscard]] ExitCode status() const {
    const outbox::OutboxStatus status = operations().status({outbox::detail::parse_duration(stall_after_)});
    const Line deliverers{"nobody", "the relay " + status.lease_holder, "Debezium, with confirm"};
    std::vector<Line> lines{
        {"pending", std::to_string(status.pending) +
                        (status.oldest_pending_age ? ", the oldest for " + words(*status.oldest_pending_age) : "")},
        {"latency", status.latency ? "p50 " + words(status.latency->p50) + ", p99 " + words(status.latency->p99) +
                                         ", measured " + words(status.latency->measured_ago) + " ago"
                                   : "not measured yet"},
        {"throughput", std::to_string(std::lround(status.messages_per_second)) + " a second"},
        {"blocked keys", std::to_string(status.blocked_keys)},
        {"dead", std::to_string(status.dead)},
        {"scheduled", std::to_string(status.scheduled)},
        {"delivered by", deliverers.at(static_cast<std::size_t>(status.deliverer))}};
    for (const outbox::RouteState& route : status.routes) {
      lines.push_back({(route.is_endpoint ? "endpoint " : "route ") + route.name,
                       route.unavailable_for ? "unavailable for " + words(*route.unavailable_for) + ": " + route.error
                                             : "available"});
    }
    for (const std::string& problem : status.problems) lines.push_back({"PROBLEM", problem});
    if (status.healthy()) lines.push_back({"healthy"});
    print(status, lines);
    return status.healthy() ? success : needs_attention;
  }

  [[nodiscard]] ExitCode list() const {
    outbox::Operations table = operations();
    std::vector<outbox::MessageRow> rows;
    outbox::PageRequest request;
    do {
      request.limit = std::min<std::size_t>(limit_ - rows.size(), 1000);
      const outbox::MessagePage page = table.list(filter_, request);
      rows.insert(rows.end(), page.messages.begin(), page.messages.end());
      request.from_id = page.next_id;
    } while (request.from_id && rows.size() < limit_);
    std::vector<Line> lines{{"ID", "CREATED", "STATUS", "TYPE", "KEY", "EVENT", "ATTEMPTS", "LAST ERROR"}};
    for (const outbox::MessageRow& row : rows) {
      lines.push_back({std::to_string(row.id), time_of(row.created_at), outbox::detail::name_of(row.status),
                       row.aggregate_type, row.aggregate_id, row.event_type, std::to_string(row.attempts),
                       row.last_error});
    }
    print(rows, lines);
    note_limit(rows.size());
    return success;
  }

  [[nodiscard]] ExitCode list_blocked() const {
    outbox::detail::require_option(filter_ == outbox::Filter{},
                                   "--blocked takes no filter; --status pending --refused does");
    const std::vector<outbox::BlockedKey> keys = operations().blocked(limit_);
    std::vector<Line> lines{{"ID", "SINCE", "TYPE", "KEY", "ATTEMPTS", "BEHIND", "LAST ERROR"}};
    for (const auto& [head, behind, at_least] : keys) {
      lines.push_back({std::to_string(head.id), time_of(head.created_at), head.aggregate_type, head.aggregate_id,
                       std::to_string(head.attempts), std::to_string(behind) + (at_least ? "+" : ""), head.last_error});
    }
    print(keys, lines);
    note_limit(keys.size());
    return success;
  }

  [[nodiscard]] ExitCode show() const {
    outbox::detail::require_option(filter_ != outbox::Filter{} && filter_.ids.size() <= 1,
                                   "name one message: give its id, or --message-id");
    outbox::detail::require_option(!only_payload_ || isatty(STDOUT_FILENO) == 0,
                                   "--payload writes raw bytes; send them to a file or a pipe");
    const auto row = operations().show(filter_);
    if (!row) {
      say("no message matches");
      return needs_attention;
    }
    if (only_payload_) {
      std::cout << row->payload;
      return success;
    }
    std::vector<Line> lines{{"id", std::to_string(row->id)},
                            {"message id", row->message_id},
                            {"status", outbox::detail::name_of(row->status)},
                            {"type", row->aggregate_type},
                            {"key", row->aggregate_id},
                            {"event", row->event_type},
                            {"destination", row->destination},
                            {"created", time_of(row->created_at)},
                            {"published", time_of(row->published_at)},
                            {"attempts", std::to_string(row->attempts)},
                            {"next attempt", time_of(row->next_attempt_at)},
                            {"last error", row->last_error},
                            {"headers", row->headers_json},
                            {"payload", outbox::detail::printable(row->payload, 4000)}};
    std::erase_if(lines, [](const Line& line) { return line[1].empty(); });
    print(outbox::detail::with_content(*row), lines);
    return success;
  }

  [[nodiscard]] ExitCode doctor() const {
    using Severity = outbox::Finding::Severity;
    outbox::Operations table = operations();
    std::vector<outbox::Finding> findings = brokers_.doctor();
    try {
      for (outbox::Finding& finding : table.doctor()) findings.push_back(std::move(finding));
    } catch (const outbox::Error& error) {
      findings.push_back({Severity::problem, "database", error.what()});
    }
    std::ranges::sort(findings, {},
                      [](const outbox::Finding& f) { return std::pair{f.severity != Severity::problem, f.code}; });
    const bool sound = findings.empty() || findings.front().severity != Severity::problem;
    std::vector<Line> lines;
    lines.reserve(findings.size() + 1);
    for (const auto& [severity, code, text] : findings)
      lines.push_back({severity == Severity::problem ? "PROBLEM" : "note", text});
    if (sound) lines.push_back({"no problem found"});
    print(findings, lines);
    return sound ? success : needs_attention;
  }

  Commands* commands_;
  outbox::Filter filter_;
  Brokers brokers_;
  std::string stall_after_ = "1m";
  std::size_t limit_ = 50;
  bool blocked_ = false;
  bool only_payload_ = false;
};

}  // namespace outboxctl

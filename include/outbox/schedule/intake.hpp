#pragma once
#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "outbox/core/options.hpp"
#include "outbox/core/routing.hpp"
#include "outbox/core/store_backend.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/database_clock.hpp"
#include "outbox/schedule/ledger.hpp"
#include "outbox/schedule/route.hpp"
#include "outbox/schedule/scanner.hpp"
#include "outbox/schedule/timetable.hpp"

namespace outbox::detail {

using ReadRequest = std::variant<ScanRequest, FetchRequest>;

/// Chooses what to read next, and hands the rows that come to their routes. One read is under way at a time.
class Intake {
 public:
  Intake(const RelayOptions& options, PickRoute pick_route, Scanner& scanner, Timetable& timetable, Ledger& ledger)
      : options_{&options},
        pick_route_{std::move(pick_route)},
        scanner_{&scanner},
        timetable_{&timetable},
        ledger_{&ledger} {}

  /// In the order of the indexes that `pick_route` gives.
  void add(Route& route) {
    routes_.push_back(&route);
    sources_.insert(sources_.end(), {{Source::backlog, &route}, {Source::waiting_keys, &route}});
  }

  [[nodiscard]] Time due() const {
    Time due = never;
    for (const Source& source : sources_) due = std::min(due, source_due(source));
    return due;
  }

  /// The sources take turns, so that neither a backlog nor a storm of retries starves the other.
  ReadRequest next(Time now) {
    do {
      turn_ = (turn_ + 1) % sources_.size();
    } while (source_due(source()) > now);
    read_at_ = now;
    if (source().kind != Source::scan && source().kind != Source::glance) return next_fetch(now);
    ScanRequest request = source().kind == Source::scan ? scanner_->request(room_for_content(), now) : ScanRequest{};
    request.ask_next_due = timetable_->begin_look(now);
    return request;
  }

  /// Takes a trusted answer to the last request.
  void take(ScanResult& result, Time now) {
    database_clock_.read(result.now, read_at_, now);
    paused_ = result.paused;
    if (source().kind == Source::glance) return;
    const std::vector<RowRef> read_again = scanner_->accept(result, now);
    // Rows that are on their way are about to leave the index anyway.
    const std::size_t moving = ledger_->acknowledged() + 3 * options_->max_batch_messages;
    if (read_again.size() > moving) ledger_->shelve(read_again, scanner_->anchor());
    scanner_->take_as_read(result.content);
    date(result.content);
    distribute(result.content, now);
  }

  void take(FetchResult& result, Time now) {
    date(result.rows);
    forget_those_missing_from(result.rows);
    if (source().kind == Source::unread) return distribute(result.rows, now);
    KeyQueues& keys = source().route->keys();
    if (source().kind == Source::waiting_keys) return keys.reloaded(reloads_, result.rows, now);
    while (!result.rows.empty()) keys.admit(result.rows, now);
  }

  /// By an operator, as of the last scan.
  [[nodiscard]] bool paused() const { return paused_; }

  /// Whether `max_waiting_bytes` is used up.
  [[nodiscard]] bool full() const {
    std::size_t bytes = scanner_->known() * 2 * sizeof(RowRef);
    for (const Route* route : routes_) bytes += route->keys().overhead_bytes() + route->endpoints().overhead_bytes();
    return bytes >= options_->max_waiting_bytes;
  }

 private:
  /// Where the ids for a read come from.
  struct Source {
    enum Kind { scan, glance, unread, backlog, waiting_keys };
    Kind kind;
    Route* route = nullptr;  ///< For the last two.
  };
  [[nodiscard]] const Source& source() const { return sources_[turn_]; }

  [[nodiscard]] bool scans_paused() const {
    return scanner_->unread().size() >= options_->max_batch_messages || full();
  }
  [[nodiscard]] bool any_room() const { return std::ranges::any_of(routes_, &Route::takes_new_rows); }

  [[nodiscard]] Time unread_due() const {
    Time due = never;
    for (const Route* route : routes_) {
      if (route->backlog().empty()) due = std::min(due, route->keys().intake_due(scanner_->unread().size()));
    }
    return due;
  }

  [[nodiscard]] Time source_due(const Source& source) const {
    if (source.kind == Source::glance) return paused_ || scans_paused() ? timetable_->glance_due() : never;
    if (paused_) return never;
    switch (source.kind) {
      case Source::scan:
        return scans_paused() ? never : scanner_->due();
      case Source::unread:
        return unread_due();
      case Source::backlog:
        return source.route->keys().intake_due(source.route->backlog().size());
      default:
        // Retries must leave most of `max_unsettled` to healthy messages.
        return ledger_->refusals() > 2 * Ledger::max_refused_rows ? never : source.route->keys().reload_due();
    }
  }

  [[nodiscard]] std::size_t room_for_content() const {
    if (!any_room()) return 0;
    return std::min(options_->max_batch_messages, options_->max_batch_bytes / ScanRequest::max_content_bytes);
  }

  FetchRequest next_fetch(Time now) {
    BatchBudget budget{options_->max_batch_messages, options_->max_batch_bytes};
    asked_.clear();
    if (source().kind == Source::waiting_keys) {
      reloads_ = source().route->keys().take_reloads(budget, asked_, now);
    } else {
      RefQueue& queue = source().kind == Source::unread ? scanner_->unread() : source().route->backlog();
      queue.pop(queue.select(budget, asked_, queue.size()));
    }
    // Within one read, id order keeps every order that is promised.
    if (!std::ranges::is_sorted(asked_)) std::ranges::sort(asked_);
    FetchRequest request{scanner_->anchor(), asked_, {}};
    for (Route* route : routes_) request.spare.splice(request.spare.end(), route->keys().spare_rows());
    return request;
  }

  /// They are no longer pending.
  void forget_those_missing_from(const RowList& rows) {
    auto row = rows.begin();
    for (const RowId id : asked_) {
      if (row != rows.end() && row->delivery.id == id) {
        ++row;
      } else {
        scanner_->forget(id);
      }
    }
  }

  void date(RowList& rows) const {
    for (Row& row : rows) row.created = std::min(read_at_, database_clock_.to_ours(row.created_at));
  }

  void distribute(RowList& rows, Time now) {
    std::vector<bool> welcome;
    welcome.reserve(routes_.size());
    for (const Route* route : routes_) welcome.push_back(route->takes_new_rows());
    while (!rows.empty()) {
      const Row& row = rows.front();
      const std::size_t route = pick_route_(row.delivery);
      if (welcome[route]) {
        routes_[route]->keys().admit(rows, now);
      } else {
        routes_[route]->backlog().push({row.delivery.id, row.bytes});
        rows.pop_front();
      }
    }
  }

  const RelayOptions* options_;
  PickRoute pick_route_;
  Scanner* scanner_;
  Timetable* timetable_;
  Ledger* ledger_;
  std::vector<Route*> routes_;
  std::vector<Source> sources_{{Source::scan}, {Source::unread}, {Source::glance}};
  std::size_t turn_ = 0;
  Time read_at_;
  DatabaseClock database_clock_;
  std::vector<RowId> asked_;
  std::vector<KeyQueues::Reload> reloads_;
  bool paused_ = false;
};

}  // namespace outbox::detail

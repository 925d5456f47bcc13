#pragma once
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/delivery.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/ids.hpp"
#include "outbox/core/time.hpp"

namespace outbox {
namespace detail {

/// A row as a broker's record names it.
struct RowName {
  RowId id = 0;
  std::string message_id;
};

/// A row that was seen. While it is still there, no id up to its own has been given out again,
/// as TRUNCATE or a restore would do. Every statement that relies on remembered ids checks one.
struct Anchor {
  RowId id = 0;
  std::string message_id;
  /// A service that chooses its message ids may write the same one again after a restore, and get the same row id.
  std::chrono::microseconds created_at{0};
};

/// A pending row without its content.
struct RowRef {
  RowId id;
  std::uint32_t bytes;
  /// It has a `next_attempt_at`, and so stands apart in the index, where polls need not pass over it.
  bool shelved = false;
};

struct Row {
  Delivery delivery;
  std::uint32_t bytes = 0;
  std::chrono::microseconds due_in{0};
  std::string defect;                       ///< Why no publisher can be given this row, if so.
  std::chrono::microseconds created_at{0};  ///< Since 1970, on the database's clock.
  Time created = at_once;                   ///< On our clock.

  [[nodiscard]] Anchor anchor() const { return {delivery.id, delivery.message_id, created_at}; }
};

/// A row stays in one place from its read to its acknowledgement.
using RowList = std::list<Row>;

struct ScanRequest {
  /// The last is for a few rows, with an anchor and without receipts. It saves the round trip of a fetch.
  enum class Rows { all, unshelved, unshelved_with_content };
  static constexpr std::uint32_t max_content_bytes = 16'384;
  static constexpr std::size_t max_ranges = 32;

  std::optional<Anchor> anchor;
  std::vector<IdRange> ranges;  ///< Ascending. With none, it asks only for what is not about the rows.
  std::size_t limit = 0;
  Rows rows = Rows::all;
  bool ask_next_due = false;
  bool ask_receipts = false;
  /// These are neither returned nor counted towards the limit.
  IdSet left_out{};  // NOLINT(readability-redundant-member-init)
};

/// Acknowledged rows that are still PENDING, as recorded in the database, where that costs far less than marking them.
/// It is void, and has no ids, once its highest row is gone or published.
using Receipt = std::vector<IdRange>;
inline constexpr std::size_t max_receipt_rows = 2'000;

struct ScanResult {
  bool anchor_intact = false;
  std::optional<Anchor> newest;  ///< The table's last row or, with content, the last of the anchor and `pending`.
  std::vector<RowRef> pending;   ///< The lowest ids in the ranges, ascending.
  std::string lease_holder;
  std::chrono::microseconds now{0};  ///< Since 1970, on the database's clock.
  /// If asked: until the first scheduled message, if there is one.
  std::optional<std::chrono::microseconds> next_due_in;
  bool paused = false;
  std::int64_t commands = 0;  ///< Changes when an operator has changed rows.
  std::vector<Receipt> receipts;
  RowList content;  ///< If asked: of those of `pending` that are small enough.
};

struct Sweep {
  IdRange ids;
  std::chrono::milliseconds retention;
};

struct Swept {
  std::size_t deleted = 0;
  std::optional<RowId> resume_at;  ///< None once the rest are too young.
};

struct Moved {
  std::size_t count = 0;
  std::optional<std::chrono::microseconds> next_in;  ///< Until the first that is still scheduled.
};

struct FetchRequest {
  Anchor anchor;
  std::vector<RowId> ids;  ///< Ascending, and at least one.

  /// Rows whose memory may be used again, which saves most of what reading one costs us.
  RowList spare{};  // NOLINT(readability-redundant-member-init)
};

struct FetchResult {
  bool anchor_intact = false;
  RowList rows;  ///< Those that are still pending, ascending.
};

struct Refusal {
  RowId id = 0;
  int attempts = 0;
  std::string error;
  std::optional<std::chrono::microseconds> retry_in;  ///< None turns the row DEAD.
};

/// Writing the same marks twice is harmless. Nothing is written if the anchor is gone.
struct Marks {
  Anchor anchor;
  std::vector<RowId> published;
  std::vector<Refusal> refused;
  std::vector<RowId> shelved;  ///< To be given a `next_attempt_at` of now, if they have none.
  /// Those of `published` with lower ids are deleted instead.
  RowId delete_below = every_id.first;
  /// Leaves the rows of `published`, whose highest is the anchor, as they are, and writes a receipt for them.
  bool by_receipt = false;
};

/// One connection, for one thread. Each call is atomic on one snapshot, holds nothing afterwards, and
/// throws `Error`, after which the session is thrown away.
class StoreSession {
 public:
  virtual ~StoreSession() = default;

  virtual void verify() = 0;
  /// Tells this outbox from any other, a copy on another server included.
  virtual std::string identity() = 0;
  virtual ScanResult scan(const ScanRequest& request) = 0;
  virtual FetchResult fetch(FetchRequest request) = 0;
  virtual void mark(const Marks& marks) = 0;
  /// Marks the rows of the oldest receipt and deletes it, as one step. Returns it, if there was any.
  virtual std::optional<Receipt> settle(RowId delete_below) = 0;
  /// Turns those of `rows` PUBLISHED that are pending, and says how many. It waits for one that has yet to commit,
  /// since a reader of the log may be ahead of the table.
  virtual std::size_t confirm(std::span<const RowName> rows) = 0;
  /// How long ago each of `rows` that is pending was created.
  virtual std::vector<std::chrono::microseconds> ages(std::span<const RowName> rows) = 0;
  /// Leaves a `Report` in the state row, unless a relay holds the lease.
  virtual void report(const std::string& text) = 0;
  /// Deletes a batch of the published rows that have expired, from the lowest of the ids.
  virtual Swept sweep(const Sweep& sweep) = 0;
  /// Moves a batch of the scheduled messages that are due into the outbox, the earliest first, all or none. It passes
  /// over those that an open transaction cancels.
  virtual Moved move_due() = 0;
  /// Deletes a batch of the inbox's entries that are older than `age`, and says how many it found.
  virtual std::size_t purge_inbox(std::chrono::milliseconds age) = 0;
  /// Succeeds, however late, as long as nobody else has taken the lease in between. It also leaves a `Report`.
  virtual bool renew_lease(const std::string& holder, std::chrono::milliseconds duration,
                           const std::string& report) = 0;
  /// Takes the lease unless another has it, and returns whoever holds it then.
  virtual std::string claim_lease(const std::string& claimant, std::chrono::milliseconds duration) = 0;
  virtual void release_lease(const std::string& holder) = 0;
};

/// A stream of the database's log, for one thread. It only says when to read the table.
class StoreWatch {
 public:
  virtual ~StoreWatch() = default;

  /// True at a commit that may have added messages, though they may not show yet; false after about a second with
  /// none. Throws `Error` when the stream breaks.
  virtual bool wait(const std::stop_token& stop) = 0;
};

class StoreBackend {
 public:
  virtual ~StoreBackend() = default;

  virtual void migrate(std::stop_token stop) = 0;
  /// `stop` interrupts this call and every later one on the session.
  virtual std::unique_ptr<StoreSession> connect(std::stop_token stop) = 0;

  [[nodiscard]] virtual bool follows_log() const { return false; }
  /// Nothing unless it `follows_log`.
  virtual std::unique_ptr<StoreWatch> watch(const std::stop_token& /*stop*/) { return nullptr; }
};

inline void require_retention(std::chrono::milliseconds age) {
  require_option(age.count() > 0 && age <= std::chrono::years{100}, "the retention must be from 1 ms to 100 years");
}

}  // namespace detail

/// A cheap handle to one outbox table, safe to copy and to use from any thread. A `stop` token ends
/// a call at once; a connect that it interrupts runs on in the background until it ends or times out.
class Store {
 public:
  explicit Store(std::shared_ptr<detail::StoreBackend> backend) : backend_{std::move(backend)} {}

  /// Creates the tables unless they are current. Any number of processes may call it at once.
  void migrate(const std::stop_token& stop = {}) const {
    backend_->migrate(stop);
    backend_->watch(stop);
  }

  /// Throws unless the tables are current. Needs only the right to read them. Like `migrate`, it also throws if the
  /// store is to follow the database's log and cannot.
  void verify(const std::stop_token& stop = {}) const {
    backend_->connect(stop)->verify();
    backend_->watch(stop);
  }

  /// Makes the inbox forget the messages that came longer ago than `retention`, and says how many those were.
  /// `InboxCleaner` calls it regularly.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::size_t purge_inbox(std::chrono::milliseconds retention, const std::stop_token& stop = {}) const {
    detail::require_retention(retention);
    const auto session = backend_->connect(stop);
    std::size_t total = 0;
    while (const std::size_t count = session->purge_inbox(retention)) total += count;
    return total;
  }

  /// For the relay; not part of the public interface.
  [[nodiscard]] detail::StoreBackend& backend() const { return *backend_; }

 private:
  std::shared_ptr<detail::StoreBackend> backend_;
};

}  // namespace outbox

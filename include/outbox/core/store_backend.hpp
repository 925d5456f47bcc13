#pragma once
// What a database does for the relay: each request, its result, and the calls that take them.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "outbox/core/ids.hpp"
#include "outbox/core/row.hpp"

namespace outbox::detail {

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
  IdSet left_out{};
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
  RowList spare{};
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

}  // namespace outbox::detail

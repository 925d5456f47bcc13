#pragma once
#include <cstddef>

#include "outbox/core/store_backend.hpp"

namespace outbox::detail {

/// How much one step of the scheduler takes on. The simulation makes them tiny, so that a few messages reach each.
struct Sizes {
  std::size_t poll_rows = 10'000;
  std::size_t trickle_rows = 64;  ///< For a poll that brings the content.
  std::size_t audit_rows = 5'000;
  std::size_t gaps = ScanRequest::max_ranges;
  std::size_t mark_rows = max_receipt_rows;
  /// Where gaps were merged, each poll passes over the rows in receipts. Beyond this many, rows are marked instead.
  std::size_t passed_over_rows = 2'000'000;
};

}  // namespace outbox::detail

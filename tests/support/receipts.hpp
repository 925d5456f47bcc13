#pragma once
#include <vector>

#include "support/checks.hpp"

namespace support {

/// As a relay does that has delivered those rows in a backlog.
inline void leave_receipt(const outbox::Store& store, std::vector<outbox::detail::RowId> rows) {
  const auto session = store.backend().connect({});
  const auto newest = session->scan({}).newest.value_or(outbox::detail::Anchor{});
  outbox::detail::Marks marks;
  marks.anchor = session->fetch({newest, {rows.back()}}).rows.front().anchor();
  marks.published = std::move(rows);
  marks.by_receipt = true;
  session->mark(marks);
}

inline void leave_void_receipt(const outbox::Store& store) {
  store.backend().connect({})->mark({{1, "gone"}, {1}, {}, {}, 0, true});
}

}  // namespace support

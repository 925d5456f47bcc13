#pragma once
#include <string>
#include <vector>

#include "support/checks.hpp"

namespace support {

/// As a relay does that has delivered those rows in a backlog. `message_ids` are those of all rows, from id 1.
inline void leave_receipt(const outbox::Store& store, const Texts& message_ids,
                          std::vector<outbox::detail::RowId> rows) {
  outbox::detail::Marks marks;
  marks.anchor = {rows.back(), message_ids.at(static_cast<std::size_t>(rows.back()) - 1)};
  marks.published = std::move(rows);
  marks.by_receipt = true;
  store.backend().connect({})->mark(marks);
}

}  // namespace support

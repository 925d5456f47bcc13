#pragma once
#include <array>

#include "outbox/sql/dialect.hpp"

namespace outbox::detail::postgres {

inline constexpr std::array<Setting, 3> settings{{
    {"fsync", Finding::Severity::problem, "current_setting('fsync') = 'off'",
     "A crash can lose or damage any row. Set fsync = on."},
    {"synchronous_commit", Finding::Severity::problem, "current_setting('synchronous_commit') = 'off'",
     "A crash can undo a commit whose message has gone out. Set synchronous_commit = on."},
    {"autovacuum", Finding::Severity::problem, "current_setting('autovacuum') = 'off'",
     "Each message leaves a dead row behind, and polls will get ever slower. Set autovacuum = on."},
}};

}  // namespace outbox::detail::postgres

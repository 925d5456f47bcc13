#pragma once
#include <array>

#include "outbox/sql/dialect.hpp"

namespace outbox::detail::mysql {

inline constexpr std::array<Setting, 6> settings{{
    {"innodb_flush_log_at_trx_commit", Finding::Severity::problem, "@@global.innodb_flush_log_at_trx_commit <> 1",
     "A crash can undo a commit whose message has gone out. Set innodb_flush_log_at_trx_commit = 1."},
    {"sync_binlog", Finding::Severity::note, "@@log_bin AND @@global.sync_binlog <> 1",
     "After a crash, replicas and Debezium can miss a commit. Set sync_binlog = 1."},
    {"binlog_format", Finding::Severity::problem, "@@log_bin AND @@global.binlog_format = 'STATEMENT'",
     "With a binlog of statements the relay must work at REPEATABLE READ, where it can make a writer wait, and "
     "Debezium "
     "cannot work at all. Set binlog_format = ROW."},
    {"binlog_row_image", Finding::Severity::note, "@@log_bin AND @@global.binlog_row_image = 'FULL'",
     "Each mark logs its payload twice more. Set binlog_row_image = MINIMAL, unless Debezium or the like reads the "
     "log."},
    {"max_allowed_packet", Finding::Severity::note, "@@global.max_allowed_packet < 34000000",
     "The largest payloads will not fit. Set max_allowed_packet = 64M if you have any near 16 MiB."},
    {"innodb_autoinc_lock_mode", Finding::Severity::note, "@@innodb_autoinc_lock_mode <> 2",
     "Writers wait while a batch of delayed or adopted messages is inserted. Set innodb_autoinc_lock_mode = 2."},
}};

}  // namespace outbox::detail::mysql

#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/postgres/connection.hpp"
#include "outbox/databases/postgres/syntax.hpp"
#include "outbox/sql/schema.hpp"

namespace outbox::detail::postgres {

/// The table that an unqualified name means under the connection's search path, or NULL.
inline std::string oid_of(const std::string& name) { return "to_regclass(" + quote_text(quote_name(name)) + ")"; }

inline std::optional<FoundTable> describe(SqlConnection& db, const Table& wanted) {
  const std::string oid = oid_of(wanted.name);
  bool exists = false;
  FoundTable table;
  std::string encoding;
  db.query(
      "SELECT 'encoding', current_setting('server_encoding'), '' UNION ALL "
      "SELECT 'table', relpersistence::text, '' FROM pg_class WHERE oid = " +
          oid +
          " UNION ALL "
          "SELECT 'column', attname::text, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = " +
          oid +
          " AND attnum > 0 AND NOT attisdropped UNION ALL "
          "SELECT 'index', split_part(pg_get_indexdef(indexrelid), ' USING btree ', 2), '' FROM pg_index WHERE "
          "indrelid = " +
          oid +
          " AND indisvalid UNION ALL "
          "SELECT 'cache', seqcache::text, '' FROM pg_depend JOIN pg_sequence ON seqrelid = objid WHERE refobjid = " +
          oid + " AND refclassid = 'pg_class'::regclass AND classid = refclassid AND refobjsubid = 1",
      [&](SqlRow row) {
        if (row[0] == "encoding") encoding = row[1];
        if (row[0] == "table") exists = true;
        if (row[0] == "table" && row[1] != "p") table.flaws.emplace_back("it is unlogged, so a crash would empty it");
        if (row[0] == "column") table.column_types.emplace(row[1], row[2]);
        if (row[0] == "index") table.indexes.emplace_back(row[1]);
        if (row[0] == "cache" && row[1] != "1") table.flaws.emplace_back("its ids lack CACHE 1, and so have no order");
      });
  if (encoding != "UTF8") {
    throw Error{ErrorKind::schema, "the database's encoding is " + printable(encoding) +
                                       ", which cannot hold every message. The outbox needs one that is UTF8"};
  }
  return exists ? std::optional{table} : std::nullopt;
}

/// One transaction, under a lock that ends with it. If another migration was ahead, the first CREATE TABLE fails,
/// before anything waits for the writers.
inline bool create(SqlConnection& db, const TableName& table, std::span<const std::string> statements) {
  std::vector<std::string> all{"SELECT pg_advisory_xact_lock(hashtext('outbox.' || current_schema() || '." +
                               table.messages() + "'))::text"};
  all.insert(all.end(), statements.begin(), statements.end());
  try {
    db.transact(all, {});
    return true;
  } catch (const Error& error) {
    constexpr std::string_view duplicate_table = "42P07";
    if (error.kind() == ErrorKind::lock_timeout || dynamic_cast<Connection&>(db).last_state() == duplicate_table) {
      return false;
    }
    throw;
  }
}

inline bool has_notify_triggers(SqlConnection& db, const TableName& table) {
  int count = 0;
  db.query("SELECT 1 FROM pg_trigger WHERE tgname = 'outbox_notify' AND tgenabled IN ('O', 'A') AND tgrelid IN (" +
               oid_of(table.messages()) + ", " + oid_of(table.scheduled()) + ")",
           [&](SqlRow /*row*/) { ++count; });
  return count == 2;
}

}  // namespace outbox::detail::postgres

#pragma once
#include <chrono>
#include <outbox/mysql.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/address.hpp"

namespace support {

inline Address mysql_server() { return Address::of(environment("OUTBOX_TEST_MYSQL")); }

/// A service's own connection.
class Sql {
 public:
  explicit Sql(const std::string& url)
      : db_{outbox::MySqlStore{url, {.timeout = std::chrono::seconds{300}}}.connect()} {}

  [[nodiscard]] MYSQL* get() const { return db_.get(); }

  /// Runs a statement, and gives the first field of each row.
  std::vector<std::string> run(const std::string& sql) const {  // NOLINT(modernize-use-nodiscard)
    if (mysql_real_query(get(), sql.data(), sql.size()) != 0) {
      throw std::runtime_error{sql.substr(0, 200) + ": " + mysql_error(get())};
    }
    std::vector<std::string> values;
    if (const outbox::detail::mysql::Result result{mysql_store_result(get())}) {
      while (MYSQL_ROW row = mysql_fetch_row(result.get())) {
        values.push_back(row[0] == nullptr ? "NULL" : std::string{row[0], *mysql_fetch_lengths(result.get())});
      }
    }
    return values;
  }

  [[nodiscard]] std::string value(const std::string& sql) const { return run(sql).at(0); }
  [[nodiscard]] long count(const std::string& where = "TRUE") const {
    return std::stol(value("SELECT COUNT(*) FROM outbox_messages WHERE " + where));
  }
  [[nodiscard]] long pending() const { return count("status = 'PENDING'"); }

  /// Writes in one transaction, and gives the ids.
  std::vector<std::string> commit(const std::vector<outbox::Message>& messages,  // NOLINT(modernize-use-nodiscard)
                                  const std::string& table = outbox::default_table) const {
    run("BEGIN");
    auto ids = outbox::OutboxWriter{get(), {.table = table}}.write(messages);
    run("COMMIT");
    return ids;
  }

 private:
  outbox::MySqlConnection db_;
};

/// A new database, and with it goes the account of the same name.
class MySqlDatabase {
 public:
  const std::string name = new_name();
  const Address address = mysql_server().in(name);

  MySqlDatabase() { Sql{mysql_server().url()}.run("CREATE DATABASE " + name); }
  MySqlDatabase(const MySqlDatabase&) = delete;
  MySqlDatabase& operator=(const MySqlDatabase&) = delete;
  ~MySqlDatabase() {
    try {
      const Sql admin{mysql_server().url()};
      admin.run("DROP DATABASE " + name);
      admin.run("DROP USER IF EXISTS " + name);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the server is thrown away soon.
    }
  }
};

}  // namespace support

#pragma once
#include <poll.h>

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>

#include "outbox/core/store_backend.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/postgres/catalogue.hpp"
#include "outbox/databases/postgres/connection.hpp"

namespace outbox::detail::postgres {

/// Hears what the triggers of `listen_notify` announce.
class Listener final : public StoreWatch {
 public:
  Listener(const Endpoint& endpoint, const TableName& table, const std::stop_token& stop)
      : db_{endpoint, stop}, task_{"listen to " + address_of(db_.get())} {
    // A pooler makes up the process id that it tells the client. Through one we would hear nothing, and others would.
    bool direct = false;
    db_.query("SELECT pg_backend_pid()", [&](SqlRow row) { direct = sql_number(row[0]) == PQbackendPID(db_.get()); });
    if (!direct) {
      throw Diagnosis{ErrorKind::database, "Give the relay the server's own address, or poll instead"}.error(
          task_, "the connection goes through a pooler");
    }
    if (!has_notify_triggers(db_, table)) {
      throw Diagnosis{ErrorKind::schema,
                      "Add them: migrate() with listen_notify, or `outboxctl migrate --listen-notify`"}
          .error(task_, "the outbox lacks its outbox_notify triggers");
    }
    db_.execute("LISTEN " + quote_name(table.messages()));
  }

  bool wait(const std::stop_token& stop) override {
    const auto interruptible = db_.socket().cut_on(stop);
    const Time deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
    while (!notified()) {
      if (!await_socket(db_.get(), POLLIN, deadline)) {
        // The server sends no heartbeats.
        if (++silent_seconds_ % 10 == 0) db_.execute("SELECT 1");
        return false;
      }
      if (PQconsumeInput(db_.get()) == 0) throw diagnoses::connection_lost.error(task_, answer_of(db_.get(), nullptr));
    }
    return true;
  }

 private:
  bool notified() {
    bool any = false;
    while (const std::unique_ptr<PGnotify, void (*)(void*)> notification{PQnotifies(db_.get()), PQfreemem}) any = true;
    return any;
  }

  Connection db_;
  std::string task_;
  unsigned silent_seconds_ = 0;
};

}  // namespace outbox::detail::postgres

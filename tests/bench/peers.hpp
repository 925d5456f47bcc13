#pragma once
// Runs the programs of tests/peers.
#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "bench/sinks.hpp"

namespace bench {

/// Returns once it is at work.
inline std::unique_ptr<Process> start_peer(const std::string& name, const Address& database, const Sink& sink,
                                           const std::vector<std::string>& options = {}) {
  [[maybe_unused]] static const std::string built = output_of({OUTBOX_PEERS, "prepare"});
  std::vector<std::string> command{OUTBOX_PEERS, name, "--db", database.url(), "--to", sink.url()};
  command.insert(command.end(), options.begin(), options.end());
  auto peer = std::make_unique<Process>(command);
  const bool ready = eventually([&] { return peer->output().contains("ready "); });
  require(ready, name + " did not start: " + peer->output());
  return peer;
}

/// Watermill's own table. The "offsets" schema is the faster, but beside several writers it loses messages.
class WatermillBed {
 public:
  const Address address = OnMySql::fresh_database("watermill");
  const Sql db{address.url()};

  /// It makes its tables when it starts.
  explicit WatermillBed(std::string schema) : schema_{std::move(schema)} {
    static_cast<void>(start(redis_sink(), "1ms"));
  }

  [[nodiscard]] std::unique_ptr<Process> start(const Sink& sink, const std::string& poll) const {
    return start_peer("watermill", address, sink, {"--schema", schema_, "--poll", poll, "--batch", "20000"});
  }

  /// Returns the last message's id.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::string write(const Sql& writer, const std::vector<outbox::Message>& messages) const {
    std::string rows;
    std::string id;
    for (const outbox::Message& one : messages) {
      id = outbox::detail::new_uuid();
      outbox::detail::add_to_list(rows, "('" + id + "','" + one.payload + R"(','{"key":")" + one.aggregate_id +
                                            R"(","type":")" + one.event_type + "\"}')");
    }
    writer.run("INSERT INTO watermill_" + schema_ + " (uuid, payload, metadata) VALUES " + rows);
    return id;
  }

  void fill(long count, const Maker& make) const {
    std::vector<outbox::Message> batch;
    for (long number = 1; number <= count; ++number) {
      batch.push_back(make(number));
      if (number % 5000 == 0 || number == count) write(db, std::exchange(batch, {}));
    }
  }

  /// Brings the table into the server's memory, where a table that was just filled is.
  void warm() const { db.run("SELECT SUM(LENGTH(payload)) FROM watermill_" + schema_); }

 private:
  std::string schema_;
};

/// Debezium for each sink, with a warm JVM, on an outbox that is empty again.
inline std::vector<std::unique_ptr<Process>> warm_debezium(const Bed& bed, const std::vector<Sink>& sinks) {
  constexpr long count = 400'000;
  // For the time that it spends frozen.
  bed.db.run("SET GLOBAL net_write_timeout = 3600");
  std::vector<std::unique_ptr<Process>> peers;
  peers.reserve(sinks.size());
  for (const Sink& sink : sinks) peers.push_back(start_peer("debezium", bed.address, sink));
  for (long first = 0; first < count; first += 2000) {
    std::vector<outbox::Message> batch;
    for (long number = first; number < first + 2000; ++number) batch.push_back(over_keys(1000)(number));
    bed.db.commit(batch);
  }
  for (const Sink& sink : sinks) await([&] { return sink.length() >= count; }, "Debezium did not deliver");
  bed.db.run("TRUNCATE outbox_messages");
  return peers;
}

}  // namespace bench

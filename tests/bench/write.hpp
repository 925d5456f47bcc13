#pragma once
// What `write` adds to a transaction, beside a hand-written INSERT.
#include <string>
#include <vector>

#include "bench/bed.hpp"

namespace bench {

inline void insert_by_hand(const Sql& db, const outbox::Message& message) {
  std::string payload(2 * message.payload.size() + 1, '\0');
  payload.resize(mysql_real_escape_string(db.get(), payload.data(), message.payload.data(), message.payload.size()));
  db.run(
      "INSERT INTO outbox_messages (aggregate_type, aggregate_id, event_type, payload) VALUES ('Order', '1', "
      "'OrderCreated', _binary '" +
      payload + "')");
}

inline void time_writes(const auto& db, const std::function<void(const outbox::Message&)>& by_hand) {
  struct Case {
    const char* name;
    std::size_t messages;
    std::size_t bytes;
    int rounds;
  };
  for (const Case& shape : {Case{"one message of 256 bytes", 1, 256, 3000}, Case{"ten of 256 bytes", 10, 256, 1000},
                            Case{"one of 16 KiB", 1, 16'384, 1000}, Case{"one of 1 MiB", 1, 1U << 20U, 60}}) {
    const std::vector messages(shape.messages, message(1, "1", shape.bytes));
    const auto timed = [&](const auto& work) {
      db.run("BEGIN");
      const auto began = Clock::now();
      work();
      const double microseconds = seconds_since(began) * 1e6;
      db.run("COMMIT");
      return microseconds;
    };
    std::vector<double> ours;
    std::vector<double> theirs;
    for (int round = 0; round < shape.rounds; ++round) {
      ours.push_back(timed([&] { outbox::OutboxWriter{db.get()}.write(messages); }));
      theirs.push_back(timed([&] {
        for (const outbox::Message& one : messages) by_hand(one);
      }));
    }
    const double lead = percentile(theirs, 0.5) / percentile(ours, 0.5);
    const double goal = shape.messages == 1 ? 1 : 2;
    report(shape.name, fixed(percentile(ours, 0.5)) + " us, " + fixed(percentile(theirs, 0.5)) + " us, " +
                           fixed(lead, 2) + " times as fast" +
                           (shape.bytes == 256 ? target(lead >= goal, fixed(goal)) : ""));
  }
}

inline void write_part() {
  heading("Median time inside a transaction, COMMIT left out: write(), hand-written INSERTs");
  const Bed bed;
  time_writes(bed.db, [&](const outbox::Message& one) { insert_by_hand(bed.db, one); });
}

}  // namespace bench

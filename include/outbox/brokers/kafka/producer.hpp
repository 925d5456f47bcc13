#pragma once
#include <librdkafka/rdkafka.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "outbox/brokers/kafka/options.hpp"
#include "outbox/core/bell.hpp"
#include "outbox/core/delivery.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/interruptible.hpp"

namespace outbox::detail::kafka {

struct Report {
  const Delivery* message;
  rd_kafka_resp_err_t error;
};

/// One librdkafka producer. It copies what it is given, so it may be destroyed with messages under way.
class Producer {
 public:
  /// `bell` rings when there may be reports.
  Producer(const Settings& settings, std::shared_ptr<Bell> bell) : client_{std::make_unique<Client>()} {
    Configuration configuration = configuration_of(settings);
    rd_kafka_conf_set_events(configuration.get(), RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);
    // What matters comes as an event, and the rest does not belong on the host's stderr.
    rd_kafka_conf_set_log_cb(configuration.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
    std::array<char, 512> error{};
    client_->handle.reset(rd_kafka_new(RD_KAFKA_PRODUCER, configuration.get(), error.data(), error.size()));
    if (!client_->handle)
      throw Error{ErrorKind::invalid_option, std::string{"cannot set up the Kafka client: "} + error.data()};
    static_cast<void>(configuration.release());  // NOLINT(bugprone-unused-return-value): the client has taken it.
    client_->events.reset(rd_kafka_queue_get_main(handle()));
    client_->bell = std::move(bell);
    const std::uint64_t ring = 1;
    rd_kafka_queue_io_event_enable(client_->events.get(), client_->bell->fd(), &ring, sizeof ring);
  }
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;

  /// Destroying the client waits for its threads, and one may be stuck in a name lookup.
  ~Producer() {
    rd_kafka_purge(handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
    try {
      std::packaged_task<void()> destroy{[client = std::move(client_)]() mutable { client.reset(); }};
      const std::future<void> done = destroy.get_future();
      std::thread thread = start_thread(std::move(destroy));
      done.wait_for(std::chrono::milliseconds{250}) == std::future_status::ready ? thread.join() : thread.detach();
    } catch (...) {  // NOLINT(bugprone-empty-catch): with no thread to be had, it has been destroyed on this one.
    }
  }

  /// Only queues it. An error here is the message's report.
  rd_kafka_resp_err_t produce(const Delivery& message) {
    std::unique_ptr<rd_kafka_headers_t, Free> headers{rd_kafka_headers_new(2 + message.headers.size())};
    const auto add = [&](std::string_view name, const std::string& value) {
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size goes with it.
      rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), value.data(), std::ssize(value));
    };
    add("id", message.message_id);
    if (!message.event_type.empty()) add("type", message.event_type);
    for (const auto& [name, value] : message.headers) add(name, value);

    // Java's partitioner spreads only null keys. An empty payload keeps its pointer, as null is a tombstone.
    const std::string& key = message.aggregate_id;
    const rd_kafka_resp_err_t error = rd_kafka_producev(
        handle(), RD_KAFKA_V_TOPIC(message.destination.c_str()), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(key.empty() ? nullptr : key.data(), key.size()),
        RD_KAFKA_V_VALUE(const_cast<char*>(message.payload.data()), message.payload.size()),
        RD_KAFKA_V_HEADERS(headers.get()), RD_KAFKA_V_OPAQUE(const_cast<Delivery*>(&message)), RD_KAFKA_V_END);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return error;
    static_cast<void>(headers.release());  // NOLINT(bugprone-unused-return-value): the client has taken them.
    ++under_way_;
    return error;
  }

  /// Adds the reports that have come, without waiting.
  void collect(std::vector<Report>& reports) {
    while (const std::unique_ptr<rd_kafka_event_t, Free> event{rd_kafka_queue_poll(client_->events.get(), 0)}) {
      if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) note_trouble(event.get());
      while (const rd_kafka_message_t* sent = rd_kafka_event_message_next(event.get())) {
        reports.push_back({static_cast<const Delivery*>(sent->_private), sent->err});
        if (sent->err == RD_KAFKA_RESP_ERR_NO_ERROR) trouble_.clear();
        --under_way_;
      }
    }
  }

  [[nodiscard]] bool idle() const { return under_way_ == 0; }
  /// The last complaint since a success. A report says only that time ran out, and this says why.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

  /// After one, the producer is finished.
  [[nodiscard]] std::optional<std::string> fatal_error() const {
    std::array<char, 512> error{};
    if (rd_kafka_fatal_error(handle(), error.data(), error.size()) == RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
    return error.data();
  }

 private:
  struct Free {
    void operator()(rd_kafka_t* handle) const { rd_kafka_destroy(handle); }
    void operator()(rd_kafka_queue_t* queue) const { rd_kafka_queue_destroy(queue); }
    void operator()(rd_kafka_event_t* event) const { rd_kafka_event_destroy(event); }
    void operator()(rd_kafka_headers_t* headers) const { rd_kafka_headers_destroy(headers); }
  };
  /// In the reverse of the order in which they must go.
  struct Client {
    std::shared_ptr<Bell> bell;
    std::unique_ptr<rd_kafka_t, Free> handle;
    std::unique_ptr<rd_kafka_queue_t, Free> events;
  };

  [[nodiscard]] rd_kafka_t* handle() const { return client_->handle.get(); }

  void note_trouble(rd_kafka_event_t* event) {
    // That one follows the complaint that names the cause.
    if (rd_kafka_event_error(event) != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || trouble_.empty()) {
      trouble_ = rd_kafka_event_error_string(event);
    }
  }

  std::unique_ptr<Client> client_;
  std::size_t under_way_ = 0;
  std::string trouble_;
};

}  // namespace outbox::detail::kafka

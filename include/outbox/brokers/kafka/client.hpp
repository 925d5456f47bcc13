#pragma once
#include <librdkafka/rdkafka.h>

#include <array>
#include <chrono>
#include <future>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "outbox/brokers/kafka/options.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/threads.hpp"

namespace outbox::detail::kafka {

struct Free {
  void operator()(rd_kafka_t* handle) const { rd_kafka_destroy(handle); }
  void operator()(rd_kafka_queue_t* queue) const { rd_kafka_queue_destroy(queue); }
  void operator()(rd_kafka_event_t* event) const { rd_kafka_event_destroy(event); }
  void operator()(rd_kafka_error_t* error) const { rd_kafka_error_destroy(error); }
  void operator()(rd_kafka_headers_t* headers) const { rd_kafka_headers_destroy(headers); }
  void operator()(rd_kafka_message_t* record) const { rd_kafka_message_destroy(record); }
  void operator()(rd_kafka_topic_partition_list_t* list) const { rd_kafka_topic_partition_list_destroy(list); }
  void operator()(const rd_kafka_metadata_t* metadata) const { rd_kafka_metadata_destroy(metadata); }
};
template <class Handle>
using Owned = std::unique_ptr<Handle, Free>;

/// Its errors, and a producer's reports, come as events on its main queue.
inline Owned<rd_kafka_t> new_client(rd_kafka_type_t type, const Settings& settings) {
  Configuration configuration = configuration_of(settings);
  rd_kafka_conf_set_events(configuration.get(), RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);
  // Nothing else belongs on the host's stderr.
  rd_kafka_conf_set_log_cb(configuration.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
  std::array<char, 512> error{};
  Owned<rd_kafka_t> client{rd_kafka_new(type, configuration.get(), error.data(), error.size())};
  if (!client) throw Error{ErrorKind::invalid_option, std::string{"cannot set up the Kafka client: "} + error.data()};
  static_cast<void>(configuration.release());  // NOLINT(bugprone-unused-return-value): the client has taken it.
  return client;
}

/// Destroying a client waits for its threads, one of which may be stuck in a name lookup. So it happens on a thread of
/// its own, which is left to finish alone if it has not done so within `limit`.
class Destruction {
 public:
  template <class Owner>
  Destruction(std::chrono::milliseconds limit, Owner owner) noexcept
      : deadline_{std::chrono::steady_clock::now() + limit} {
    try {
      std::packaged_task<void()> destroy{[owner = std::move(owner)]() mutable { owner.reset(); }};
      done_ = destroy.get_future();
      thread_ = start_thread(std::move(destroy));
    } catch (...) {  // NOLINT(bugprone-empty-catch): with no thread to be had, it has been destroyed on this one.
    }
  }
  Destruction(const Destruction&) = delete;
  Destruction& operator=(const Destruction&) = delete;
  ~Destruction() {
    if (thread_.joinable())
      done_.wait_until(deadline_) == std::future_status::ready ? thread_.join() : thread_.detach();
  }

 private:
  std::chrono::steady_clock::time_point deadline_;
  std::future<void> done_;
  std::thread thread_;
};

/// Keeps the complaint of an error event. "All brokers are down" only follows the one that names the cause.
inline void note_trouble(rd_kafka_event_t* event, std::string& trouble) {
  if (rd_kafka_event_type(event) != RD_KAFKA_EVENT_ERROR) return;
  if (rd_kafka_event_error(event) != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || trouble.empty()) {
    trouble = rd_kafka_event_error_string(event);
  }
}

}  // namespace outbox::detail::kafka

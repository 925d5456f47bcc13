#pragma once
#include <librdkafka/rdkafka.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/brokers/kafka/client.hpp"
#include "outbox/core/bell.hpp"
#include "outbox/core/delivery.hpp"

namespace outbox::detail::kafka {

struct Report {
  const Delivery* message;
  rd_kafka_resp_err_t error;
  std::int32_t partition;
};

/// One librdkafka producer. It copies what it is given, so it may be destroyed with messages under way.
class Producer {
 public:
  /// `bell` rings when there may be reports.
  Producer(const Settings& settings, std::shared_ptr<Bell> bell) : client_{std::make_unique<Client>()} {
    client_->handle = new_client(RD_KAFKA_PRODUCER, settings);
    client_->events.reset(rd_kafka_queue_get_main(handle()));
    client_->bell = std::move(bell);
    const std::uint64_t ring = 1;
    rd_kafka_queue_io_event_enable(client_->events.get(), client_->bell->fd(), &ring, sizeof ring);
  }
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;

  ~Producer() { begin_closing(); }

  /// Nothing else may be called afterwards. It lets several close side by side.
  void begin_closing() noexcept {
    if (!client_) return;
    rd_kafka_purge(handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
    closing_.emplace(std::chrono::milliseconds{250}, std::move(client_));
  }

  /// Only queues it. An error here is the message's report.
  rd_kafka_resp_err_t produce(const Delivery& message, std::int32_t partition = RD_KAFKA_PARTITION_UA) {
    Owned<rd_kafka_headers_t> headers{rd_kafka_headers_new(2 + message.headers.size())};
    const auto add = [&](std::string_view name, const std::string& value) {
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size goes with it.
      rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), value.data(), std::ssize(value));
    };
    add("id", message.message_id);
    if (!message.event_type.empty()) add("type", message.event_type);
    for (const auto& [name, value] : message.headers) add(name, value);

    // Java's partitioner spreads only null keys. An empty payload keeps its pointer, as null is a tombstone.
    const std::string& key = message.aggregate_id;
    const std::array<rd_kafka_vu_t, 7> parts{{
        {RD_KAFKA_VTYPE_TOPIC, {.cstr = message.destination.c_str()}},
        {RD_KAFKA_VTYPE_PARTITION, {.i32 = partition}},
        {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
        {RD_KAFKA_VTYPE_KEY, {.mem = {key.empty() ? nullptr : const_cast<char*>(key.data()), key.size()}}},
        {RD_KAFKA_VTYPE_VALUE, {.mem = {const_cast<char*>(message.payload.data()), message.payload.size()}}},
        {RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}},
        {RD_KAFKA_VTYPE_OPAQUE, {.ptr = const_cast<Delivery*>(&message)}},
    }};
    if (const Owned<rd_kafka_error_t> error{rd_kafka_produceva(handle(), parts.data(), parts.size())})
      return rd_kafka_error_code(error.get());
    static_cast<void>(headers.release());  // NOLINT(bugprone-unused-return-value): the client has taken them.
    ++under_way_;
    if (!std::exchange(used_, true)) hasten_start();
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  }

  /// Takes a millisecond, in which the client's thread sends what lingers. What it does not get to lingers on.
  void flush() const { rd_kafka_flush(handle(), 1); }

  /// Adds the reports that have come, without waiting.
  void collect(std::vector<Report>& reports) {
    while (const Owned<rd_kafka_event_t> event{rd_kafka_queue_poll(client_->events.get(), 0)}) {
      note_trouble(event.get(), trouble_);
      while (const rd_kafka_message_t* sent = rd_kafka_event_message_next(event.get())) {
        reports.push_back({static_cast<const Delivery*>(sent->_private), error_of(*sent), sent->partition});
        if (sent->err == RD_KAFKA_RESP_ERR_NO_ERROR) trouble_.clear();
        --under_way_;
      }
    }
  }

  [[nodiscard]] std::size_t under_way() const { return under_way_; }
  /// The last complaint since a success. A report says only that time ran out, and this says why.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

  /// After one, the producer is finished.
  [[nodiscard]] std::optional<std::string> fatal_error() const {
    std::array<char, 512> error{};
    if (rd_kafka_fatal_error(handle(), error.data(), error.size()) == RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
    return error.data();
  }

 private:
  /// In the reverse of the order in which they must go.
  struct Client {
    std::shared_ptr<Bell> bell;
    Owned<rd_kafka_t> handle;
    Owned<rd_kafka_queue_t> events;
  };

  /// When a batch succeeds, librdkafka reports the earlier ones that await a retry as delivered too, with no offset.
  /// But a broker that does not know the producer yet takes any batch as its first, so those may be missing.
  static rd_kafka_resp_err_t error_of(const rd_kafka_message_t& sent) {
    return sent.err == RD_KAFKA_RESP_ERR_NO_ERROR && sent.offset < 0 ? RD_KAFKA_RESP_ERR__NO_OFFSET : sent.err;
  }

  /// librdkafka asks for its producer id whenever metadata comes, or else after half a second. Later releases drop the
  /// connection that brought the first metadata, so it takes a second answer.
  void hasten_start() const {
    for (int answers = 0; answers < 2; ++answers) {
      const rd_kafka_metadata_t* metadata = nullptr;
      const rd_kafka_resp_err_t error = rd_kafka_metadata(handle(), 0, nullptr, &metadata, 100);
      const Owned<const rd_kafka_metadata_t> owner{metadata};
      if (error == RD_KAFKA_RESP_ERR__TRANSPORT || error == RD_KAFKA_RESP_ERR__TIMED_OUT) return;
    }
  }

  [[nodiscard]] rd_kafka_t* handle() const { return client_->handle.get(); }

  std::unique_ptr<Client> client_;
  std::optional<Destruction> closing_;
  bool used_ = false;
  std::size_t under_way_ = 0;
  std::string trouble_;
};

}  // namespace outbox::detail::kafka

#pragma once
// Each broker's client by itself, with no database: as many messages as it can have acknowledged, with the same
// fields and at the same level as the publisher's.
#include <curl/curl.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "bench/bed.hpp"
#include "support/brokers/kafka.hpp"
#include "support/brokers/rabbitmq.hpp"

namespace bench::bare {

/// As many as the relay has keys.
inline constexpr long window = 1000;

inline void require(bool holds) { bench::require(holds, "a bare client's message was not acknowledged"); }

inline outbox::Message sample() {
  outbox::Message made = message(1, "123");
  made.message_id = outbox::detail::new_uuid();
  return made;
}

inline void redis(const Address& address, const std::string& destination, long count) {
  const std::unique_ptr<redisContext, void (*)(redisContext*)> redis{redisConnect(address.host.c_str(), address.port),
                                                                     redisFree};
  const outbox::Message m = sample();
  std::array<const char*, 13> command{"XADD",
                                      destination.c_str(),
                                      "*",
                                      "id",
                                      m.message_id.c_str(),
                                      "key",
                                      m.aggregate_id.c_str(),
                                      "type",
                                      m.event_type.c_str(),
                                      "payload",
                                      m.payload.c_str(),
                                      "headers",
                                      "{}"};
  for (long sent = 0; sent < count; sent += window) {
    for (long i = 0; i < window; ++i) redisAppendCommandArgv(redis.get(), command.size(), command.data(), nullptr);
    for (long i = 0; i < window; ++i) {
      void* reply = nullptr;
      require(redisGetReply(redis.get(), &reply) == REDIS_OK &&
              Redis::Reply{static_cast<redisReply*>(reply)}->type == REDIS_REPLY_STRING);
    }
  }
}

inline void rabbitmq(const Address& /*address*/, const std::string& destination, long count) {
  const Rabbit rabbit;
  amqp_confirm_select(rabbit.get(), 1);
  outbox::Delivery m;
  static_cast<outbox::Message&>(m) = sample();
  std::vector<amqp_table_entry_t> headers;
  const auto properties = outbox::detail::rabbitmq::properties_of(m, headers);
  // One queue confirms in order.
  for (long sent = 0, confirmed = 0; confirmed < count;) {
    for (; sent < count && sent - confirmed < window; ++sent) {
      amqp_basic_publish(rabbit.get(), 1, Rabbit::bytes_of("outbox"), Rabbit::bytes_of(destination), 1, 0, &properties,
                         Rabbit::bytes_of(m.payload));
    }
    amqp_maybe_release_buffers(rabbit.get());
    amqp_frame_t frame{};
    require(amqp_simple_wait_frame(rabbit.get(), &frame) == 0 && frame.payload.method.id == AMQP_BASIC_ACK_METHOD);
    confirmed = static_cast<long>(static_cast<const amqp_basic_ack_t*>(frame.payload.method.decoded)->delivery_tag);
  }
}

/// With librdkafka's own batching, and no limit on what is in flight but its queue.
inline void kafka(const Address& /*address*/, const std::string& destination, long count) {
  const Kafka kafka{RD_KAFKA_PRODUCER,
                    {{"enable.idempotence", "true"}, {"acks", "all"}, {"queue.buffering.max.messages", "10000000"}}};
  const outbox::Message m = sample();
  for (long sent = 0; sent < count; ++sent) {
    const std::string key = std::to_string(sent % window);
    // Without the macros, which are a GNU extension.
    rd_kafka_producev(kafka.get(), RD_KAFKA_VTYPE_TOPIC, destination.c_str(), RD_KAFKA_VTYPE_KEY, key.data(),
                      key.size(), RD_KAFKA_VTYPE_VALUE, m.payload.data(), m.payload.size(), RD_KAFKA_VTYPE_HEADER, "id",
                      m.message_id.data(), std::ssize(m.message_id), RD_KAFKA_VTYPE_HEADER, "type", m.event_type.data(),
                      std::ssize(m.event_type), RD_KAFKA_VTYPE_END);
  }
  require(rd_kafka_flush(kafka.get(), 600'000) == 0 && kafka.length(destination) == count);
}

/// On as many connections as the publisher's, with handles that are set up once, and nothing signed.
inline void webhook(const Address& address, const std::string& /*destination*/, long count) {
  const std::vector<std::string> header_lines{
      "User-Agent: outbox", "webhook-id: " + sample().message_id, "webhook-timestamp: 1800000000",
      "webhook-signature: v1," + std::string(44, 'A'), "Content-Type: application/json"};
  const std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{curl_multi_init(), curl_multi_cleanup};
  const outbox::Message m = sample();
  curl_slist* list = nullptr;
  for (const std::string& line : header_lines) list = curl_slist_append(list, line.c_str());
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{list, curl_slist_free_all};
  std::vector<std::unique_ptr<CURL, void (*)(CURL*)>> handles;
  for (int i = 0; i < 32; ++i) {
    CURL* easy = handles.emplace_back(curl_easy_init(), curl_easy_cleanup).get();
    curl_easy_setopt(easy, CURLOPT_URL, address.url().c_str());
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, m.payload.c_str());
    curl_multi_add_handle(multi.get(), easy);
  }
  for (long answered = 0; answered < count;) {
    int left = 0;
    curl_multi_poll(multi.get(), nullptr, 0, 1000, nullptr);
    curl_multi_perform(multi.get(), &left);
    while (const CURLMsg* done = curl_multi_info_read(multi.get(), &left)) {
      CURL* easy = done->easy_handle;
      require(done->data.result == CURLE_OK);
      curl_multi_remove_handle(multi.get(), easy);
      if (++answered + std::ssize(handles) <= count) curl_multi_add_handle(multi.get(), easy);
    }
  }
}

}  // namespace bench::bare

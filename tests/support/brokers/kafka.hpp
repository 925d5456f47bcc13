#pragma once
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <map>
#include <optional>
#include <outbox/kafka.hpp>
#include <span>
#include <stdexcept>

#include "support/brokers/broker.hpp"

namespace support {

inline std::string kafka_host() { return "127.0.0.1:" + std::to_string(server_address("kafka").port); }

/// A plain client.
class Kafka {
 public:
  static constexpr int partitions = 6;

  explicit Kafka(rd_kafka_type_t type, std::map<std::string, std::string> settings = {}) {
    settings.merge(std::map<std::string, std::string>{{"bootstrap.servers", kafka_host()}, {"log_level", "0"}});
    handle_.reset(rd_kafka_new(type, outbox::detail::kafka::configuration_of(settings).release(), nullptr, 0));
    queue_.reset(rd_kafka_queue_new(get()));
  }

  [[nodiscard]] rd_kafka_t* get() const { return handle_.get(); }

  static void create_topic(const std::string& name, const std::map<std::string, std::string>& settings = {}) {
    const Kafka admin{RD_KAFKA_PRODUCER};
    rd_kafka_NewTopic_t* topic = rd_kafka_NewTopic_new(name.c_str(), partitions, 1, nullptr, 0);
    for (const auto& [setting, value] : settings) rd_kafka_NewTopic_set_config(topic, setting.c_str(), value.c_str());
    rd_kafka_CreateTopics(admin.get(), &topic, 1, nullptr, admin.queue_.get());
    rd_kafka_NewTopic_destroy(topic);
    rd_kafka_event_destroy(rd_kafka_queue_poll(admin.queue_.get(), -1));
    if (!eventually([&] { return admin.length(name) == 0; })) throw std::runtime_error{"cannot create " + name};
  }

  static void empty_topic(const std::string& name) {
    const Kafka admin{RD_KAFKA_PRODUCER};
    rd_kafka_DeleteRecords_t* records = rd_kafka_DeleteRecords_new(every_partition(name, RD_KAFKA_OFFSET_END).get());
    rd_kafka_DeleteRecords(admin.get(), &records, 1, nullptr, admin.queue_.get());
    rd_kafka_DeleteRecords_destroy(records);
    rd_kafka_event_destroy(rd_kafka_queue_poll(admin.queue_.get(), -1));
    if (!eventually([&] { return admin.length(name) == 0; })) throw std::runtime_error{"cannot empty " + name};
  }

  /// The sum over the partitions, in one request, of `RD_KAFKA_OFFSET_BEGINNING` or `RD_KAFKA_OFFSET_END`.
  [[nodiscard]] std::optional<std::int64_t> offsets(const std::string& topic, std::int64_t which) const {
    const auto list = every_partition(topic, which);
    if (rd_kafka_offsets_for_times(get(), list.get(), 5000) != 0) return std::nullopt;
    std::int64_t sum = 0;
    for (const auto& partition : std::span{list->elems, partitions}) {
      if (partition.err != 0 || partition.offset < 0) return std::nullopt;
      sum += partition.offset;
    }
    return sum;
  }

  /// Below 0 while it cannot be told.
  [[nodiscard]] std::int64_t length(const std::string& topic) const {
    const auto first = offsets(topic, RD_KAFKA_OFFSET_BEGINNING);
    const auto end = offsets(topic, RD_KAFKA_OFFSET_END);
    return first && end ? *end - *first : -1;
  }

  static std::vector<outbox::Message> read(const std::string& name) {
    const Kafka kafka{RD_KAFKA_CONSUMER, {{"fetch.wait.max.ms", "10"}, {"queued.min.messages", "10000000"}}};
    std::int64_t length = -1;
    if (!eventually([&] { return (length = kafka.length(name)) >= 0; })) throw std::runtime_error{"no topic " + name};
    const std::unique_ptr<rd_kafka_topic_t, Free> topic{rd_kafka_topic_new(kafka.get(), name.c_str(), nullptr)};
    for (int i = 0; i < partitions; ++i)
      rd_kafka_consume_start_queue(topic.get(), i, RD_KAFKA_OFFSET_BEGINNING, kafka.queue_.get());
    std::vector<outbox::Message> messages;
    while (std::ssize(messages) < length) {
      const std::unique_ptr<rd_kafka_message_t, Free> record{rd_kafka_consume_queue(kafka.queue_.get(), 60'000)};
      if (!record || record->err != 0) break;
      messages.push_back(decode(*record));
    }
    for (int i = 0; i < partitions; ++i) rd_kafka_consume_stop(topic.get(), i);
    return messages;
  }

 private:
  struct Free {
    void operator()(rd_kafka_t* handle) const { rd_kafka_destroy(handle); }
    void operator()(rd_kafka_queue_t* queue) const { rd_kafka_queue_destroy(queue); }
    void operator()(rd_kafka_topic_t* topic) const { rd_kafka_topic_destroy(topic); }
    void operator()(rd_kafka_message_t* record) const { rd_kafka_message_destroy(record); }
    void operator()(rd_kafka_topic_partition_list_t* list) const { rd_kafka_topic_partition_list_destroy(list); }
  };
  using Partitions = std::unique_ptr<rd_kafka_topic_partition_list_t, Free>;

  static Partitions every_partition(const std::string& topic, std::int64_t offset) {
    Partitions list{rd_kafka_topic_partition_list_new(partitions)};
    for (int i = 0; i < partitions; ++i)
      rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), i)->offset = offset;
    return list;
  }

  static std::string text(const void* bytes, std::size_t size) { return {static_cast<const char*>(bytes), size}; }

  static outbox::Message decode(const rd_kafka_message_t& record) {
    outbox::Message message{.aggregate_id = text(record.key, record.key_len),
                            .payload = text(record.payload, record.len)};
    rd_kafka_headers_t* headers = nullptr;
    if (rd_kafka_message_headers(&record, &headers) != 0) return message;
    const char* name = nullptr;
    const void* value = nullptr;
    for (std::size_t i = 0, size = 0; rd_kafka_header_get_all(headers, i, &name, &value, &size) == 0; ++i) {
      (name == std::string_view{"id"} ? message.message_id : message.headers[name]) = text(value, size);
    }
    return message;
  }

  std::unique_ptr<rd_kafka_t, Free> handle_;
  std::unique_ptr<rd_kafka_queue_t, Free> queue_;
};

/// librdkafka's mock cluster, for faults that a real broker cannot be made to have on demand.
class MockKafka {
 public:
  explicit MockKafka(int brokers = 1)
      : cluster_{rd_kafka_mock_cluster_new(host_.get(), brokers), rd_kafka_mock_cluster_destroy} {}

  void create_topic(const char* name, int replicas) const {
    rd_kafka_mock_topic_create(cluster_.get(), name, 1, replicas);
  }
  [[nodiscard]] std::string url() const {
    return std::string{"kafka://"} + rd_kafka_mock_cluster_bootstraps(cluster_.get());
  }
  void fail_next(std::int16_t api_key, rd_kafka_resp_err_t error) const {
    rd_kafka_mock_push_request_errors(cluster_.get(), api_key, 1, error);
  }

 private:
  Kafka host_{RD_KAFKA_PRODUCER};
  std::unique_ptr<rd_kafka_mock_cluster_t, void (*)(rd_kafka_mock_cluster_t*)> cluster_;
};

class KafkaBroker : public Broker {
 public:
  [[nodiscard]] Address address(const std::string& listener) const override {
    return server_address("kafka", listener);
  }
  [[nodiscard]] outbox::AnyPublisher publisher(const std::string& url,
                                               std::chrono::milliseconds timeout) const override {
    return outbox::KafkaPublisher{url, {.timeout = timeout}};
  }
  std::string new_destination() override {
    std::string name = new_name();
    Kafka::create_topic(name);
    return name;
  }
  std::vector<outbox::Message> read(const std::string& destination) override { return Kafka::read(destination); }
  void kill() override { control_server("kill", "kafka"); }
  void restart() override { control_server("start", "kafka"); }
};

}  // namespace support

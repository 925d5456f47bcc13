#pragma once
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "outbox/brokers/kafka/client.hpp"
#include "outbox/core/pattern.hpp"

namespace outbox::detail::kafka {

inline std::optional<std::string_view> header_of(const rd_kafka_message_t& record, const char* name) {
  rd_kafka_headers_t* headers = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  if (rd_kafka_message_headers(&record, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR ||
      rd_kafka_header_get_last(headers, name, &value, &size) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return std::nullopt;
  }
  return std::string_view{static_cast<const char*>(value), size};
}

/// Reads every partition of the topics that match any of some patterns, from where its group last saved its place. It
/// takes the partitions without joining the group, so it starts at once, and two readers merely repeat each other.
class Reader {
 public:
  Reader(Settings settings, const std::string& group, std::string patterns) : patterns_{std::move(patterns)} {
    settings.merge(Settings{{"group.id", group},
                            {"auto.offset.reset", "earliest"},
                            {"enable.auto.offset.store", "false"},
                            {"auto.commit.interval.ms", "1000"},
                            {"enable.partition.eof", "true"},
                            {"queued.max.messages.kbytes", "16384"}});
    client_ = new_client(RD_KAFKA_CONSUMER, settings);
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  /// That commits the saved place. If it cannot, the next reader starts a little earlier.
  ~Reader() { const Destruction closing{std::chrono::seconds{3}, std::move(client_)}; }

  /// Takes on the partitions that are new, and says whether Kafka answered.
  bool discover(std::chrono::milliseconds timeout) {
    const rd_kafka_metadata_t* answer = nullptr;
    const rd_kafka_resp_err_t error =
        rd_kafka_metadata(client_.get(), /*all_topics=*/1, nullptr, &answer, static_cast<int>(timeout.count()));
    const Owned<const rd_kafka_metadata_t> metadata{answer};
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return false;
    const Owned<rd_kafka_topic_partition_list_t> fresh{rd_kafka_topic_partition_list_new(0)};
    for (const auto& topic : std::span{metadata->topics, static_cast<std::size_t>(metadata->topic_cnt)}) {
      for (int i = 0; i < topic.partition_cnt && wanted(topic.topic); ++i) {
        if (!assigned_.emplace(topic.topic, i).second) continue;
        behind_.emplace(topic.topic, i);
        rd_kafka_topic_partition_list_add(fresh.get(), topic.topic, i);
      }
    }
    if (fresh->cnt == 0) return true;
    const Owned<rd_kafka_error_t> refusal{rd_kafka_incremental_assign(client_.get(), fresh.get())};
    if (refusal)
      throw Error{ErrorKind::connection_failed,
                  std::string{"cannot read from Kafka: "} + rd_kafka_error_string(refusal.get())};
    return true;
  }

  /// Nothing if none came in time.
  Owned<rd_kafka_message_t> next(std::chrono::milliseconds timeout) {
    while (Owned<rd_kafka_message_t> record{rd_kafka_consumer_poll(client_.get(), static_cast<int>(timeout.count()))}) {
      if (record->err != RD_KAFKA_RESP_ERR_NO_ERROR && record->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        fault_ = rd_kafka_message_errstr(record.get());
        break;
      }
      Partition partition{rd_kafka_topic_name(record->rkt), record->partition};
      if (record->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        unsaved_[std::move(partition)] = record->offset + 1;
        return record;
      }
      behind_.erase(partition);
    }
    return nullptr;
  }

  /// All that `next` has given is dealt with.
  void save_place() {
    const Owned<rd_kafka_topic_partition_list_t> places{rd_kafka_topic_partition_list_new(0)};
    for (const auto& [partition, offset] : std::exchange(unsaved_, {})) {
      rd_kafka_topic_partition_list_add(places.get(), partition.first.c_str(), partition.second)->offset = offset;
    }
    if (places->cnt > 0) rd_kafka_offsets_store(client_.get(), places.get());
  }

  [[nodiscard]] bool any_topic() const { return !assigned_.empty(); }
  /// Whether each partition has been read to its end at some time.
  [[nodiscard]] bool caught_up() const { return behind_.empty(); }

  /// An error since the last call that the client does not retry. It may have given a partition up for good.
  std::string take_fault() { return std::exchange(fault_, {}); }

  /// The last complaint about a connection, which the client goes on trying.
  const std::string& trouble() {
    const Owned<rd_kafka_queue_t> events{rd_kafka_queue_get_main(client_.get())};
    while (const Owned<rd_kafka_event_t> event{rd_kafka_queue_poll(events.get(), 0)})
      note_trouble(event.get(), trouble_);
    return trouble_;
  }

 private:
  using Partition = std::pair<std::string, std::int32_t>;

  [[nodiscard]] bool wanted(std::string_view topic) const {
    for (std::string_view left = patterns_; !left.empty();) {
      if (matches(trimmed(take_until(left, ",")), topic)) return true;
    }
    return false;
  }

  std::string patterns_;
  Owned<rd_kafka_t> client_;
  std::set<Partition> assigned_;
  std::set<Partition> behind_;
  std::map<Partition, std::int64_t> unsaved_;
  std::string fault_;
  std::string trouble_;
};

}  // namespace outbox::detail::kafka

#pragma once
#include "support/brokers/broker.hpp"

namespace support {

class RedisBroker : public Broker {
 public:
  [[nodiscard]] Address address(const std::string& listener) const override {
    return server_address("redis", listener);
  }
  [[nodiscard]] outbox::AnyPublisher publisher(const std::string& url,
                                               std::chrono::milliseconds timeout) const override {
    return outbox::RedisPublisher{url, {.timeout = timeout}};
  }
  std::string new_destination() override { return new_name(); }

  std::vector<outbox::Message> read(const std::string& destination) override {
    std::vector<outbox::Message> messages;
    Redis{}.for_each(destination, [&](const outbox::Delivery& entry) {
      messages.emplace_back(entry).headers = nlohmann::json::parse(entry.headers_json);
    });
    return messages;
  }

  void kill() override { control_server("kill", "redis"); }
  void restart() override { control_server("start", "redis"); }
};

}  // namespace support

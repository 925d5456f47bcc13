#pragma once
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "support/brokers/kafka.hpp"
#include "support/http_client.hpp"

namespace support {

/// The connector of examples/debezium on Kafka Connect, streaming from the outbox of one database.
class Debezium {
 public:
  explicit Debezium(const Address& database) : name_{"outbox-" + outbox::detail::new_uuid()} {
    control_server("start", "connect");
    url_ = server_address("connect").in("connectors/" + name_).url();
    call("PUT", "/config", settings_for(database).dump());
    const bool streams = eventually(
        [&] {
          const auto offsets = call("GET", "/offsets").value("offsets", nlohmann::json::array());
          return !offsets.empty() && !offsets[0].at("offset").contains("snapshot");
        },
        120s);
    if (!streams) throw std::runtime_error{"Debezium did not start: " + call("GET", "/status").dump()};
  }
  Debezium(const Debezium&) = delete;
  Debezium& operator=(const Debezium&) = delete;
  ~Debezium() {
    try {
      call("DELETE", "");
      control_server("kill", "connect");
    } catch (...) {  // NOLINT(bugprone-empty-catch): ./dev ends every server anyway.
    }
  }

 private:
  [[nodiscard]] nlohmann::json settings_for(const Address& database) const {
    std::string text = read_file(OUTBOX_EXAMPLES "/debezium/connector.json");
    for (std::size_t at = 0; (at = text.find("shop", at)) != std::string::npos; at += database.path.size()) {
      text.replace(at, 4, database.path);
    }
    auto settings = nlohmann::json::parse(text);
    const std::size_t colon = database.credentials.find(':');
    settings.update({{"database.hostname", database.host},
                     {"database.port", std::to_string(database.port)},
                     {"database.user", database.credentials.substr(0, colon)},
                     {"database.password", database.credentials.substr(colon + 1)},
                     {"topic.prefix", name_},
                     {"schema.history.internal.kafka.bootstrap.servers", kafka_host()},
                     {"schema.history.internal.kafka.topic", name_ + ".history"}});
    return settings;
  }

  /// An empty object unless the answer is one.
  nlohmann::json call(const char* method, const std::string& path,
                      const std::string& body = "") const {  // NOLINT(modernize-use-nodiscard)
    const std::string answer = http(method, url_ + path, {"Content-Type: application/json"}, body).body;
    const auto parsed = nlohmann::json::parse(answer, nullptr, /*allow_exceptions=*/false);
    return parsed.is_object() ? parsed : nlohmann::json::object();
  }

  std::string name_;
  std::string url_;
};

}  // namespace support

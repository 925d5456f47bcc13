#pragma once
#include <outbox/webhook.hpp>

#include "support/brokers/broker.hpp"
#include "support/brokers/http_server.hpp"

namespace support {

inline constexpr const char* webhook_secret = "whsec_czNjcmV0LW9mLXRoZS10ZXN0cy0wMTIzNDU2Nzg5Kw==";

inline std::vector<outbox::Message> messages_at(const HttpServer& server, const std::string& path) {
  std::vector<outbox::Message> messages;
  for (const HttpRequest& request : server.accepted()) {
    if (request.path != path) continue;
    messages.push_back(
        {.payload = request.body, .headers = request.headers, .message_id = request.headers.at("webhook-id")});
  }
  return messages;
}

/// Each destination is a path.
class WebhookBroker : public Broker {
 public:
  explicit WebhookBroker(HttpServer::Mode mode = HttpServer::Mode::plain) : server_{mode} {
    server_.answer_with(
        [](const HttpRequest& request) { return HttpResponse{request.body.size() > 1U << 20U ? 413U : 204U}; });
  }

  [[nodiscard]] Address address(const std::string& /*listener*/) const override { return server_.address(); }
  [[nodiscard]] outbox::AnyPublisher publisher(const std::string& url,
                                               std::chrono::milliseconds timeout) const override {
    if (url.starts_with("https:")) return outbox::WebhookPublisher{url, {.timeout = timeout}};
    const auto resolve = [url](const std::string& destination) {
      return outbox::Webhook{url + destination, {webhook_secret}};
    };
    return outbox::WebhookPublisher{resolve, {.timeout = timeout}};
  }
  std::string new_destination() override { return new_name(); }
  std::vector<outbox::Message> read(const std::string& destination) override {
    return messages_at(server_, "/" + destination);
  }
  void kill() override { server_.stop(); }
  void restart() override { server_.start(); }

 private:
  HttpServer server_;
};

}  // namespace support

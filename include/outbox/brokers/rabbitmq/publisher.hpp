#pragma once
#include <memory>
#include <span>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/brokers/pipelined.hpp"
#include "outbox/brokers/rabbitmq/options.hpp"
#include "outbox/brokers/rabbitmq/session.hpp"
#include "outbox/core/finding.hpp"

namespace outbox {

/// Publishes each message to one exchange, with its destination as the routing key: persistent, mandatory and
/// confirmed. A message that reaches no queue is refused.
class RabbitMqPublisher final : public detail::PipelinedPublisher {
 public:
  /// `amqp://user:password@host:5672/vhost`, or `amqps://` for TLS. Throws `Error` if it is malformed, and
  /// connects only to publish.
  explicit RabbitMqPublisher(std::string_view url, RabbitMqOptions options = {})
      : settings_{detail::rabbitmq::parse_settings(url, std::move(options))} {}

  /// Whether the broker can be reached. Like a first message, it declares the exchange.
  [[nodiscard]] std::vector<Finding> doctor(const std::stop_token& stop = {}) const try {
    const detail::rabbitmq::Connection connection{settings_, stop};
    return {{Finding::Severity::note, "rabbitmq-queues",
             "AMQP does not show the queues. See that `rabbitmqctl list_queues name type` gives quorum for each: only "
             "those sync before they confirm."}};
  } catch (const Error& error) {
    return {{Finding::Severity::problem, "broker", error.what()}};
  }

 private:
  [[nodiscard]] detail::SendLimits limits() const override { return {detail::SendLimits::Style::pipelined}; }

  void advance(std::span<Delivery* const> fresh, const detail::Wait& wait,
               std::vector<detail::Answer>& answers) override {
    if (session_ && session_->idle()) tend(wait.stop, answers);
    if (!session_ && fresh.empty()) return;
    if (!session_) session_ = std::make_unique<detail::rabbitmq::Session>(settings_, wait.stop);

    const auto interruptible = session_->socket().cut_on(wait.stop);
    session_->send(fresh, answers);
    session_->receive(answers);
    if (!answers.empty() || wait.at_most.count() == 0) return;
    detail::wait_readable(session_->socket().fd(), wait);
    session_->receive(answers);
  }

  /// Losing a connection that carried nothing is nobody's failure.
  void tend(const std::stop_token& stop, std::vector<detail::Answer>& answers) {
    try {
      const auto interruptible = session_->socket().cut_on(stop);
      session_->receive(answers);
    } catch (const Error&) {
      disconnect();
    }
  }

  void disconnect() noexcept override { session_.reset(); }

  detail::rabbitmq::Settings settings_;
  std::unique_ptr<detail::rabbitmq::Session> session_;
};

}  // namespace outbox

#pragma once
#include <map>
#include <outbox/rabbitmq.hpp>
#include <stdexcept>

#include "support/brokers/broker.hpp"

namespace support {

inline void rabbitmqctl(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {OUTBOX_SERVER_SCRIPT, "ctl", "rabbitmq"});
  output_of(arguments);
}

/// A plain client with one channel.
class Rabbit {
 public:
  static constexpr auto bytes_of = outbox::detail::rabbitmq::bytes_of;
  static constexpr auto text_of = outbox::detail::rabbitmq::text_of;

  explicit Rabbit(const std::string& virtual_host = "/") : state_{amqp_new_connection(), amqp_destroy_connection} {
    const Address address = server_address("rabbitmq");
    if (amqp_socket_open(amqp_tcp_socket_new(get()), address.host.c_str(), address.port) != 0) {
      throw std::runtime_error{"cannot connect to RabbitMQ"};
    }
    amqp_login(get(), virtual_host.c_str(), 0, AMQP_DEFAULT_FRAME_SIZE, 0, AMQP_SASL_METHOD_PLAIN, "dev",
               address.credentials.substr(4).c_str());
    amqp_channel_open(get(), 1);
    check("log in");
  }

  [[nodiscard]] amqp_connection_state_t get() const { return state_.get(); }

  void declare_exchange(const std::string& name, const std::string& type = "topic") const {
    amqp_exchange_declare(get(), 1, bytes_of(name), bytes_of(type), 0, 1, 0, 0, amqp_empty_table);
    check("declare an exchange");
  }

  /// Bound to `exchange` by its own name.
  void declare_queue(const std::string& name, const std::string& exchange,
                     std::vector<amqp_table_entry_t> arguments = {}) const {
    amqp_queue_declare(get(), 1, bytes_of(name), 0, 1, 0, 0, {static_cast<int>(arguments.size()), arguments.data()});
    check("declare a queue");
    if (!exchange.empty())
      amqp_queue_bind(get(), 1, bytes_of(name), bytes_of(exchange), bytes_of(name), amqp_empty_table);
    check("bind a queue");
  }

  /// Takes what the queue holds now.
  [[nodiscard]] std::vector<outbox::Message> drain(const std::string& queue) const {
    const auto* declared = amqp_queue_declare(get(), 1, bytes_of(queue), 1, 0, 0, 0, amqp_empty_table);
    check("count a queue");
    std::vector<outbox::Message> messages(declared->message_count);
    amqp_basic_consume(get(), 1, bytes_of(queue), bytes_of("drain"), 0, 0, 0, amqp_empty_table);
    check("consume");
    for (outbox::Message& message : messages) {
      amqp_maybe_release_buffers(get());
      amqp_envelope_t envelope{};
      const timeval patience{60, 0};
      if (amqp_consume_message(get(), &envelope, &patience, 0).reply_type != AMQP_RESPONSE_NORMAL) {
        throw std::runtime_error{"cannot read from RabbitMQ"};
      }
      message = decode(envelope.message);
      amqp_basic_ack(get(), 1, envelope.delivery_tag, 0);
      amqp_destroy_envelope(&envelope);
    }
    amqp_basic_cancel(get(), 1, bytes_of("drain"));
    return messages;
  }

  void check(const std::string& action) const {
    if (amqp_get_rpc_reply(get()).reply_type != AMQP_RESPONSE_NORMAL)
      throw std::runtime_error{"RabbitMQ: cannot " + action};
  }

 private:
  static outbox::Message decode(const amqp_message_t& received) {
    outbox::Message message{.payload = text_of(received.body), .message_id = text_of(received.properties.message_id)};
    if ((received.properties._flags & AMQP_BASIC_HEADERS_FLAG) == 0) return message;
    const amqp_table_t& table = received.properties.headers;
    for (const amqp_table_entry_t& entry : std::span{table.entries, static_cast<std::size_t>(table.num_entries)}) {
      if (entry.value.kind == AMQP_FIELD_KIND_UTF8)
        message.headers[text_of(entry.key)] = text_of(entry.value.value.bytes);
    }
    return message;
  }

  std::unique_ptr<amqp_connection_state_t_, int (*)(amqp_connection_state_t)> state_;
};

class RabbitBroker : public Broker {
 public:
  [[nodiscard]] Address address(const std::string& listener) const override {
    return server_address("rabbitmq", listener);
  }
  [[nodiscard]] outbox::AnyPublisher publisher(const std::string& url,
                                               std::chrono::milliseconds timeout) const override {
    return outbox::RabbitMqPublisher{url, {.timeout = timeout}};
  }

  std::string new_destination() override {
    std::string name = new_name();
    const Rabbit rabbit;
    rabbit.declare_exchange("outbox");
    rabbit.declare_queue(name, "outbox", {outbox::detail::rabbitmq::text_entry("x-queue-type", "quorum")});
    return name;
  }

  std::vector<outbox::Message> read(const std::string& destination) override {
    std::vector<outbox::Message>& all = taken_[destination];
    std::ranges::move(readers_.emplace_back().drain(destination), std::back_inserter(all));
    return all;
  }

  void kill() override { control_server("kill", "rabbitmq"); }
  void restart() override { control_server("start", "rabbitmq"); }

 private:
  std::map<std::string, std::vector<outbox::Message>> taken_;
  std::vector<Rabbit> readers_;  ///< Closing one could drop its last acknowledgements, and repeat those messages.
};

}  // namespace support

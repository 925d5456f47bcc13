#pragma once
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <stop_token>
#include <string>
#include <system_error>
#include <vector>

#include "outbox/brokers/openssl.hpp"
#include "outbox/brokers/rabbitmq/client.hpp"
#include "outbox/brokers/rabbitmq/options.hpp"
#include "outbox/brokers/rabbitmq/properties.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/socket_switch.hpp"
#include "outbox/core/threads.hpp"

namespace outbox::detail::rabbitmq {

/// One logged-in connection, with the exchange in place. After any call has thrown, it is of no further use.
class Connection {
 public:
  Connection(const Settings& settings, const std::stop_token& stop)
      : settings_{settings}, state_{open(settings, stop)}, socket_{amqp_get_sockfd(state())} {
    const auto interruptible = socket_.cut_on(stop);
    const timeval timeout = to_timeval(settings.timeout);
    check(amqp_set_handshake_timeout(state(), &timeout));
    check(amqp_set_rpc_timeout(state(), &timeout));
    // Publishing has no deadline of its own, and a broker under an alarm stops reading.
    const auto milliseconds = static_cast<unsigned>(settings.timeout.count());
    setsockopt(socket_.fd(), IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds);
    log_in();
    if (!settings.exchange.empty()) declare_exchange();
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Says goodbye if that takes no waiting, which keeps a warning out of the broker's log.
  ~Connection() {
    pollfd entry{socket_.fd(), POLLOUT, 0};
    amqp_connection_close_t close{AMQP_REPLY_SUCCESS, amqp_empty_bytes, 0, 0};
    if (broken_ || poll(&entry, 1, 0) != 1 || entry.revents != POLLOUT) return;
    amqp_send_method(state(), 0, AMQP_CONNECTION_CLOSE_METHOD, &close);
  }

  [[nodiscard]] const SocketSwitch& socket() const { return socket_; }
  [[nodiscard]] std::size_t frame_bytes() const { return static_cast<std::size_t>(amqp_get_frame_max(state())); }

  void open_with_confirms(amqp_channel_t channel) {
    open_channel(channel);
    amqp_confirm_select(state(), channel);
    check(amqp_get_rpc_reply(state()));
  }

  /// The answer to the broker's closing of a channel, after which its number can be opened again.
  void agree_to_close(amqp_channel_t channel) {
    amqp_channel_close_ok_t ok{};
    check(amqp_send_method(state(), channel, AMQP_CHANNEL_CLOSE_OK_METHOD, &ok));
  }

  /// The library sends a packet for each message, which costs both sides dearly. Corked, they fill packets.
  void cork(bool corked) const {
    const int value = corked ? 1 : 0;
    setsockopt(socket_.fd(), IPPROTO_TCP, TCP_CORK, &value, sizeof value);
  }

  void publish(amqp_channel_t channel, const Delivery& message) {
    const amqp_basic_properties_t properties = properties_of(message, headers_);
    check(amqp_basic_publish(state(), channel, bytes_of(settings_.exchange), bytes_of(message.destination),
                             /*mandatory=*/1, /*immediate=*/0, &properties, bytes_of(message.payload)));
  }

  /// A frame that has arrived, valid until the next call. This also serves the heartbeats.
  std::optional<amqp_frame_t> receive() {
    amqp_maybe_release_buffers(state());
    amqp_frame_t frame{};
    const timeval no_wait{};
    const int status = amqp_simple_wait_frame_noblock(state(), &frame, &no_wait);
    if (status == AMQP_STATUS_TIMEOUT) return std::nullopt;
    check(status);
    const bool closed =
        frame.frame_type == AMQP_FRAME_METHOD && frame.payload.method.id == AMQP_CONNECTION_CLOSE_METHOD;
    if (closed) fail(frame.payload.method);
    return frame;
  }

  /// `close` is the broker's closing of the connection or of a channel.
  [[noreturn]] void fail(const amqp_method_t& close) {
    const amqp_bytes_t why = close.id == AMQP_CONNECTION_CLOSE_METHOD
                                 ? static_cast<const amqp_connection_close_t*>(close.decoded)->reply_text
                                 : static_cast<const amqp_channel_close_t*>(close.decoded)->reply_text;
    broken_ = close.id == AMQP_CONNECTION_CLOSE_METHOD;
    throw Error{ErrorKind::connection_lost, settings_.name() + " answered: " + text_of(why)};
  }

 private:
  struct Destroy {
    void operator()(amqp_connection_state_t state) const { amqp_destroy_connection(state); }
  };
  using State = std::unique_ptr<amqp_connection_state_t_, Destroy>;

  [[nodiscard]] amqp_connection_state_t state() const { return state_.get(); }

  static State open(const Settings& settings, const std::stop_token& stop) {
    State state = abandon_on_stop([settings] { return connect(settings); }, stop).value_or(nullptr);
    if (!state) throw Error{ErrorKind::connection_failed, "gave up connecting to " + settings.name()};
    return state;
  }

  static State connect(const Settings& settings) {
    State state{amqp_new_connection()};
    if (!state) throw std::bad_alloc{};
    const bool tls = settings.tls.mode == TlsMode::verified;
    amqp_socket_t* socket = tls ? amqp_ssl_socket_new(state.get()) : amqp_tcp_socket_new(state.get());
    if (socket == nullptr) throw std::bad_alloc{};
    if (tls) {
      verify_peer(static_cast<SSL_CTX*>(amqp_ssl_socket_get_context(socket)), settings.tls, settings.host);
      // That has OpenSSL check the name. The library's own check knows no IP addresses.
      amqp_ssl_socket_set_verify_hostname(socket, 0);
    }
    const timeval timeout = to_timeval(settings.timeout);
    const int status = amqp_socket_open_noblock(socket, settings.host.c_str(), settings.port, &timeout);
    if (status == AMQP_STATUS_OK) return state;
    throw Error{ErrorKind::connection_failed, "cannot connect to " + settings.name() + ": " + in_words(status)};
  }

  static std::string in_words(int status) {
    const std::string detail = take_openssl_error();
    if (detail == "certificate verify failed") return "its certificate is rejected; check the host name and ssl-ca";
    if (status == AMQP_STATUS_SOCKET_ERROR) return "the connection was refused, reset or stalled";
    return amqp_error_string2(status) + (detail.empty() ? "" : " (" + detail + ")");
  }

  void log_in() {
    // The broker tells of an alarm only to a client that asks.
    amqp_table_entry_t blocked{bytes_of("connection.blocked"), {AMQP_FIELD_KIND_BOOLEAN, {.boolean = 1}}};
    std::array entries{amqp_table_entry_t{bytes_of("capabilities"), {AMQP_FIELD_KIND_TABLE, {.table = {1, &blocked}}}},
                       text_entry("connection_name", "outbox")};
    const amqp_table_t properties{entries.size(), entries.data()};
    check(amqp_login_with_properties(state(), settings_.virtual_host.c_str(), 0, AMQP_DEFAULT_FRAME_SIZE,
                                     static_cast<int>(settings_.heartbeat.count()), &properties, AMQP_SASL_METHOD_PLAIN,
                                     settings_.user.c_str(), settings_.password.c_str()));
  }

  /// Looks first, so that an existing exchange may be of any type, and needs no right to configure.
  void declare_exchange() {
    constexpr amqp_channel_t channel = 1;
    const auto declare = [&](amqp_boolean_t passive) {
      open_channel(channel);
      amqp_exchange_declare(state(), channel, bytes_of(settings_.exchange), bytes_of("topic"), passive,
                            /*durable=*/1, /*auto_delete=*/0, /*internal=*/0, amqp_empty_table);
      return amqp_get_rpc_reply(state());
    };
    amqp_rpc_reply_t reply = declare(/*passive=*/1);
    if (reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION && reply.reply.id == AMQP_CHANNEL_CLOSE_METHOD) {
      agree_to_close(channel);
      reply = declare(/*passive=*/0);
    }
    check(reply);
    check(amqp_channel_close(state(), channel, AMQP_REPLY_SUCCESS));
  }

  void open_channel(amqp_channel_t channel) {
    amqp_channel_open(state(), channel);
    check(amqp_get_rpc_reply(state()));
  }

  void check(const amqp_rpc_reply_t& reply) {
    if (reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION) fail(reply.reply);
    if (reply.reply_type != AMQP_RESPONSE_NORMAL) check(reply.library_error);
  }

  void check(int status) {
    if (status == AMQP_STATUS_OK) return;
    broken_ = true;
    throw Error{ErrorKind::connection_lost, "lost the connection to " + settings_.name() + ": " + in_words(status)};
  }

  Settings settings_;
  State state_;
  SocketSwitch socket_;
  std::vector<amqp_table_entry_t> headers_;
  bool broken_ = false;
};

}  // namespace outbox::detail::rabbitmq

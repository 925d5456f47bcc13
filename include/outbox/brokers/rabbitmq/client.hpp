#pragma once
// The headers moved in 0.12, and the old names warn.
#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/ssl_socket.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#endif

#include <string>
#include <string_view>

namespace outbox::detail::rabbitmq {

/// The protocol's limit on names, routing keys and most properties.
inline constexpr std::size_t max_short_string = 255;

/// The library only reads what it is given to send.
inline amqp_bytes_t bytes_of(std::string_view text) { return {text.size(), const_cast<char*>(text.data())}; }

inline std::string text_of(amqp_bytes_t bytes) { return {static_cast<const char*>(bytes.bytes), bytes.len}; }

inline amqp_table_entry_t text_entry(std::string_view name, std::string_view value) {
  return {bytes_of(name), {AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of(value)}}};
}

}  // namespace outbox::detail::rabbitmq

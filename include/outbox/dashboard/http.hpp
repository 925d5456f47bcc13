#pragma once
#include <arpa/inet.h>
#include <microhttpd.h>
#include <netdb.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/number.hpp"
#include "outbox/core/text.hpp"

namespace outbox::detail::http {

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  std::vector<std::pair<std::string, std::string>> parameters;

  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

struct Response {
  unsigned status = MHD_HTTP_OK;
  std::string type;
  std::string body;
};

/// Where to listen: "127.0.0.1:8080", "[::]:8080", "http://localhost:8080/", or a port alone for loopback.
class Address {
 public:
  explicit Address(std::string_view text) {
    std::string rest = lower_case(trimmed(text));
    if (rest.starts_with("http://")) rest.erase(0, rest.find("//") + 2);
    if (rest.ends_with('/')) rest.pop_back();
    const std::size_t colon = rest.rfind(':');
    const std::string port = rest.substr(colon + 1);
    if (colon != std::string::npos && colon > 0) host_ = rest.substr(0, colon);
    if (host_.starts_with('[') && host_.ends_with(']')) host_ = host_.substr(1, host_.size() - 2);
    const std::string complaint = "cannot listen on '" + printable(text, 80) + "': ";
    require_option(parse_number<std::uint16_t>(port).has_value() && !host_.contains('/'),
                   complaint + "give a host and a port, as in 127.0.0.1:8080");
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    const int error = getaddrinfo(host_.c_str(), port.c_str(), &hints, &found);
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, freeaddrinfo};
    if (error != 0) throw Error{ErrorKind::invalid_option, complaint + gai_strerror(error)};
    std::memcpy(&socket_, found->ai_addr, found->ai_addrlen);
  }

  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] const sockaddr* socket() const { return reinterpret_cast<const sockaddr*>(&socket_); }
  [[nodiscard]] bool is_v6() const { return socket_.ss_family == AF_INET6; }
  [[nodiscard]] bool is_loopback() const {
    if (is_v6())
      return std::memcmp(&reinterpret_cast<const sockaddr_in6*>(&socket_)->sin6_addr, &in6addr_loopback,
                         sizeof(in6_addr)) == 0;
    return ntohl(reinterpret_cast<const sockaddr_in*>(&socket_)->sin_addr.s_addr) >> 24U == IN_LOOPBACKNET;
  }

 private:
  std::string host_ = "127.0.0.1";
  sockaddr_storage socket_{};
};

/// Takes requests without a body, each connection on a thread of its own, so that a slow search holds up no other.
class Server {
 public:
  using Handler = std::function<Response(const Request&)>;
  static constexpr unsigned max_connections = 128;

  Server(const Address& address, Handler handler) : handler_{std::move(handler)} {
    // poll, since select breaks on a host's high descriptors.
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
    if (address.is_v6()) flags |= MHD_USE_DUAL_STACK;
    daemon_.reset(MHD_start_daemon(flags, 0, nullptr, nullptr, serve, this, MHD_OPTION_SOCK_ADDR, address.socket(),
                                   MHD_OPTION_CONNECTION_LIMIT, max_connections, MHD_OPTION_CONNECTION_TIMEOUT, 10U,
                                   MHD_OPTION_CONNECTION_MEMORY_LIMIT, std::size_t{32} << 10U, MHD_OPTION_END));
    if (!daemon_) {
      throw Error{ErrorKind::connection_failed,
                  "cannot listen on " + printable(address.host()) +
                      ": the port is in use or not allowed, or the address is not this machine's"};
    }
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() = default;

  [[nodiscard]] int port() const { return MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_BIND_PORT)->port; }

 private:
  static MHD_Result collect(void* into, MHD_ValueKind kind, const char* name, std::size_t name_size, const char* value,
                            std::size_t value_size) noexcept try {
    auto& request = *static_cast<Request*>(into);
    if (kind == MHD_HEADER_KIND) {
      request.headers[lower_case({name, name_size})] += std::string_view{value, value_size};
    } else {
      request.parameters.emplace_back(std::string_view{name, name_size}, std::string_view{value, value_size});
    }
    return MHD_YES;
  } catch (...) {
    // Half a filter must not be acted on.
    static_cast<Request*>(into)->path.clear();
    return MHD_NO;
  }

  static MHD_Result serve(void* self, MHD_Connection* connection, const char* path, const char* method,
                          const char* /*version*/, const char* /*body*/, std::size_t* /*body_size*/,
                          void** state) noexcept try {
    Request request{method, path, {}, {}};
    for (const auto kind : {MHD_HEADER_KIND, MHD_GET_ARGUMENT_KIND})
      MHD_get_connection_values_n(connection, kind, collect, &request);
    const std::string length = request.header("content-length");
    if ((!length.empty() && length != "0") || !request.header("transfer-encoding").empty()) {
      return send(connection, {413, "text/plain", "no request here has a body\n"});
    }
    // An answer to the first call would end the connection.
    if (std::exchange(*state, self) == nullptr) return MHD_YES;
    return send(connection, static_cast<Server*>(self)->handler_(request));
  } catch (...) {
    return MHD_NO;
  }

  static MHD_Result send(MHD_Connection* connection, Response response) {
    const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> reply{
        MHD_create_response_from_buffer(response.body.size(), response.body.data(), MHD_RESPMEM_MUST_COPY),
        MHD_destroy_response};
    if (!reply) return MHD_NO;
    const auto add = [&](const char* name, const char* value) { MHD_add_response_header(reply.get(), name, value); };
    add("Content-Type", response.type.c_str());
    add("Cache-Control", "no-store");
    add("X-Content-Type-Options", "nosniff");
    add("Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors "
        "'none'");
    if (response.status == MHD_HTTP_UNAUTHORIZED) add("WWW-Authenticate", "Bearer");
    return MHD_queue_response(connection, response.status, reply.get());
  }

  Handler handler_;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_{nullptr, MHD_stop_daemon};
};

}  // namespace outbox::detail::http

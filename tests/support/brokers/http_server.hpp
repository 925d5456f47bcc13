#pragma once
#include <arpa/inet.h>
#include <gnutls/gnutls.h>
#include <microhttpd.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <outbox/core.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "support/servers.hpp"

namespace support {

struct HttpRequest {
  std::string method;
  std::string path;
  outbox::Headers headers;  ///< Names in lower case. One that comes twice has both values.
  std::string body;
};

struct HttpResponse {
  static constexpr unsigned never = 0;
  unsigned status = 204;
  outbox::Headers headers{};
  std::string body{};
};

/// A web server on loopback that remembers what it accepted.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;
  enum class Mode {
    plain,
    tls,
    quick,  ///< One thread for all connections, so the handler must not wait.
  };

  explicit HttpServer(Mode mode = Mode::plain) : mode_{mode} { start(); }
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer() { stop(); }

  /// On the same port each time.
  void start() {
    stop_ = {};
    sockaddr_in loopback{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}, {}};
    std::vector<MHD_OptionItem> options{{MHD_OPTION_SOCK_ADDR, 0, &loopback}};
    unsigned flags = mode_ == Mode::quick ? MHD_USE_EPOLL_INTERNAL_THREAD
                                          : MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION;
    if (mode_ == Mode::tls) {
      flags |= MHD_USE_TLS;
      pem_ = {read_file(server_file("server.key")), read_file(server_file("server.pem")),
              read_file(server_file("ca.pem"))};
      options.insert(options.end(), {{MHD_OPTION_HTTPS_MEM_KEY, 0, pem_[0].data()},
                                     {MHD_OPTION_HTTPS_MEM_CERT, 0, pem_[1].data()},
                                     {MHD_OPTION_HTTPS_MEM_TRUST, 0, pem_[2].data()}});
    }
    options.push_back({MHD_OPTION_END, 0, nullptr});
    daemon_ = MHD_start_daemon(flags, 0, &admit, this, &serve, this, MHD_OPTION_NOTIFY_COMPLETED, &forget, nullptr,
                               MHD_OPTION_ARRAY, options.data(), MHD_OPTION_END);
    if (daemon_ == nullptr) throw std::runtime_error{"cannot serve HTTP"};
    port_ = MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port;
  }

  /// Cuts the connections, whatever they are doing.
  void stop() {
    stop_.request_stop();
    if (daemon_ != nullptr) MHD_stop_daemon(std::exchange(daemon_, nullptr));
  }

  [[nodiscard]] Address address(const std::string& path = "") const {
    return {mode_ == Mode::tls ? "https" : "http", "", "127.0.0.1", port_, path};
  }
  [[nodiscard]] int connections() const { return connections_; }

  void answer_with(Handler handler) {
    const std::scoped_lock lock{mutex_};
    handler_ = std::move(handler);
  }

  /// Those that were answered with 2xx.
  [[nodiscard]] std::vector<HttpRequest> accepted() const {
    const std::scoped_lock lock{mutex_};
    return accepted_;
  }
  [[nodiscard]] long accepted_count() const {
    const std::scoped_lock lock{mutex_};
    return std::ssize(accepted_);
  }

 private:
  static MHD_Result admit(void* self, const sockaddr* /*address*/, socklen_t /*size*/) {
    ++static_cast<HttpServer*>(self)->connections_;
    return MHD_YES;
  }

  static void forget(void* /*nothing*/, MHD_Connection* /*connection*/, void** request,
                     MHD_RequestTerminationCode /*why*/) {
    delete static_cast<HttpRequest*>(std::exchange(*request, nullptr));
  }

  static MHD_Result note_header(void* request, MHD_ValueKind /*kind*/, const char* name, const char* value) {
    std::string& values = static_cast<HttpRequest*>(request)->headers[outbox::detail::lower_case(name)];
    (values += values.empty() ? "" : ",") += value;
    return MHD_YES;
  }

  /// Called for the headers, for each piece of the body, and once more.
  static MHD_Result serve(void* self, MHD_Connection* connection, const char* path, const char* method,
                          const char* /*version*/, const char* piece, std::size_t* size, void** state) {
    if (*state == nullptr) {
      *state = new HttpRequest{method, path, {}, {}};
      MHD_get_connection_values(connection, MHD_HEADER_KIND, &note_header, *state);
      return MHD_YES;
    }
    HttpRequest& request = *static_cast<HttpRequest*>(*state);
    if (*size == 0) return static_cast<HttpServer*>(self)->respond(connection, request);
    request.body.append(piece, std::exchange(*size, 0));
    return MHD_YES;
  }

  /// Like the brokers, it asks for a client certificate, and rejects only a bad one.
  static bool has_bad_certificate(MHD_Connection* connection) {
    const MHD_ConnectionInfo* info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    unsigned faults = 0;
    return gnutls_certificate_verify_peers2(static_cast<gnutls_session_t>(info->tls_session), &faults) == 0 &&
           faults != 0;
  }

  MHD_Result respond(MHD_Connection* connection, HttpRequest& request) {
    if (mode_ == Mode::tls && has_bad_certificate(connection)) return MHD_NO;
    std::unique_lock lock{mutex_};
    const Handler handler = handler_;
    lock.unlock();
    HttpResponse answer = handler ? handler(request) : HttpResponse{};
    lock.lock();
    if (answer.status == HttpResponse::never) {
      std::condition_variable_any{}.wait(lock, stop_.get_token(), [] { return false; });
      return MHD_NO;
    }
    if (answer.status / 100 == 2) accepted_.push_back(std::move(request));
    lock.unlock();
    MHD_Response* response =
        MHD_create_response_from_buffer(answer.body.size(), answer.body.data(), MHD_RESPMEM_MUST_COPY);
    for (const auto& [name, value] : answer.headers) MHD_add_response_header(response, name.c_str(), value.c_str());
    const MHD_Result result = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return result;
  }

  Mode mode_;
  std::uint16_t port_ = 0;
  std::vector<std::string> pem_;
  std::atomic<int> connections_ = 0;
  std::stop_source stop_;
  mutable std::mutex mutex_;
  Handler handler_;
  std::vector<HttpRequest> accepted_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace support

#pragma once
#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "support/at_exit.hpp"

namespace support {

/// Stands between a client and a real server on loopback, and injects faults.
class Proxy {
 public:
  enum class Flow { to_server, to_client };
  enum class Verdict {
    pass,
    swallow,  ///< Both sides stay connected, and hear nothing.
    cut,
  };
  /// Sees, and may change, each piece of traffic. It is also asked, with no bytes, about a new connection.
  using Rule = std::function<Verdict(Flow, std::string& bytes)>;

  /// Listens on `port`, or on any that is free.
  explicit Proxy(int server_port, int port = 0)
      : server_port_{server_port}, listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
    sockaddr_in address = loopback(port);
    const int on = 1;
    if (listener_ >= 0) setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (listener_ < 0 || bind(listener_, generic, size) != 0 || listen(listener_, 64) != 0 ||
        getsockname(listener_, generic, &size) != 0) {
      throw std::runtime_error{"the proxy cannot listen"};
    }
    port_ = ntohs(address.sin_port);
    acceptor_ = std::thread{[this] { accept_all(); }};
  }
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy() {
    closing_ = true;
    acceptor_.join();
    close(listener_);
  }

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] int connections() const { return connections_; }

  /// Until the result goes, so that the proxy's threads never use what the rule refers to after its end.
  [[nodiscard]] AtExit follow(Rule rule) {
    replace(std::move(rule));
    return AtExit{[this] { set(Verdict::pass); }};
  }
  void set(Verdict verdict) {
    replace([verdict](Flow /*flow*/, std::string& /*bytes*/) { return verdict; });
  }

  /// In each direction, with no limit on what is under way.
  void delay_by(std::chrono::microseconds delay) { delay_ = delay; }

  /// Closes the connections that are open now.
  void hang_up() {
    const unsigned generation = generation_++;
    while (open_.at(generation % 2) > 0) std::this_thread::yield();
  }

 private:
  struct Piece {
    std::chrono::steady_clock::time_point due;
    int to;
    std::string bytes;
  };

  static sockaddr_in loopback(int port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    return address;
  }

  void replace(Rule rule) {
    const std::scoped_lock lock{mutex_};
    rule_ = std::move(rule);
  }

  Verdict judge(Flow flow, std::string& bytes) {
    const std::scoped_lock lock{mutex_};
    return rule_ ? rule_(flow, bytes) : Verdict::pass;
  }

  void accept_all() {
    std::vector<std::jthread> pumps;
    while (!closing_) {
      pollfd entry{listener_, POLLIN, 0};
      if (poll(&entry, 1, 10) != 1) continue;
      const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
      if (client < 0) continue;
      ++connections_;
      const unsigned generation = generation_;
      ++open_.at(generation % 2);
      pumps.emplace_back([this, client, generation] {
        const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (server >= 0) {
          pump(client, server, generation);
          close(server);
        }
        close(client);
        --open_.at(generation % 2);
      });
    }
  }

  void pump(int client, int server, unsigned generation) {
    const sockaddr_in address = loopback(server_port_);
    std::string bytes;
    if (judge(Flow::to_server, bytes) == Verdict::cut ||
        connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      return;
    }
    const int on = 1;
    for (const int side : {client, server}) setsockopt(side, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::deque<Piece> under_way;
    while (!closing_ && generation_ == generation) {
      std::array<pollfd, 2> sides{{{client, POLLIN, 0}, {server, POLLIN, 0}}};
      std::chrono::nanoseconds wait = std::chrono::milliseconds{10};
      if (!under_way.empty())
        wait = std::clamp<std::chrono::nanoseconds>(under_way.front().due - std::chrono::steady_clock::now(), {}, wait);
      const timespec timeout{0, wait.count()};
      ppoll(sides.data(), 2, &timeout, nullptr);
      if (sides[0].revents != 0 && !(take(client, server, Flow::to_server, under_way) && hand_on(under_way))) return;
      if (sides[1].revents != 0 && !take(server, client, Flow::to_client, under_way)) return;
      if (!hand_on(under_way)) return;
    }
  }

  bool take(int from, int to, Flow flow, std::deque<Piece>& under_way) {
    std::array<char, std::size_t{64} << 10U> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const ssize_t size = recv(from, buffer.data(), buffer.size(), 0);
    if (size <= 0) return false;
    std::string bytes{buffer.data(), static_cast<std::size_t>(size)};
    const Verdict verdict = judge(flow, bytes);
    if (verdict == Verdict::pass)
      under_way.push_back({std::chrono::steady_clock::now() + delay_.load(), to, std::move(bytes)});
    return verdict != Verdict::cut;
  }

  static bool hand_on(std::deque<Piece>& under_way) {
    for (; !under_way.empty() && under_way.front().due <= std::chrono::steady_clock::now(); under_way.pop_front()) {
      const Piece& piece = under_way.front();
      if (send(piece.to, piece.bytes.data(), piece.bytes.size(), MSG_NOSIGNAL) != std::ssize(piece.bytes)) return false;
    }
    return true;
  }

  int server_port_;
  int listener_;
  int port_ = 0;
  std::atomic<std::chrono::microseconds> delay_;
  std::atomic<bool> closing_ = false;
  std::atomic<int> connections_ = 0;
  std::atomic<unsigned> generation_ = 0;
  std::array<std::atomic<int>, 2> open_{};  ///< Of this generation and the last.
  std::mutex mutex_;
  Rule rule_;
  std::thread acceptor_;
};

}  // namespace support

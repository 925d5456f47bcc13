#pragma once
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <stop_token>
#include <system_error>

#include "outbox/core/error.hpp"

namespace outbox::detail {

/// Our own descriptor for a client library's socket. The library closes its own on an error, and the host may
/// reuse that number at once.
class SocketSwitch {
 public:
  struct Shutdown {
    int fd;
    void operator()() const noexcept { shutdown(fd, SHUT_RDWR); }
  };

  explicit SocketSwitch(int socket) : fd_{fcntl(socket, F_DUPFD_CLOEXEC, 0)} {
    if (fd_ < 0) {
      throw Error{ErrorKind::connection_failed, "cannot watch a socket: " + std::generic_category().message(errno)};
    }
    // A child that inherited the socket would keep our connection open after we are gone.
    fcntl(socket, F_SETFD, FD_CLOEXEC);
  }
  SocketSwitch(const SocketSwitch&) = delete;
  SocketSwitch& operator=(const SocketSwitch&) = delete;
  ~SocketSwitch() { close(fd_); }

  [[nodiscard]] int fd() const { return fd_; }

  /// While the result lives, `stop` fails every read and write on the socket.
  [[nodiscard]] std::stop_callback<Shutdown> cut_on(const std::stop_token& stop) const {
    return std::stop_callback<Shutdown>{stop, Shutdown{fd_}};
  }

 private:
  int fd_;
};

/// One that `stop` cuts for as long as the connection lasts.
class SocketInterrupter : public SocketSwitch {
 public:
  SocketInterrupter(int socket, const std::stop_token& stop) : SocketSwitch{socket}, on_stop_{cut_on(stop)} {}

 private:
  std::stop_callback<Shutdown> on_stop_;
};

}  // namespace outbox::detail

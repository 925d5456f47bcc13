#pragma once
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "outbox/core/error.hpp"

namespace outbox::detail {

/// A descriptor that any thread can make readable, to end another's wait on sockets.
class Bell {
 public:
  Bell() : fd_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
    if (fd_ < 0) {
      throw Error{ErrorKind::connection_failed, "cannot make an eventfd: " + std::generic_category().message(errno)};
    }
  }
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;
  ~Bell() { close(fd_); }

  [[nodiscard]] int fd() const { return fd_; }
  void ring() const noexcept { eventfd_write(fd_, 1); }
  void silence() const noexcept {
    eventfd_t rings = 0;
    eventfd_read(fd_, &rings);
  }

 private:
  int fd_;
};

}  // namespace outbox::detail

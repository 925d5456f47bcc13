#pragma once
#include <functional>
#include <utility>

namespace support {

class AtExit {
 public:
  explicit AtExit(std::function<void()> action) : action_{std::move(action)} {}
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;
  ~AtExit() { action_(); }

 private:
  std::function<void()> action_;
};

}  // namespace support

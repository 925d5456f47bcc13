#pragma once
#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

#include <cstddef>
#include <exception>
#include <functional>
#include <stdexcept>
#include <utility>
#include <vector>

namespace simulation {

/// A thread that runs only when told to, and until it yields. So a seed decides how the relay's roles interleave.
class Fiber {
 public:
  Fiber() {
    if (getcontext(&own_) != 0) throw std::runtime_error{"cannot make a fiber"};
    own_.uc_stack = {stack_.data(), 0, stack_.size()};
    makecontext(&own_, &serve, 0);
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() = default;

  [[nodiscard]] bool busy() const { return work_ != nullptr; }

  void start(std::function<void()> work) {
    work_ = std::move(work);
    resume();
  }

  /// Throws what the work throws.
  void resume() {
    running() = this;
    switch_to(own_, {stack_.data(), stack_.size()}, caller_);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  static void yield() {
    Fiber& self = *running();
    switch_to(self.caller_, main_stack(), self.own_);
  }

 private:
  struct Stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  static Fiber*& running() {
    static Fiber* fiber = nullptr;
    return fiber;
  }
  static Stack& main_stack() {
    static Stack stack;
    return stack;
  }

  static void serve() {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(nullptr, &main_stack().bottom, &main_stack().size);
#endif
    for (Fiber& self = *running();; yield()) {
      try {
        self.work_();
      } catch (...) {
        self.failure_ = std::current_exception();
      }
      self.work_ = nullptr;
    }
  }

  static void switch_to(const ucontext_t& next, [[maybe_unused]] Stack stack, ucontext_t& current) {
#ifdef __SANITIZE_ADDRESS__
    // Unless it gets this back, ASan makes a new one at every switch and frees none.
    void* fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, stack.bottom, stack.size);
    swapcontext(&current, &next);
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
#else
    swapcontext(&current, &next);
#endif
  }

  std::vector<char> stack_ = std::vector<char>(std::size_t{256} << 10U);
  ucontext_t own_{};
  ucontext_t caller_{};
  std::function<void()> work_;
  std::exception_ptr failure_;
};

}  // namespace simulation

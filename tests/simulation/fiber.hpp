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
    leave_for(stack_.data(), stack_.size());
    swapcontext(&caller_, &own_);
    arrive();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  static void yield() {
    Fiber& self = *running();
    leave_for(main_stack().bottom, main_stack().size);
    swapcontext(&self.own_, &self.caller_);
    arrive();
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
    arrive(&main_stack());
    for (Fiber& self = *running();; yield()) {
      try {
        self.work_();
      } catch (...) {
        self.failure_ = std::current_exception();
      }
      self.work_ = nullptr;
    }
  }

#ifdef __SANITIZE_ADDRESS__
  static void leave_for(const void* bottom, std::size_t size) {
    __sanitizer_start_switch_fiber(&unwound_, bottom, size);
  }
  static void arrive(Stack* from = nullptr) {
    __sanitizer_finish_switch_fiber(nullptr, from ? &from->bottom : nullptr, from ? &from->size : nullptr);
  }
  static inline void* unwound_ = nullptr;
#else
  static void leave_for(const void* /*bottom*/, std::size_t /*size*/) {}
  static void arrive(Stack* /*from*/ = nullptr) {}
#endif

  std::vector<char> stack_ = std::vector<char>(std::size_t{256} << 10U);
  ucontext_t own_{};
  ucontext_t caller_{};
  std::function<void()> work_;
  std::exception_ptr failure_;
};

}  // namespace simulation

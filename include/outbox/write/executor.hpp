#pragma once
#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "outbox/core/message.hpp"
#include "outbox/write/driver.hpp"
#include "outbox/write/statement.hpp"

namespace outbox {

/// Stands for a connection whose wrapper hides the handle, in `OutboxWriter` and `Inbox`. `execute` runs a statement
/// in the caller's transaction and returns how many rows it changed, or throws. That a transaction is open is the
/// caller's promise.
template <class T>
concept Executor = requires(T& executor, const Statement& statement) {
  { executor.syntax } -> std::convertible_to<const Syntax&>;
  { executor.execute(statement) } -> detail::WholeNumber;
};

namespace detail {
template <Executor E>
class Wrapped {
 public:
  explicit Wrapped(E executor) : executor_{std::move(executor)} {}

  static bool in_transaction() { return true; }

 protected:
  [[nodiscard]] const Syntax& syntax_for(std::span<const Message> /*messages*/) const { return executor_.syntax; }

  std::uint64_t run(std::span<const Statement> statements, std::string_view /*task*/) {
    std::uint64_t changed = 0;
    for (const Statement& statement : statements) {
      const auto count = executor_.execute(statement);
      // Clients that return an error as -1 must not have it pass for a change.
      if (std::cmp_less(count, 0) || std::cmp_equal(count, ~std::uint64_t{0})) {
        throw Error{ErrorKind::database, "cannot run a statement: execute() returned a negative count"};
      }
      changed = static_cast<std::uint64_t>(count);
    }
    return changed;
  }

 private:
  E executor_;
};

template <Executor E>
class Driver<E> : public SqlDriver<Wrapped<E>> {
 public:
  using SqlDriver<Wrapped<E>>::SqlDriver;
};
}  // namespace detail
}  // namespace outbox

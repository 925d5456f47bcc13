#pragma once
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace simulation {

/// All the chance of one run.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : random_{seed} {}

  std::size_t below(std::size_t count) { return random_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class T>
  T any_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  /// Like `one_in`, but each run has its own rate of faults, and at its end, or throughout a few, there are none.
  bool fault(std::size_t count) { return !healed_ && one_in(count * calm_); }
  void heal() { healed_ = true; }
  [[nodiscard]] bool healed() const { return healed_; }

 private:
  std::mt19937 random_;
  std::size_t calm_ = any_of<std::size_t>({1, 3, 10, 50});
  bool healed_ = one_in(8);
};

}  // namespace simulation

#pragma once
#include <string>

namespace outbox {

/// What a `doctor` found.
struct Finding {
  enum class Severity {
    note,     ///< Could be better, or cannot be checked.
    problem,  ///< Can lose messages, or keeps them from going out.
  };
  Severity severity;
  std::string code;  ///< Stable, for scripts.
  std::string text;  ///< What is wrong, and what to change.
};

}  // namespace outbox

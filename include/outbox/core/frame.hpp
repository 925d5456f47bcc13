#pragma once
#include <string>
#include <string_view>

namespace outbox::detail {

/// The SQL that goes before and after something.
struct Frame {
  std::string_view open;
  std::string_view close;
};

inline std::string framed(const Frame& frame, std::string_view inside) {
  return std::string{frame.open}.append(inside).append(frame.close);
}

/// Between two of `quote`, which is doubled inside.
inline std::string enclosed(std::string_view name, char quote) {
  std::string sql{quote};
  for (const char c : name) sql.append(c == quote ? 2 : 1, c);
  return sql + quote;
}

}  // namespace outbox::detail

#pragma once
// How much the benchmark does, and how it prints a result.
#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace bench {

/// For a look while tuning: one run, and a quarter of each size.
inline bool& quick() {
  static bool chosen = false;
  return chosen;
}
inline int runs() { return quick() ? 1 : 3; }
inline long sized(long count) { return quick() ? count / 4 : count; }

inline std::string fixed(double value, int decimals = 0) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

inline void heading(const std::string& text) { std::cout << "\n" << text << "\n" << std::flush; }
inline void report(const std::string& what, const std::string& result) {
  std::cout << "  " << std::left << std::setw(50) << what << result << "\n" << std::flush;
}

inline int& missed_targets() {
  static int count = 0;
  return count;
}

inline std::string target(bool met, const std::string& goal) {
  if (!met) ++missed_targets();
  return (met ? "  (met: " : "  (MISSED: ") + goal + ")";
}

inline double percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(share * static_cast<double>(values.size() - 1)));
}

/// One figure from each run.
struct Runs : std::vector<double> {
  [[nodiscard]] double median() const { return percentile(*this, 0.5); }
  [[nodiscard]] std::string text(const std::string& unit, int decimals = 0) const {
    return fixed(median(), decimals) + " " + unit + " (" + fixed(percentile(*this, 0), decimals) + " to " +
           fixed(percentile(*this, 1), decimals) + ")";
  }
};

inline void at_least(const std::string& what, double ratio, double goal) {
  report(what, fixed(ratio, 2) + target(ratio >= goal, fixed(goal, 2) + " or more"));
}
inline void at_most(const std::string& what, double value, double goal) {
  report(what, fixed(value, 2) + target(value <= goal, fixed(goal, 2) + " or less"));
}

}  // namespace bench

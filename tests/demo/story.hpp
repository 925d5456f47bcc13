#pragma once
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>

#include "support/waiting.hpp"

namespace demo {

inline void say(const std::string& text) {
  static const auto began = support::Clock::now();
  std::ostringstream line;
  line << std::fixed << std::setprecision(1) << std::setw(6) << support::seconds_since(began) << " s  " << text << "\n";
  std::cout << line.str() << std::flush;
}

inline void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error{"expected " + what};
}

}  // namespace demo

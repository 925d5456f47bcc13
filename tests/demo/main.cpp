#include <exception>
#include <iostream>
#include <string_view>

#include "demo/dashboard.hpp"
#include "demo/ewallet.hpp"
#include "demo/orders.hpp"

int main(int argc, char** argv) try {
  const std::string_view story = argc > 1 ? argv[1] : "orders";
  if (story == "dashboard") demo::dashboard::tell_story();
  story == "ewallet" ? demo::ewallet::tell_story() : demo::orders::tell_story();
} catch (const std::exception& error) {
  std::cerr << "The demo failed: " << error.what() << "\n";
  return 1;
}

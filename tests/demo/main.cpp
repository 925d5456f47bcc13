#include <exception>
#include <iostream>
#include <string_view>

#include "demo/ewallet.hpp"
#include "demo/orders.hpp"

int main(int argc, char** argv) try {
  argc > 1 && std::string_view{argv[1]} == "ewallet" ? demo::ewallet::tell_story() : demo::orders::tell_story();
} catch (const std::exception& error) {
  std::cerr << "The demo failed: " << error.what() << "\n";
  return 1;
}

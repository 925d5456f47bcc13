#pragma once
#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/text.hpp"
#include "outbox/dashboard/http.hpp"

namespace outbox::detail {

/// Who may ask the dashboard. On loopback the danger is a web page in the operator's browser: it can send requests
/// there, and under a name of its own that resolves there it can read the answers too.
class Guard {
 public:
  Guard(const http::Address& address, std::string_view token, std::vector<std::string> hosts)
      : token_{trimmed(token)}, hosts_{std::move(hosts)} {
    require_option(!token_.empty() || address.is_loopback(),
                   "the dashboard shows payloads and changes rows, so an address other than loopback needs a token");
    require_option(
        token_.empty() ||
            (token_.size() >= 16 && std::ranges::all_of(token_, [](char c) { return c > ' ' && c <= '~'; })),
        "the token must be at least 16 ASCII characters without spaces, such as `openssl rand -hex 16` gives");
    for (std::string& host : hosts_) host = name_in(host);
    own_name_ = address.host();
  }

  /// With a token, a name proves nothing that the token does not.
  [[nodiscard]] bool allows_host(const http::Request& request) const {
    const std::string name = name_in(request.header("host"));
    return !token_.empty() || name == own_name_ || name == "localhost" || name == "127.0.0.1" || name == "::1" ||
           is_listed(name);
  }

  [[nodiscard]] bool allows_origin(const http::Request& request) const {
    const std::string origin = lower_case(request.header("origin"));
    const std::string host = lower_case(request.header("host"));
    return origin.empty() || origin == "http://" + host || origin == "https://" + host || is_listed(name_in(origin));
  }

  [[nodiscard]] bool has_token(const http::Request& request) const {
    if (token_.empty()) return true;
    const std::string header = request.header("authorization");
    std::string_view given = header;
    if (lower_case(take_until(given, " ")) != "bearer") return false;
    // In a time that does not tell how much was right.
    std::size_t difference = given.size() ^ token_.size();
    for (std::size_t i = 0; i < given.size(); ++i)
      difference |= static_cast<unsigned char>(given[i] ^ token_[i % token_.size()]);
    return difference == 0;
  }

  /// A page from elsewhere cannot add a header, since we allow no cross-origin request.
  static bool is_deliberate(const http::Request& request) { return !request.header("x-outbox").empty(); }

 private:
  /// Without a scheme, a port or brackets.
  static std::string name_in(std::string_view text) {
    text = trimmed(text);
    if (text.contains("://")) take_until(text, "://");
    return lower_case(text.starts_with('[') ? take_until(text, "]").substr(1)
                                            : text.substr(0, text.find_first_of(":/")));
  }

  [[nodiscard]] bool is_listed(const std::string& name) const {
    return !name.empty() && std::ranges::contains(hosts_, name);
  }

  std::string token_;
  std::vector<std::string> hosts_;
  std::string own_name_;
};

}  // namespace outbox::detail

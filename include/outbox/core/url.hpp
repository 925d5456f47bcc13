#pragma once
#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/number.hpp"
#include "outbox/core/text.hpp"

namespace outbox::detail {

/// `scheme://[user[:password]@]host[:port][/path][?name=value&...]`, percent-decoded.
/// Its errors quote nothing of the URL: in a malformed one, any part may be the password.
class Url {
 public:
  enum class Hosts { one, several, several_or_none };
  struct Address {
    std::string host;
    std::optional<std::uint16_t> port;
  };

  std::string scheme;  ///< In lower case.
  std::string user;
  std::optional<std::string> password;
  std::string host;
  std::optional<std::uint16_t> port;
  std::vector<Address> addresses;            ///< That host and port, and any more after commas.
  std::string path;                          ///< Without the slashes around it.
  std::map<std::string, std::string> query;  ///< Names are in lower case, with `-` for `_`.

  /// `example` is a good URL of the expected kind, shown with every complaint.
  Url(std::string_view text, std::string example, Hosts hosts = Hosts::one) : example_{std::move(example)} {
    text = trimmed(text);
    require(!text.empty(), "is empty");
    require(text.front() != '"' && text.front() != '\'', "starts with a quotation mark: remove the quotes");
    require(text.contains("://"), "has no scheme");
    scheme = lower_case(take_until(text, "://"));

    if (const auto at = text.rfind('@'); at != std::string_view::npos) {
      parse_credentials(text.substr(0, at));
      text.remove_prefix(at + 1);
    }
    require(!text.contains('#'), "has a '#': write it as %23");
    std::string_view location = take_until(text, "?");
    std::string_view list = take_until(location, "/");
    require(hosts != Hosts::one || !list.contains(','), "names more than one host");
    if (list.empty() && hosts == Hosts::several_or_none) addresses.emplace_back();
    while (addresses.empty() || !list.empty()) addresses.push_back(parse_address(take_until(list, ",")));
    host = addresses.front().host;
    port = addresses.front().port;
    if (location.ends_with('/')) location.remove_suffix(1);
    path = decode(location);
    while (!text.empty()) parse_parameter(take_until(text, "&"));
  }

  void require(bool holds, const std::string& complaint) const {
    require_option(holds, "the URL " + complaint + ". It should look like " + example_);
  }

  /// Removes a parameter from `query`, so that what is left in the end is unknown.
  std::optional<std::string> take_parameter(const std::string& name) {
    auto node = query.extract(name);
    return node ? std::optional{std::move(node.mapped())} : std::nullopt;
  }

  template <class Number>
  std::optional<Number> take_number(const std::string& name) {
    const auto text = take_parameter(name);
    if (!text) return std::nullopt;
    const auto number = parse_number<Number>(*text);
    require(number.has_value(), "has a value for " + name + " that is not a whole number in range");
    return number;
  }

 private:
  [[nodiscard]] std::string decode(std::string_view text) const {
    std::string out;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] != '%') {
        out += text[i];
        continue;
      }
      const auto byte = i + 2 < text.size() ? parse_number<std::uint8_t, 16>(text.substr(i + 1, 2)) : std::nullopt;
      require(byte.has_value(), "has a '%' without two hex digits: write a percent sign as %25");
      out += static_cast<char>(byte.value_or(0));
      i += 2;
    }
    require(!out.contains('\0'), "has a NUL character");
    return out;
  }

  void parse_credentials(std::string_view text) {
    require(text.find_first_of("/?") == std::string_view::npos,
            "has '/' or '?' before an '@': write them as %2F and %3F in a password, and '@' as %40 elsewhere");
    const bool has_password = text.contains(':');
    user = decode(take_until(text, ":"));
    if (has_password) password = decode(text);
  }

  [[nodiscard]] Address parse_address(std::string_view text) const {
    Address address;
    text = trimmed(text);
    if (text.starts_with('[')) {
      require(text.contains(']'), "has a '[' without a ']'");
      address.host = decode(take_until(text, "]").substr(1));
      require(take_until(text, ":").empty(), "has text between ']' and the port");
    } else {
      address.host = decode(take_until(text, ":"));
    }
    require(!address.host.empty(), "has no host");
    require(!address.host.contains(' ') && printable(address.host) == address.host,
            "has a space or a control character in its host");
    if (text.empty()) return address;
    address.port = parse_number<std::uint16_t>(text);
    require(address.port.value_or(0) != 0, "has a port that is not a number from 1 to 65535");
    return address;
  }

  void parse_parameter(std::string_view text) {
    if (text.empty()) return;
    std::string name = lower_case(decode(take_until(text, "=")));
    std::ranges::replace(name, '_', '-');
    require(query.emplace(std::move(name), decode(text)).second, "gives a parameter twice");
  }

  std::string example_;
};

inline std::string host_and_port(const std::string& host, int port) {
  return (host.contains(':') ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

}  // namespace outbox::detail

#pragma once
// What the dashboard and the tool are asked.
#include <outbox/dashboard/guard.hpp>
#include <outbox/operate/filter.hpp>

#include "property/sql.hpp"

namespace property {

/// The input is a parameter's name and its value.
inline bool parameters_stay_values(std::string_view input) {
  const std::string name = next_part(input);
  outbox::Filter filter;
  bool known = false;
  const bool accepted = accepts([&] {
    known = outbox::detail::set_field(filter, name, std::string{input});
    for (const outbox::detail::Dialect* sql : dialects) {
      const Lexed lexed{outbox::detail::conditions_of(filter, *sql)};
      require(lexed.code.find_first_of(";#/") == std::string::npos && !lexed.code.contains("--"),
              "a parameter got into the SQL");
      if (name == "key") require(lexed.texts == std::vector{std::string{input}}, "a key changed");
    }
  });
  return accepted && known;
}

inline bool times_read_back(std::string_view input) {
  using namespace outbox::detail;
  outbox::Timestamp time;
  if (!accepts([&] { time = parse_time(input); })) return false;
  using namespace std::chrono;
  // A zone or an age may take it out of the years that can be typed.
  if (time < sys_days{1970y / 1 / 1} || time >= sys_days{2170y / 1 / 1}) return true;
  require(parse_time(iso_time(time)) == floor<milliseconds>(time), "a time changed");
  return true;
}

/// The input is the headers Authorization and Host.
inline bool guard_admits_only_its_own(std::string_view input) {
  using namespace outbox::detail;
  static const http::Address address{"127.0.0.1:0"};
  const std::string token = "0123456789abcdef";
  const std::string authorization = next_part(input);
  const http::Request request{"GET", "/", {{"authorization", authorization}, {"host", std::string{input}}}, {}};
  const bool right = lower_case(authorization.substr(0, 7)) == "bearer " && authorization.substr(7) == token;
  require(Guard{address, token, {}}.has_token(request) == right, "a token was misjudged");
  const bool local = lower_case(input).contains("localhost") || input.contains("127.0.0.1") || input.contains("::1");
  require(local || !Guard{address, "", {}}.allows_host(request), "a foreign host name was admitted");
  return right;
}

inline std::vector<Property> about_requests() {
  return {
      {"parameters_stay_values",
       parameters_stay_values,
       {"key<>a'; --\\", "destination<>é", "id<> 12", "status<>Dead", "since<>2027-01-31 14:00", "older-than<>1h30m"}},
      {"times_read_back", times_read_back, {"2027-01-31T14:00:59.123456+01:00", "1970-01-01", "1.5 hours ago"}},
      {"guard_admits_only_its_own", guard_admits_only_its_own, {"Bearer 0123456789abcdef<>[::1]:80", "x<>localhost"}}};
}

}  // namespace property

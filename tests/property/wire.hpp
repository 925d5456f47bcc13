#pragma once
// Headers, route patterns and the binlog.
#include <outbox/brokers/webhook/headers.hpp>
#include <outbox/brokers/webhook/signature.hpp>
#include <outbox/core/report.hpp>
#include <outbox/core/router.hpp>
#include <outbox/core/stored_row.hpp>

#include "property/property.hpp"
#include "support/binlog_events.hpp"

namespace property {

inline bool http_header_is_one_line(std::string_view input) {
  using namespace outbox::detail::webhook;
  const std::string name = next_part(input);
  const std::string value{input};
  if (header_obstacle(name, value)) return false;
  const std::string line = header_line(name, value);
  require(line.find_first_of({"\r\n\0", 3}) == std::string::npos, "a header has a line break");
  require(line.find_first_of(":; \t") == name.size() && line.starts_with(name), "a header's name changed");
  require(line.ends_with(value) || outbox::detail::trimmed(value).empty(), "a header's value changed");
  return true;
}

inline bool webhook_id_tells_the_message_id(std::string_view input) {
  const std::string id = outbox::detail::webhook::webhook_id(input);
  std::string decoded;
  for (std::size_t i = 0; i < id.size(); i += id[i] == '%' ? 3U : 1U) {
    require(id[i] > ' ' && id[i] <= '~' && id[i] != '.', "an id is unfit for a header or a signature");
    decoded += id[i] == '%' ? from_hex(id.substr(i + 1, 2)) : id.substr(i, 1);
  }
  require(decoded == input, "an id changed");
  return true;
}

inline bool stored_json_is_read_or_a_defect(std::string_view input) {
  if (const auto report = outbox::detail::Report::parse(input, {}))
    static_cast<void>(outbox::detail::Report{*report}.text());
  outbox::detail::Row row;
  row.delivery.headers_json = input;
  complete(row);
  if (!row.defect.empty()) return false;
  outbox::detail::Row again;
  again.delivery.headers_json = nlohmann::json(row.delivery.headers).dump();
  complete(again);
  require(again.defect.empty() && again.delivery.headers == row.delivery.headers, "headers changed");
  return true;
}

/// Slow, and plainly right.
inline bool matches_by_table(std::string_view pattern, std::string_view text) {
  std::vector<bool> reached(text.size() + 1);
  reached[0] = true;
  for (const char wanted : pattern) {
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < next.size(); ++i)
      next[i] = wanted == '*' ? reached[i] || (i > 0 && next[i - 1]) : i > 0 && reached[i - 1] && text[i - 1] == wanted;
    reached = next;
  }
  return reached.back();
}

inline bool patterns_match_as_documented(std::string_view input) {
  using outbox::detail::matches;
  const std::string earlier = next_part(input).substr(0, 40);
  const std::string pattern = next_part(input).substr(0, 40);
  const bool matched = matches(pattern, input);
  require(matched == matches_by_table(pattern, input), "a pattern matched wrongly");
  // The router refuses a route that it takes to be shadowed.
  require(!matches(earlier, pattern) || !matched || matches(earlier, input), "a route that could be taken is refused");
  return matched;
}

inline bool binlog_filter_survives(std::string_view input) {
  using namespace support::binlog;
  BinlogFilter filter{"shop", outbox::detail::TableName{"outbox"}};
  bool woke = false;
  while (!input.empty()) {
    const std::string_view next = take_until(input, separator);
    // Alone on the heap, where a sanitizer sees a read past its end.
    const std::vector<char> copy(next.begin(), next.end());
    woke = filter.wakes({copy.data(), copy.size()}) || woke;
  }
  for (const std::string& step : {format(), table_map('\7', "shop", "outbox"), write_rows('\7')}) filter.wakes(step);
  require(filter.wakes(commit()) && !filter.wakes(commit()), "the filter no longer sees an insert");
  return woke;
}

inline std::vector<Property> about_the_wire() {
  using namespace support::binlog;
  const std::string start = format() + "<>" + table_map('a', "shop", "outbox") + "<>";
  return {{"http_header_is_one_line", http_header_is_one_line, {"X-Trace<>a: b\tc", "Empty<> "}},
          {"webhook_id_tells_the_message_id", webhook_id_tells_the_message_id, {"a.b%20 é"}},
          {"stored_json_is_read_or_a_defect",
           stored_json_is_read_or_a_defect,
           {R"({"a":"\ud83d\udce6\u0000","n":-1e308,"deep":[{"b":[null,true]}]})",
            R"({"by":"a","rate":1,"latency":[1,2,3],"routes":[["r",1,"e",false]]})"}},
          {"patterns_match_as_documented", patterns_match_as_documented, {"a*<>a*b*ab<>aabbab", "*a*<>**a<>a*a"}},
          {"binlog_filter_survives",
           binlog_filter_survives,
           {start + write_rows('a') + "<>" + commit(), start + query("INSERT outbox") + "<>" + event(40, "zstd"),
            start + query("XA END X'01'") + "<>" + query("XA COMMIT X'01'"),
            start + query("XA END " + std::string(4089, ' ') + "outbox")}}};
}

}  // namespace property

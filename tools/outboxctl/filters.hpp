#pragma once
#include <array>
#include <outbox/operations.hpp>
#include <string>
#include <utility>
#include <vector>

#include "common.hpp"

namespace outboxctl {

/// Each sets its field of `filter` as it is parsed.
inline void add_filter_options(CLI::App& command, outbox::Filter& filter) {
  const auto set = [&filter](const std::string& name) {
    return [&filter, name](const std::string& value) { outbox::detail::set_field(filter, name, value); };
  };
  command
      .add_option_function<std::vector<std::string>>(
          "ids", [set](const std::vector<std::string>& ids) { std::ranges::for_each(ids, set("id")); },
          "Rows, by the ids that list shows")
      ->type_name("ID")
      ->delimiter(',');
  constexpr std::array<std::array<const char*, 3>, 9> options{{
      {"status", "STATUS", "pending, published or dead"},
      {"message-id", "TEXT", "The id that consumers see"},
      {"type", "TEXT", "The aggregate type"},
      {"key", "TEXT", "The aggregate id"},
      {"event", "TEXT", "The event type"},
      {"destination", "TEXT", "The stream, routing key or topic"},
      {"since", "TIME", "Created then or later: 2027-01-31, '2027-01-31 14:00' (UTC unless it has a zone), or 90m ago"},
      {"until", "TIME", "Created before then"},
      {"older-than", "DURATION", "Published, or else created, at least this long ago: 90m, 7d"},
  }};
  for (const auto& [name, type, help] : options) {
    command.add_option_function<std::string>(std::string{"--"} + name, set(name), help)
        ->type_name(type)
        ->group("Filters");
  }
  command.add_flag("--refused", filter.refused, "Refused at least once")->group("Filters");
}

}  // namespace outboxctl

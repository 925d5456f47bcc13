#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/dashboard/guard.hpp"
#include "outbox/dashboard/http.hpp"
#include "outbox/dashboard/sampler.hpp"
#include "outbox/operate/json.hpp"
#include "outbox/operate/metrics.hpp"
#include "outbox/operate/operations.hpp"
#include "outbox_dashboard_files.hpp"  // CMake makes it from the folder `page` and the chart library.

namespace outbox::detail {

/// Answers the dashboard's requests, on any thread.
class Site {
 public:
  /// `stats` is empty in a process with no relay.
  Site(const Store& store, Guard guard, HealthOptions health, std::function<RelayStats()> stats,
       const std::stop_token& stop)
      : guard_{std::move(guard)},
        stats_{std::move(stats)},
        operations_{store, stop},
        table_{dynamic_cast<const SqlBackend&>(store.backend()).table().messages()},
        sampler_{store, health} {}

  http::Response answer(const http::Request& request) {
    if (!guard_.allows_host(request))
      return failure(403, "this dashboard is not served under that host name; add it with --host, or to its hosts");

    const bool reads = request.method == "GET" || request.method == "HEAD";
    // They hold no data, and the page asks for the token.
    if (const auto file = file_at(request.path); file && reads) return *file;
    if (!guard_.allows_origin(request))
      return failure(403, "a page from another origin may not ask; name a reverse proxy with --host, or in its hosts");
    if (request.path == "/health" && reads) return health(guard_.has_token(request));
    if (!guard_.has_token(request)) return failure(401, "send the token as `Authorization: Bearer TOKEN`");
    if (request.path == "/metrics" && reads)
      return {200, metrics_content_type, metrics_text(table_, sampler_.latest(false).status, stats())};
    if (!request.path.starts_with("/api/")) return failure(404, "there is no such page");
    if (!Guard::is_deliberate(request)) return failure(403, "send the header `X-Outbox: 1`");
    try {
      const std::string_view name = std::string_view{request.path}.substr(5);
      if (reads) return read(name, request);
      return request.method == "POST" ? change(name, request) : failure(405, "use GET or POST");
    } catch (const Error& error) {
      return failure(error.kind() == ErrorKind::invalid_option ? 400 : 503, error.what());
    }
  }

 private:
  using Json = nlohmann::json;

  static http::Response reply(const Json& json, unsigned status = 200) {
    return {status, "application/json", text_of(json) + "\n"};
  }
  static http::Response failure(unsigned status, std::string_view why) { return reply({{"error", why}}, status); }

  static std::optional<http::Response> file_at(std::string_view path) {
    for (const auto& [name, type, content] : dashboard_files) {
      if (path == name) return http::Response{200, type, std::string{content}};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<RelayStats> stats() const { return stats_ ? std::optional{stats_()} : std::nullopt; }

  /// A load balancer's probe has no token, and so learns no more than yes or no.
  http::Response health(bool with_reasons) {
    const Sample sample = sampler_.latest(false);
    auto problems = sample.status ? sample.status->problems : std::vector{sample.error};
    if (const auto error = stats().value_or(RelayStats{}).database_error) problems.emplace_back(error->what());
    Json json{{"healthy", problems.empty()}};
    if (with_reasons) json["problems"] = problems;
    return reply(json, problems.empty() ? 200 : 503);
  }

  /// `own` takes the parameters that are not a filter's.
  static Filter filter_of(const http::Request& request,
                          const std::function<bool(std::string_view, std::int64_t)>& own = {}) {
    Filter filter;
    for (const auto& [name, value] : request.parameters) {
      const auto number = parse_number<std::int64_t>(value);
      require_option((own && number && own(name, *number)) || set_field(filter, name, value),
                     "the parameter '" + printable(name, 40) + "' is unknown here, or is not a number");
    }
    return filter;
  }

  http::Response read(std::string_view name, const http::Request& request) {
    if (name == "status") return reply(overview(request));
    if (name == "messages") {
      PageRequest page;
      const Filter filter = filter_of(request, [&](std::string_view parameter, std::int64_t number) {
        if (parameter == "from") page.from_id = number;
        if (parameter == "limit") page.limit = static_cast<std::size_t>(number);
        return parameter == "from" || parameter == "limit";
      });
      return reply(operations_.list(filter, page));
    }
    if (name != "message") return failure(404, "there is nothing to read here; changes take POST");
    const auto row = operations_.show(by_ids(request));
    return row ? reply(with_content(*row, std::size_t{256} << 10U)) : failure(404, "that row is gone");
  }

  /// Work on many rows is for `outboxctl`, which shows its extent first and has no client that times out.
  static Filter by_ids(const http::Request& request) {
    Filter filter = filter_of(request);
    require_option(!filter.ids.empty(), "name a row with the parameter id");
    return filter;
  }

  http::Response change(std::string_view name, const http::Request& request) {
    Json result = Json::object();
    if (name == "retry") {
      result = operations_.retry(by_ids(request));
    } else if (name == "skip") {
      result = operations_.skip(by_ids(request));
    } else if (name == "replay") {
      result = operations_.replay(by_ids(request));
    } else if (name == "pause" || name == "resume") {
      name == "pause" ? operations_.pause() : operations_.resume();
    } else {
      return failure(404, "there is no such change");
    }
    sampler_.expire();
    return reply(result);
  }

  Json overview(const http::Request& request) {
    using Milliseconds = std::chrono::sys_time<std::chrono::milliseconds>;
    const auto count = [](auto time) {
      return std::chrono::ceil<std::chrono::milliseconds>(time).time_since_epoch().count();
    };
    Milliseconds after{};
    filter_of(request, [&](std::string_view parameter, std::int64_t number) {
      after = Milliseconds{
          std::chrono::milliseconds{std::clamp<std::int64_t>(number, 0, count(std::chrono::system_clock::now()))}};
      return parameter == "after";
    });
    const Sample sample = sampler_.latest(true);
    Json json{{"table", table_},
              {"status", nullptr},
              {"error", sample.error},
              {"blocked", sample.blocked},
              {"relay", nullptr},
              {"age", Seconds{std::chrono::steady_clock::now() - sample.taken_at}.count()},
              {"now", count(std::chrono::system_clock::now())},
              {"history", Json::array()}};
    if (sample.status) json["status"] = *sample.status;
    if (const auto relay = stats()) {
      json["relay"] = {{"holds_lease", relay->holds_lease},
                       {"error", relay->database_error ? relay->database_error->what() : ""}};
    }
    for (const auto& [time, pending, latency] : sampler_.history(after)) {
      json["history"].push_back({{"time", count(time)},
                                 {"pending", pending ? Json(*pending) : nullptr},
                                 {"p50", latency ? Json(latency->p50.count()) : nullptr},
                                 {"p99", latency ? Json(latency->p99.count()) : nullptr}});
    }
    return json;
  }

  Guard guard_;
  std::function<RelayStats()> stats_;
  Operations operations_;
  std::string table_;
  Sampler sampler_;
};

}  // namespace outbox::detail

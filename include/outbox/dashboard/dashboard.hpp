#pragma once
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/url.hpp"
#include "outbox/dashboard/guard.hpp"
#include "outbox/dashboard/http.hpp"
#include "outbox/dashboard/site.hpp"
#include "outbox/relay/relay.hpp"

namespace outbox {

struct DashboardOptions {
  /// Port 0 takes any that is free. An address other than loopback needs a token.
  std::string listen = "127.0.0.1:8080";
  std::string token{};
  /// Names under which a reverse proxy serves it.
  std::vector<std::string> hosts{};
  HealthOptions health{};
};

/// Serves the page, `/metrics` and `/health` on threads of its own, until it is destroyed.
class [[nodiscard]] Dashboard {
 public:
  /// Throws `Error` for a bad option, or if it cannot listen. The database need not be up.
  Dashboard(const Store& store, const DashboardOptions& options, std::function<RelayStats()> stats = {})
      : parts_{std::make_unique<Parts>(store, detail::http::Address{options.listen}, options, std::move(stats))} {}

  [[nodiscard]] const std::string& url() const { return parts_->url; }

 private:
  struct Parts {
    Parts(const Store& store, const detail::http::Address& address, const DashboardOptions& options,
          std::function<RelayStats()> stats)
        : site{store,
               {address, options.token, options.hosts},
               checked(options.health),
               std::move(stats),
               stop.get_token()},
          server{address, [this](const detail::http::Request& request) { return site.answer(request); }},
          url{"http://" + detail::host_and_port(address.host(), server.port()) + "/"} {}
    Parts(const Parts&) = delete;
    Parts& operator=(const Parts&) = delete;
    /// The server waits for its requests, which may be waiting for the database.
    ~Parts() { stop.request_stop(); }

    static HealthOptions checked(HealthOptions health) {
      detail::require_duration(health.stall_after, "stall_after");
      return health;
    }

    std::stop_source stop;
    detail::Site site;
    detail::http::Server server;
    std::string url;
  };

  std::unique_ptr<Parts> parts_;
};

/// `auto page = outbox::dashboard(relay);`. The relay must outlive it, and stay where it is.
template <class P>
Dashboard dashboard(const Relay<P>& relay, const DashboardOptions& options = {}) {
  return {relay.store(), options, [&relay] { return relay.stats(); }};
}

/// For a process with no relay.
inline Dashboard dashboard(const Store& store, const DashboardOptions& options = {}) { return {store, options}; }

}  // namespace outbox

#pragma once
#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "outbox/brokers/openssl.hpp"
#include "outbox/brokers/webhook/curl.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/core/time.hpp"
#include "outbox/core/tls.hpp"

namespace outbox {

/// Where a destination's messages are posted.
struct Webhook {
  std::string url{};
  /// Each `whsec_` and base64. Every one signs, so that a receiver can move to a new one. None leaves it unsigned.
  std::vector<std::string> secrets{};
  /// Sent with every request, such as `Authorization`. A message cannot replace them.
  Headers headers{};
};

/// Gives nothing for an unknown destination, which refuses its messages. Throwing makes that destination
/// unavailable. It runs on the route's thread, and must be quick. An answer is kept for a second, and a slow one
/// for up to 30.
using WebhookResolver = std::function<std::optional<Webhook>(const std::string& destination)>;

struct WebhookOptions {
  /// For a whole request, connecting included.
  std::chrono::milliseconds timeout = std::chrono::seconds{15};
  TlsOptions tls{};
  /// Unless a message or its webhook has a `Content-Type` header.
  std::string content_type = "application/json";
  /// Requests at once to one URL. It starts with 4, and gets more as it answers.
  std::size_t max_per_url = 32;
  /// Requests at once to all of them.
  std::size_t max_connections = 256;
  /// The longest `Retry-After` that is honoured.
  std::chrono::milliseconds max_retry_after = std::chrono::hours{1};
  /// A proxy's URL. The environment's `http_proxy` and its like are ignored.
  std::string proxy{};
};

namespace detail::webhook {
inline WebhookOptions validated(WebhookOptions options) {
  require_duration(options.timeout, "timeout");
  require_duration(options.max_retry_after, "max_retry_after");
  require_option(options.max_per_url >= 1, "max_per_url must be at least 1");
  require_option(options.max_connections >= 1 && options.max_connections <= 10'000,
                 "max_connections must be from 1 to 10000");
  require_option(!options.content_type.empty() && printable(options.content_type) == options.content_type,
                 "content_type must be one line of text");
  require_option(options.tls.mode != TlsMode::disabled,
                 "TLS cannot be disabled for webhooks; each URL's scheme decides");
  if (!options.proxy.empty()) {
    // libcurl's own complaint would quote the password.
    const std::string scheme = ParsedUrl{options.proxy, "the proxy's URL"}.part(CURLUPART_SCHEME);
    require_option(scheme == "http" || scheme == "https" || scheme == "socks5" || scheme == "socks5h",
                   "the proxy's URL does not start with http://, https://, socks5:// or socks5h://");
  }
  require_key_with_certificate(options.tls);
  check_tls_files(options.tls);
  return options;
}
}  // namespace detail::webhook
}  // namespace outbox

#pragma once
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "outbox/brokers/webhook/headers.hpp"
#include "outbox/brokers/webhook/options.hpp"
#include "outbox/brokers/webhook/signature.hpp"
#include "outbox/core/outcome.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail::webhook {

/// A `Webhook`, checked and ready for use.
struct Receiver {
  /// Tells URLs apart without showing a password, or a token in the path.
  std::string name;
  std::string url;
  std::vector<std::string> keys;
  std::vector<std::string> header_lines;
  std::set<std::string> header_names;  ///< In lower case.
  std::optional<Outcome> failure;      ///< The outcome of its messages, if it could not be resolved.
};

/// Throws `Error`, which quotes neither the URL nor a secret.
inline Receiver receiver_of(const Webhook& webhook, const TlsOptions& tls) {
  Receiver receiver;
  receiver.url = trimmed(webhook.url);
  const ParsedUrl url{receiver.url, "the webhook's URL"};
  const std::string scheme = url.part(CURLUPART_SCHEME);
  require_option(scheme == "https" || scheme == "http", "the webhook's URL does not start with https:// or http://");
  require_option(scheme == "https" || tls.mode != TlsMode::verified,
                 "TLS is asked for, but the webhook's URL starts with http://");

  std::array<char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(unsigned_bytes(receiver.url), receiver.url.size(), reinterpret_cast<unsigned char*>(digest.data()));
  receiver.name = scheme + "://" + url.part(CURLUPART_HOST) + ":" + url.part(CURLUPART_PORT) + "#";
  append_hex(receiver.name, {digest.data(), 6});

  if (!url.part(CURLUPART_USER).empty()) receiver.header_names.insert("authorization");
  for (const std::string& secret : webhook.secrets) receiver.keys.push_back(signing_key(secret));
  for (const auto& [name, value] : webhook.headers) {
    if (const auto why = header_obstacle(name, value)) throw Error{ErrorKind::invalid_option, *why};
    receiver.header_lines.push_back(header_line(name, value));
    receiver.header_names.insert(lower_case(name));
  }
  return receiver;
}

/// Asks the user's resolver, which may be slow, about a destination at most once a second.
class Receivers {
 public:
  Receivers(WebhookResolver resolver, TlsOptions tls) : resolver_{std::move(resolver)}, tls_{std::move(tls)} {
    require_option(resolver_ != nullptr, "the webhook resolver is empty");
  }

  /// Valid until the next call.
  const Receiver& of(const std::string& destination) {
    const Time asked_at = std::chrono::steady_clock::now();
    if (asked_at >= sweep_at_) {
      std::erase_if(known_, [&](const auto& entry) { return entry.second.stale_at <= asked_at; });
      sweep_at_ = asked_at + std::chrono::seconds{1};
    }
    Known& known = known_[destination];
    if (known.stale_at > asked_at) return known.receiver;
    known.receiver = resolve(destination);
    // Nothing is sent while the resolver runs, so a slow answer is kept for longer.
    const Time now = std::chrono::steady_clock::now();
    known.stale_at =
        now + std::clamp<Duration>(20 * (now - asked_at), std::chrono::seconds{1}, std::chrono::seconds{30});
    return known.receiver;
  }

 private:
  struct Known {
    Receiver receiver;
    Time stale_at = at_once;
  };

  [[nodiscard]] Receiver resolve(const std::string& destination) const {
    Receiver unresolved;
    unresolved.name = "the destination '" + printable(destination) + "'";
    std::optional<Webhook> webhook;
    try {
      webhook = resolver_(destination);
      if (webhook) return receiver_of(*webhook, tls_);
      unresolved.failure = Outcome::refused("the resolver knows no webhook for " + unresolved.name);
    } catch (...) {
      const std::string why = describe(std::current_exception());
      unresolved.failure =
          webhook ? Outcome::refused("the resolver's answer for " + unresolved.name + " is of no use: " + why)
                  : Outcome::unavailable("the resolver failed for " + unresolved.name + ": " + why);
    }
    return unresolved;
  }

  WebhookResolver resolver_;
  TlsOptions tls_;
  std::unordered_map<std::string, Known> known_;
  Time sweep_at_ = at_once;
};

}  // namespace outbox::detail::webhook

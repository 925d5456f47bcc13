#pragma once
#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/brokers/pipelined.hpp"
#include "outbox/brokers/webhook/options.hpp"
#include "outbox/brokers/webhook/receiver.hpp"
#include "outbox/brokers/webhook/transfers.hpp"

namespace outbox {

/// Posts each payload with the headers of Standard Webhooks. In a relay every URL has its own outage state and
/// backoff, so that one that is down or slow delays no other.
class WebhookPublisher final : public detail::PipelinedPublisher {
 public:
  /// Posts each message where `resolver` sends its destination. Throws `Error` for a bad option.
  explicit WebhookPublisher(WebhookResolver resolver, WebhookOptions options = {})
      : options_{detail::webhook::validated(std::move(options))}, receivers_{std::move(resolver), options_.tls} {}

  /// Posts every message to one webhook. Throws `Error` if that is malformed, too.
  explicit WebhookPublisher(const Webhook& webhook, WebhookOptions options = {})
      : WebhookPublisher{WebhookResolver{[webhook](const std::string&) { return webhook; }}, std::move(options)} {
    TlsOptions tls = options_.tls;
    if (detail::asks_for_tls(tls)) tls.mode = TlsMode::verified;
    detail::webhook::receiver_of(webhook, tls);
  }

  /// The same for a URL, whose fragment, which is never sent, may hold the rest: `#secret=whsec_...&ssl-ca=...`.
  explicit WebhookPublisher(std::string_view url, WebhookOptions options = {})
      : WebhookPublisher{split_fragment(url, std::move(options))} {}

 private:
  explicit WebhookPublisher(const std::pair<Webhook, WebhookOptions>& parts)
      : WebhookPublisher{parts.first, parts.second} {}

  static std::pair<Webhook, WebhookOptions> split_fragment(std::string_view text, WebhookOptions options) {
    Webhook webhook{std::string{detail::take_until(text, "#")}};
    detail::Url fragment{"https://host?" + std::string{text}, "https://host/path#secret=whsec_..."};
    options.tls = detail::with_tls_files(fragment, options.tls);
    if (const auto list = fragment.take_parameter("secret")) {
      std::string_view secrets = *list;
      do {
        webhook.secrets.emplace_back(detail::take_until(secrets, ","));
      } while (!secrets.empty());
    }
    fragment.require(fragment.query.empty(),
                     "has something after its '#' other than secret, ssl-ca, ssl-cert and ssl-key");
    return {std::move(webhook), std::move(options)};
  }

  [[nodiscard]] detail::SendLimits limits() const override {
    return {detail::SendLimits::Style::pipelined, options_.max_connections,
            std::min(options_.max_per_url, options_.max_connections)};
  }

  std::string endpoint_of(const std::string& destination) override { return receivers_.of(destination).name; }

  void advance(std::span<Delivery* const> fresh, const detail::Wait& wait,
               std::vector<detail::Answer>& answers) override {
    if (!transfers_ && fresh.empty()) return;
    if (!transfers_) transfers_ = std::make_unique<detail::webhook::Transfers>(options_);
    for (const Delivery* message : fresh) {
      const detail::webhook::Receiver& receiver = receivers_.of(message->destination);
      if (receiver.failure) {
        answers.push_back({message, *receiver.failure});
      } else if (auto why = detail::webhook::obstacle(*message, receiver)) {
        answers.push_back({message, Outcome::refused(std::move(*why))});
      } else {
        transfers_->start(*message, receiver);
      }
    }
    if (answers.empty() && wait.at_most.count() > 0) transfers_->wait(wait);
    transfers_->advance(answers);
  }

  void disconnect() noexcept override { transfers_.reset(); }

  WebhookOptions options_;
  detail::webhook::Receivers receivers_;
  std::unique_ptr<detail::webhook::Transfers> transfers_;
};

}  // namespace outbox

#pragma once
#include <curl/curl.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "outbox/brokers/webhook/request.hpp"
#include "outbox/core/sender.hpp"

namespace outbox::detail::webhook {

/// The requests under way, and the connections that they share.
class Transfers {
 public:
  explicit Transfers(const WebhookOptions& options) : options_{options}, multi_{new_multi()} {
    check(curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(options.max_connections)));
  }
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers() {
    for (const auto& [handle, request] : requests_) curl_multi_remove_handle(multi_.get(), handle);
  }

  void start(const Delivery& message, const Receiver& receiver) {
    const auto spares = spares_.find(receiver.url);
    std::unique_ptr<Request> request;
    if (spares == spares_.end() || spares->second.empty()) {
      request = std::make_unique<Request>(receiver, options_);
    } else {
      request = std::move(spares->second.back());
      spares->second.pop_back();
      --spare_count_;
    }
    request->prepare(message, receiver, options_, signer_);
    CURL* handle = request->handle();
    requests_.emplace(handle, std::move(request));
    check(curl_multi_add_handle(multi_.get(), handle));
  }

  void wait(const Wait& wait) {
    curl_waitfd bell{wait.bell->fd(), CURL_WAIT_POLLIN, 0};
    check(curl_multi_poll(multi_.get(), &bell, 1, static_cast<int>(wait.at_most.count()), nullptr));
  }

  /// Does the I/O that needs no waiting.
  void advance(std::vector<Answer>& answers) {
    int count = 0;
    check(curl_multi_perform(multi_.get(), &count));
    while (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) {
      CURL* handle = done->easy_handle;
      const CURLcode result = done->data.result;
      check(curl_multi_remove_handle(multi_.get(), handle));
      std::unique_ptr<Request> request = std::move(requests_.extract(handle).mapped());
      answers.push_back({request->message(), request->outcome(result, options_.max_retry_after)});
      if (std::max(spare_count_, spares_.size()) >= options_.max_connections) {
        spares_.clear();
        spare_count_ = 0;
      }
      auto& spares = spares_[request->url()];
      spares.push_back(std::move(request));
      ++spare_count_;
    }
  }

 private:
  struct Free {
    void operator()(CURLM* multi) const { curl_multi_cleanup(multi); }
  };

  static CURLM* new_multi() {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    CURLM* multi = started == CURLE_OK ? curl_multi_init() : nullptr;
    if (multi == nullptr) throw Error{ErrorKind::connection_failed, "cannot set up libcurl"};
    return multi;
  }

  static void check(CURLMcode code) {
    if (code != CURLM_OK)
      throw Error{ErrorKind::connection_lost, std::string{"libcurl failed: "} + curl_multi_strerror(code)};
  }

  WebhookOptions options_;
  Signer signer_;
  std::unique_ptr<CURLM, Free> multi_;
  std::unordered_map<CURL*, std::unique_ptr<Request>> requests_;
  /// By URL, so that nothing of one customer's request can reach another.
  std::unordered_map<std::string, std::vector<std::unique_ptr<Request>>> spares_;
  std::size_t spare_count_ = 0;
};

}  // namespace outbox::detail::webhook

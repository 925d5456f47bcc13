#pragma once
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/brokers/webhook/receiver.hpp"
#include "outbox/core/delivery.hpp"
#include "outbox/core/outcome.hpp"

namespace outbox::detail::webhook {

/// Why a message cannot be posted to `receiver`, if so.
inline std::optional<std::string> obstacle(const Delivery& message, const Receiver& receiver) {
  for (const auto& [name, value] : message.headers) {
    if (auto why = header_obstacle(name, value)) return why;
    if (receiver.header_names.contains(lower_case(name)))
      return "the header '" + name + "' is set by the webhook; rename it";
  }
  return std::nullopt;
}

/// Posts to one URL, one message at a time.
class Request {
 public:
  Request(const Receiver& receiver, const WebhookOptions& options)
      : receiver_name_{receiver.name}, url_{receiver.url}, easy_{curl_easy_init()} {
    if (!easy_) throw std::bad_alloc{};
    set(CURLOPT_URL, url_.c_str());
    set(CURLOPT_USERAGENT, "outbox");
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, options.proxy.c_str());
    set(CURLOPT_NOPROXY, "");
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(options.timeout.count()));
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    // Otherwise a timeout or a stop waits for a name lookup that is stuck.
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, &discard);
    set(CURLOPT_WRITEDATA, &body_bytes_);
    set(CURLOPT_HEADERFUNCTION, &discard);
    set(CURLOPT_HEADERDATA, &header_bytes_);
    set_tls(options.tls);
  }
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  /// An attempt, signed for this moment.
  void prepare(const Delivery& message, const Receiver& receiver, const WebhookOptions& options, Signer& signer) {
    message_ = &message;
    header_bytes_ = body_bytes_ = 0;
    error_[0] = '\0';
    lines_.clear();
    add_headers(receiver, options, signer);
    set(CURLOPT_HTTPHEADER, header_list());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(message.payload.size()));
    set(CURLOPT_POSTFIELDS, message.payload.data());
  }

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] CURL* handle() const { return easy_.get(); }
  [[nodiscard]] const Delivery* message() const { return message_; }

  /// The status decides, whatever became of the response's body. That is never quoted: it may echo a secret.
  [[nodiscard]] Outcome outcome(CURLcode result, std::chrono::milliseconds max_retry_after) const {
    long status = 0;
    curl_off_t seconds = 0;
    // Until a response comes, the handle may still show the one before.
    if (header_bytes_ > 0) curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &seconds);
    if (status >= 200 && status < 300) return Outcome::delivered();
    const std::string who = "the webhook for '" + message_->destination + "' at " + receiver_name_;
    if (status < 200)
      return Outcome::unavailable(who + " failed: " + (error_[0] == '\0' ? curl_easy_strerror(result) : error_.data()));

    const std::chrono::seconds asked{std::clamp<curl_off_t>(seconds, 0, 1'000'000'000)};
    const auto wait = std::min<std::chrono::milliseconds>(asked, max_retry_after);
    const std::string why = who + " answered HTTP " + std::to_string(status);
    if (status == 410 || status == 429 || (status >= 502 && status <= 504)) return Outcome::unavailable(why, wait);
    if (status == 413)
      return Outcome::refused(why + ": " + std::to_string(message_->payload.size()) + " bytes are too large", wait);
    return Outcome::refused(why + (status < 400 ? ", and redirects are not followed" : ""), wait);
  }

 private:
  struct Free {
    void operator()(CURL* easy) const { curl_easy_cleanup(easy); }
  };

  /// A short response is read so that the connection can be used again. A long one is not worth it.
  static std::size_t discard(char* /*bytes*/, std::size_t /*one*/, std::size_t size, void* total) {
    return (*static_cast<std::size_t*>(total) += size) > std::size_t{64} << 10U ? 0 : size;
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(handle(), option, value);
    if (code != CURLE_OK)
      throw Error{ErrorKind::connection_failed, std::string{"libcurl rejects an option: "} + curl_easy_strerror(code)};
  }

  void set_tls(const TlsOptions& tls) {
    set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
    const char* system_bundle = nullptr;
    curl_easy_getinfo(handle(), CURLINFO_CAINFO, &system_bundle);
    if (!tls.ca_file.empty()) set(CURLOPT_CAINFO, tls.ca_file.c_str());
    // With the system's folder set too, its authorities would count beside a named one, and libcurl would parse
    // the whole bundle again for each connection.
    if (!tls.ca_file.empty() || system_bundle != nullptr) curl_easy_setopt(handle(), CURLOPT_CAPATH, nullptr);
    if (tls.cert_file.empty()) return;
    set(CURLOPT_SSLCERT, tls.cert_file.c_str());
    set(CURLOPT_SSLKEY, tls.key_file.c_str());
  }

  void add_headers(const Receiver& receiver, const WebhookOptions& options, Signer& signer) {
    const std::string id = webhook_id(message_->message_id);
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    const std::string timestamp = std::to_string(now.time_since_epoch().count());
    add("webhook-id: ", id);
    add("webhook-timestamp: ", timestamp);
    if (!receiver.keys.empty())
      add("webhook-signature: ", signer.sign(receiver.keys, id, timestamp, message_->payload));
    // Or a large body waits for a go-ahead that many servers never send.
    if (message_->payload.size() > 1000) add("Expect:");
    for (const std::string& line : receiver.header_lines) add(line);
    bool typed = receiver.header_names.contains("content-type");
    for (const auto& [name, value] : message_->headers) {
      add(header_line(name, value));
      typed = typed || lower_case(name) == "content-type";
    }
    if (!typed) add("Content-Type: ", options.content_type);
  }

  void add(std::string_view front, std::string_view rest = {}) { lines_.append(front).append(rest) += '\0'; }

  /// Over our own memory, where `curl_slist_append` would allocate twice for each line.
  curl_slist* header_list() {
    headers_.clear();
    for (std::size_t at = 0; at < lines_.size(); at = lines_.find('\0', at) + 1)
      headers_.push_back({&lines_[at], nullptr});
    for (std::size_t i = 1; i < headers_.size(); ++i) headers_[i - 1].next = &headers_[i];
    return headers_.data();
  }

  const Delivery* message_ = nullptr;
  std::string receiver_name_;
  std::string url_;
  std::size_t header_bytes_ = 0;
  std::size_t body_bytes_ = 0;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::string lines_;  ///< Each ends in a NUL, which no header may hold.
  std::vector<curl_slist> headers_;
  std::unique_ptr<CURL, Free> easy_;
};

}  // namespace outbox::detail::webhook

#pragma once
#include <curl/curl.h>

#include <memory>
#include <new>
#include <string>

#include "outbox/core/error.hpp"
#include "outbox/core/text.hpp"

static_assert(CURL_AT_LEAST_VERSION(7, 87, 0), "outbox::webhook needs libcurl 7.87 or later");

namespace outbox::detail::webhook {

/// A URL as libcurl will read it.
class ParsedUrl {
 public:
  /// The `Error` calls it `what`, and does not quote it.
  ParsedUrl(const std::string& text, const std::string& what) : url_{curl_url(), curl_url_cleanup} {
    if (!url_) throw std::bad_alloc{};
    const CURLUcode code = text.contains('\0')
                               ? CURLUE_MALFORMED_INPUT
                               : curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME);
    require_option(code == CURLUE_OK, what + " is malformed: " + curl_url_strerror(code));
  }

  [[nodiscard]] std::string part(CURLUPart which) const {
    char* text = nullptr;
    curl_url_get(url_.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owner{text, curl_free};
    return text == nullptr ? "" : printable(text);
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> url_;
};

}  // namespace outbox::detail::webhook

#pragma once
#include <curl/curl.h>

#include <memory>
#include <string>
#include <vector>

namespace support {

struct HttpAnswer {
  long status = 0;  ///< 0 if there was none.
  std::string body;
};

inline HttpAnswer http(const std::string& method, const std::string& url,
                       const std::vector<std::string>& headers = {"X-Outbox: 1"}, const std::string& body = "") {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl{curl_easy_init(), curl_easy_cleanup};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> list{nullptr, curl_slist_free_all};
  for (const std::string& header : headers) list.reset(curl_slist_append(list.release(), header.c_str()));
  HttpAnswer answer;
  const curl_write_callback collect = [](char* bytes, std::size_t /*one*/, std::size_t size, void* into) {
    static_cast<std::string*>(into)->append(bytes, size);
    return size;
  };
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CUSTOMREQUEST, method.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, list.get());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, collect);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &answer.body);
  if (!body.empty()) curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, body.c_str());
  curl_easy_perform(curl.get());
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  return answer;
}

}  // namespace support

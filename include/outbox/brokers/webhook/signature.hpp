#pragma once
// Standard Webhooks' symmetric signatures.
#include <openssl/evp.h>
#include <openssl/params.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "outbox/brokers/openssl.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/text.hpp"

namespace outbox::detail::webhook {

inline const unsigned char* unsigned_bytes(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline std::string signing_key(std::string_view secret) {
  secret = trimmed(secret);
  if (secret.starts_with("whsec_")) secret.remove_prefix(6);
  std::string base64{secret.substr(0, secret.find_last_not_of('=') + 1)};
  const std::size_t size = base64.size() * 3 / 4;
  const bool plausible = size > 0 && base64.size() % 4 != 1 && !base64.contains('=');
  base64.resize((base64.size() + 3) / 4 * 4, '=');
  std::string key(base64.size(), '\0');
  require_option(plausible && EVP_DecodeBlock(reinterpret_cast<unsigned char*>(key.data()), unsigned_bytes(base64),
                                              static_cast<int>(base64.size())) >= static_cast<int>(size),
                 "a webhook secret is not 'whsec_' followed by base64");
  key.resize(size);
  return key;
}

static_assert(OPENSSL_VERSION_NUMBER >= 0x30000030L, "before 3.0.3, OpenSSL signs wrongly with a key that it has kept");

/// Keeps its HMAC context and the last key, because setting those up takes longer than signing.
class Signer {
 public:
  Signer() {
    const std::unique_ptr<EVP_MAC, void (*)(EVP_MAC*)> hmac{EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free};
    if (hmac) context_.reset(EVP_MAC_CTX_new(hmac.get()));
    std::string digest = "SHA256";
    const std::array parameters{OSSL_PARAM_construct_utf8_string("digest", digest.data(), 0),
                                OSSL_PARAM_construct_end()};
    require(context_ && EVP_MAC_CTX_set_params(context_.get(), parameters.data()) == 1);
  }

  /// The value of `webhook-signature`.
  [[nodiscard]] std::string sign(std::span<const std::string> keys, const std::string& id, const std::string& timestamp,
                                 const std::string& body) {
    (((prefix_ = id) += '.') += timestamp) += '.';
    std::string all;
    all.reserve(48 * keys.size());
    for (const std::string& key : keys) {
      std::array<unsigned char, 32> digest{};
      std::array<unsigned char, 45> base64{};
      begin_with(key);
      require(EVP_MAC_update(context_.get(), unsigned_bytes(prefix_), prefix_.size()) == 1 &&
              EVP_MAC_update(context_.get(), unsigned_bytes(body), body.size()) == 1 &&
              EVP_MAC_final(context_.get(), digest.data(), nullptr, digest.size()) == 1);
      const int size = EVP_EncodeBlock(base64.data(), digest.data(), digest.size());
      (all += all.empty() ? "v1," : " v1,").append(base64.begin(), base64.begin() + size);
    }
    return all;
  }

 private:
  struct Free {
    void operator()(EVP_MAC_CTX* context) const { EVP_MAC_CTX_free(context); }
  };

  static void require(bool worked) {
    if (!worked) throw Error{ErrorKind::connection_failed, "cannot sign a webhook: " + take_openssl_error()};
  }

  void begin_with(const std::string& key) {
    if (key == key_) return require(EVP_MAC_init(context_.get(), nullptr, 0, nullptr) == 1);
    key_.reset();
    require(EVP_MAC_init(context_.get(), unsigned_bytes(key), key.size(), nullptr) == 1);
    key_ = key;
  }

  std::unique_ptr<EVP_MAC_CTX, Free> context_;
  std::optional<std::string> key_;
  std::string prefix_;
};

/// A dot would blur what is signed, and a header holds only some ASCII, so the rest is percent-encoded.
inline std::string webhook_id(std::string_view message_id) {
  const auto plain = [](char c) { return c > ' ' && c < '\x7F' && c != '.' && c != '%'; };
  const auto* odd = std::ranges::find_if_not(message_id, plain);
  std::string id{message_id.begin(), odd};
  for (const char& c : std::string_view{odd, message_id.end()}) {
    if (plain(c)) {
      id += c;
    } else {
      append_hex(id += '%', {&c, 1});
    }
  }
  return id;
}

}  // namespace outbox::detail::webhook

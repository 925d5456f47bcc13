#pragma once
#include <string>

namespace outbox {

enum class TlsMode {
  /// `verified` if any file is named. Otherwise encrypt if the server offers to, and verify nothing.
  automatic,
  disabled,
  /// Encrypt or fail, and check the certificate's chain and host name.
  verified,
};

// NOLINTBEGIN(readability-redundant-member-init): without `{}`, leaving a field out warns under -Wextra.
struct TlsOptions {
  TlsMode mode = TlsMode::automatic;
  std::string ca_file{};    ///< PEM. By default the system's authorities.
  std::string cert_file{};  ///< PEM, for a server that asks for a client certificate.
  std::string key_file{};
};
// NOLINTEND(readability-redundant-member-init)

}  // namespace outbox

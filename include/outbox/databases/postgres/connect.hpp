#pragma once
#include <netdb.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <new>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/threads.hpp"
#include "outbox/core/time.hpp"
#include "outbox/databases/postgres/client.hpp"
#include "outbox/databases/postgres/options.hpp"

namespace outbox::detail::postgres {

struct Finish {
  void operator()(PGconn* db) const { PQfinish(db); }
};
using Handle = std::unique_ptr<PGconn, Finish>;

inline std::string address_of(PGconn* db) {
  const char* port = PQport(db);
  return "PostgreSQL at " +
         printable(host_and_port(PQhost(db), parse_number<int>(port == nullptr ? "" : port).value_or(5432)));
}

/// False at the deadline.
inline bool await_socket(PGconn* db, short events, Time deadline) {
  for (pollfd entry{PQsocket(db), events, 0};;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return false;
    if (poll(&entry, 1, static_cast<int>(std::min<long>(left.count(), 60'000))) > 0) return true;
  }
}

/// A failed connection has no result to ask for the SQLSTATE, but at full verbosity its text has it.
inline Error connect_error(PGconn* db) {
  const std::string_view text = PQerrorMessage(db);
  const auto says = [&](std::string_view words) { return text.contains(words); };
  Diagnosis diagnosis = diagnoses::unreachable;
  if (says("certificate") || says("does not support SSL")) {
    diagnosis.remedy =
        "The server must offer TLS, with a certificate that names this host and is signed by sslrootcert";
  }
  if (says("session is read-only")) diagnosis = diagnoses::read_only;
  if (says(" 3D000: ")) diagnosis = diagnoses::missing_database;
  // PgBouncer has one code for everything.
  if (says(" 28P01: ") || says(" 28000: ") || says("authentication failed") || PQconnectionNeedsPassword(db) != 0) {
    diagnosis = diagnoses::wrong_password;
  }
  std::string_view cause = text;
  if (take_until(cause, " failed: ").size() == text.size()) cause = text;
  return diagnosis.error("connect to " + address_of(db), first_line(cause));
}

/// None where libpq had better look for itself: for a socket's folder, and to say why a name is unknown.
inline std::vector<std::string> numeric_addresses(const std::string& host) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (host.empty() || host.starts_with('/') || host.starts_with('@') ||
      getaddrinfo(host.c_str(), nullptr, &wanted, &found) != 0) {
    return {};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, freeaddrinfo};
  std::vector<std::string> addresses;
  for (; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0)
      addresses.emplace_back(text.data());
  }
  return addresses;
}

inline Handle open_host(const Endpoint& endpoint, const Url::Address& host, const std::string& address) {
  Keywords keywords = endpoint.keywords;
  for (const char* file : {"sslrootcert", "sslcert", "sslkey"}) {
    const std::string& path = keywords[file];
    require_option(path.empty() || access(path.c_str(), R_OK) == 0,
                   "cannot read the TLS file '" + printable(path) + "'; check its path");
  }
  // libpq takes an empty value as none, and then looks in the environment and in ~/.pgpass.
  keywords["host"] = host.host;
  if (!address.empty()) keywords["hostaddr"] = address;
  keywords["port"] = host.port ? std::to_string(*host.port) : "";
  keywords["user"] = endpoint.login.user;
  keywords["password"] = endpoint.login.password;
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);

  Handle handle{PQconnectStartParams(names.data(), values.data(), /*expand_dbname=*/0)};
  PGconn* const db = handle.get();
  if (db == nullptr) throw std::bad_alloc{};
  if (PQstatus(db) == CONNECTION_BAD) throw connect_error(db);
  PQsetErrorVerbosity(db, PQERRORS_VERBOSE);
  PQsetNoticeProcessor(db, [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  const Time deadline = std::chrono::steady_clock::now() + endpoint.connect_timeout;
  for (auto need = PGRES_POLLING_WRITING; need != PGRES_POLLING_OK; need = PQconnectPoll(db)) {
    if (need == PGRES_POLLING_FAILED) throw connect_error(db);
    if (!await_socket(db, need == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline)) {
      throw diagnoses::unreachable.error("connect to " + address_of(db),
                                         "no answer within " + in_words(endpoint.connect_timeout));
    }
  }
  PQsetErrorVerbosity(db, PQERRORS_DEFAULT);
  return handle;
}

/// libpq can try the hosts and their addresses itself, but without blocking it never gives one up.
inline Handle open(const Endpoint& endpoint, decltype(numeric_addresses)& look_up = numeric_addresses) {
  std::string failures;
  ErrorKind kind = ErrorKind::connection_failed;
  for (const Url::Address& host : endpoint.hosts) {
    std::vector<std::string> addresses;
    if (endpoint.keywords.at("hostaddr").empty()) addresses = look_up(host.host);
    if (addresses.empty()) addresses.emplace_back();
    for (const std::string& address : addresses) {
      try {
        return open_host(endpoint, host, address);
      } catch (const Error& error) {
        (failures += failures.empty() ? "" : "; ") += error.what();
        kind = error.kind();
        if (kind != ErrorKind::connection_failed && kind != ErrorKind::read_only) throw Error{kind, failures};
      }
    }
  }
  throw Error{kind, failures};
}

inline Handle connect(Endpoint endpoint, const std::stop_token& stop) {
  // On this thread, since the other may outlive what the callback refers to.
  endpoint.login = current_credentials(endpoint.login, std::exchange(endpoint.credentials, {}), stop);
  auto handle = abandon_on_stop([endpoint] { return open(endpoint); }, stop);
  if (!handle) throw Error{ErrorKind::connection_failed, "stopped while connecting to PostgreSQL"};
  return std::move(*handle);
}

}  // namespace outbox::detail::postgres

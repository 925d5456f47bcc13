#pragma once
// The business side of an e-wallet. A transfer, its ledger entries and its event commit together, or none does.
#include <cstdint>
#include <memory>
#include <nlohmann/json.hpp>
#include <outbox/postgres_writer.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace wallet {

inline constexpr const char* outbox_table = "outbox_events";
inline constexpr const char* stream = "wallet.transfers";
inline constexpr std::int64_t opening_cents = 100'000;

struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Returns the first field of each row.
inline std::vector<std::string> execute(PGconn* db, const char* sql, const std::vector<std::string>& parameters = {}) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const std::unique_ptr<PGresult, void (*)(PGresult*)> result{
      PQexecParams(db, sql, static_cast<int>(values.size()), nullptr, values.data(), nullptr, nullptr, 0), PQclear};
  if (PQresultStatus(result.get()) != PGRES_COMMAND_OK && PQresultStatus(result.get()) != PGRES_TUPLES_OK) {
    throw std::runtime_error{PQerrorMessage(db)};
  }
  std::vector<std::string> fields(static_cast<std::size_t>(PQntuples(result.get())));
  for (std::size_t row = 0; row < fields.size(); ++row)
    fields[row] = PQgetvalue(result.get(), static_cast<int>(row), 0);
  return fields;
}

inline void create_tables(PGconn* db, int wallets) {
  execute(db, "CREATE TABLE IF NOT EXISTS wallets (id bigint PRIMARY KEY, cents bigint NOT NULL)");
  execute(db, "CREATE SEQUENCE IF NOT EXISTS transfer_ids");
  execute(db, "CREATE TABLE IF NOT EXISTS ledger (transfer bigint, wallet bigint REFERENCES wallets, cents bigint)");
  // With no unique key: it is the inbox that keeps a transfer from being here twice.
  execute(db, "CREATE TABLE IF NOT EXISTS notifications (transfer bigint, wallet bigint, text text)");
  execute(db, "INSERT INTO wallets SELECT generate_series(1, $1), $2 ON CONFLICT DO NOTHING",
          {std::to_string(wallets), std::to_string(opening_cents)});
}

/// Returns the transfer's id.
inline std::int64_t transfer(PGconn* db, std::int64_t from, std::int64_t to, std::int64_t cents) {
  if (cents <= 0) throw Declined{"the amount must be positive"};
  const std::string payer = std::to_string(from);
  const std::string payee = std::to_string(to);
  const std::string amount = std::to_string(cents);

  outbox::Transaction transaction{db, {.table = outbox_table}};
  // In id order, so that opposite transfers do not deadlock. The payer's lock also orders the events of its key.
  if (execute(db, "SELECT id FROM wallets WHERE id IN ($1, $2) ORDER BY id FOR UPDATE", {payer, payee}).size() != 2) {
    throw Declined{"it takes two wallets that exist"};
  }
  if (execute(db, "UPDATE wallets SET cents = cents - $2 WHERE id = $1 AND cents >= $2 RETURNING id", {payer, amount})
          .empty()) {
    throw Declined{"the payer has too little"};
  }
  execute(db, "UPDATE wallets SET cents = cents + $2 WHERE id = $1", {payee, amount});
  const std::string id = execute(db, "SELECT nextval('transfer_ids')").at(0);
  execute(db, "INSERT INTO ledger VALUES ($1, $2, -$4::bigint), ($1, $3, $4)", {id, payer, payee, amount});

  transaction.write(
      {.aggregate_type = "Wallet",
       .aggregate_id = from,
       .event_type = "TransferCompleted",
       .payload = nlohmann::json{{"transfer", std::stoll(id)}, {"from", from}, {"to", to}, {"cents", cents}},
       .destination = stream});
  transaction.commit();
  return std::stoll(id);
}

}  // namespace wallet

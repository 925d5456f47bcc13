#pragma once
// OutboxWriter, Transaction and Inbox on a MYSQL*, without the relay or nlohmann/json.hpp.
#include "outbox/databases/mysql/driver.hpp"
#include "outbox/write/inbox.hpp"
#include "outbox/write/transaction.hpp"
#include "outbox/write/writer.hpp"

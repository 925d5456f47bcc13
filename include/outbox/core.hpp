#pragma once
// Everything that needs no client library: messages, writers and the relay.
#include <nlohmann/json.hpp>

#include "outbox/core/router.hpp"
#include "outbox/relay/inbox_cleaner.hpp"
#include "outbox/relay/relay.hpp"
#include "outbox/write/any_writer.hpp"
#include "outbox/write/inbox.hpp"
#include "outbox/write/transaction.hpp"
#include "outbox/write/writer.hpp"

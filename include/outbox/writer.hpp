#pragma once
// The writer and the inbox for any SQL client, through an `Executor` or an `Insert`. It needs no client library.
#include "outbox/databases/mysql/syntax.hpp"
#include "outbox/databases/postgres/syntax.hpp"
#include "outbox/write/executor.hpp"
#include "outbox/write/inbox.hpp"
#include "outbox/write/insert.hpp"
#include "outbox/write/writer.hpp"

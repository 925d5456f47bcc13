#pragma once
// PostgresStore, the writer and the relay. A file that only writes compiles faster with postgres_writer.hpp.
#include "outbox/core/warnings.hpp"

OUTBOX_HEADERS_BEGIN
#include "outbox/core.hpp"
#include "outbox/databases/postgres/store.hpp"
#include "outbox/postgres_writer.hpp"
OUTBOX_HEADERS_END

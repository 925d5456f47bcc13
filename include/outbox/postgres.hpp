#pragma once
// PostgresStore, the writer and the relay. A file that only writes compiles faster with postgres_writer.hpp.
#include "outbox/core.hpp"
#include "outbox/databases/postgres/store.hpp"
#include "outbox/postgres_writer.hpp"

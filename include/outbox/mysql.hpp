#pragma once
// MySqlStore, the writer and the relay. A file that only writes compiles faster with mysql_writer.hpp.
#include "outbox/core.hpp"
#include "outbox/databases/mysql/store.hpp"
#include "outbox/mysql_writer.hpp"

#pragma once
// Status, metrics and the repair commands as C++ calls, on a store of either database.
#include "outbox/core.hpp"
#include "outbox/operate/json.hpp"
#include "outbox/operate/metrics.hpp"
#include "outbox/operate/operations.hpp"

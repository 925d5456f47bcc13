#pragma once
// A web page, /metrics and /health for an outbox.
#include "outbox/core/warnings.hpp"

OUTBOX_HEADERS_BEGIN
#include "outbox/dashboard/dashboard.hpp"
#include "outbox/operations.hpp"
OUTBOX_HEADERS_END

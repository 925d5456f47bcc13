#pragma once
// A web page, /metrics and /health for an outbox.
#include "outbox/dashboard/dashboard.hpp"
#include "outbox/operations.hpp"

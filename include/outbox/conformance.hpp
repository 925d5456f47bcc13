#pragma once
// check_publisher, the suite that every publisher passes.
#include "outbox/core/warnings.hpp"

OUTBOX_HEADERS_BEGIN
#include "outbox/testing.hpp"
#include "outbox/testing/conformance.hpp"
OUTBOX_HEADERS_END

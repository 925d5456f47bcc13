#pragma once
// WebhookPublisher and the relay.
#include "outbox/core/warnings.hpp"

OUTBOX_HEADERS_BEGIN
#include "outbox/brokers/webhook/publisher.hpp"
#include "outbox/core.hpp"
OUTBOX_HEADERS_END

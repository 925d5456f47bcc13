#pragma once
// KafkaPublisher and the relay.
#include "outbox/core/warnings.hpp"

OUTBOX_HEADERS_BEGIN
#include "outbox/brokers/kafka/publisher.hpp"
#include "outbox/core.hpp"
OUTBOX_HEADERS_END

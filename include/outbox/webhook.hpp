#pragma once
// WebhookPublisher and the relay.
#include "outbox/brokers/webhook/publisher.hpp"
#include "outbox/core.hpp"

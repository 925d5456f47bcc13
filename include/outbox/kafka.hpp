#pragma once
// KafkaPublisher and the relay, and `confirm` for an outbox that Debezium delivers.
#include "outbox/brokers/kafka/confirm.hpp"
#include "outbox/brokers/kafka/publisher.hpp"
#include "outbox/core.hpp"

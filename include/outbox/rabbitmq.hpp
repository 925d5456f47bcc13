#pragma once
// RabbitMqPublisher and the relay.
#include "outbox/brokers/rabbitmq/publisher.hpp"
#include "outbox/core.hpp"

#pragma once
// RedisPublisher and the relay.
#include "outbox/brokers/redis/publisher.hpp"
#include "outbox/core.hpp"

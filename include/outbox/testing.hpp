#pragma once
// What a service's unit tests need in place of a database, a broker, a clock and the relay's threads.
#include "outbox/core.hpp"
#include "outbox/testing/fake_clock.hpp"
#include "outbox/testing/manual_relay.hpp"
#include "outbox/testing/memory_connection.hpp"
#include "outbox/testing/memory_store.hpp"
#include "outbox/testing/recording_publisher.hpp"

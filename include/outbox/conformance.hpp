#pragma once
// check_publisher, the suite that every publisher passes.
#include "outbox/testing.hpp"
#include "outbox/testing/conformance.hpp"

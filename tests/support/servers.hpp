#pragma once
// Plain clients for the two servers that `./dev` always starts, to see what is really there.
#include "support/mysql.hpp"
#include "support/redis.hpp"
#include "support/waiting.hpp"

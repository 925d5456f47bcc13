#pragma once

// When it optimises, g++ 12 may see an overlapping copy in `"text" + std::string` (its bug 105651). The public
// headers put these around our code, so that it cannot fail a user's -Werror build.
#if defined(__GNUC__) && __GNUC__ == 12 && !defined(__clang__)
#define OUTBOX_HEADERS_BEGIN _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wrestrict\"")
#define OUTBOX_HEADERS_END _Pragma("GCC diagnostic pop")
#else
#define OUTBOX_HEADERS_BEGIN
#define OUTBOX_HEADERS_END
#endif

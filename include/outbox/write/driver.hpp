#pragma once

namespace outbox::detail {

/// What the writer needs from a borrowed connection. Each database specialises it for its handle:
///
///     Driver(Handle, TableName);
///     bool in_transaction();
///     void insert(std::span<const Message>, std::span<const std::string> ids);  // in order
///     void begin();
///     void commit();
///     void rollback() noexcept;
template <class Handle>
class Driver;

}  // namespace outbox::detail

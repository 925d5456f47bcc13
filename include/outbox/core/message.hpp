#pragma once
#include <concepts>
#include <cstddef>
#include <exception>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "outbox/core/error.hpp"

namespace outbox {

inline constexpr std::size_t max_payload_bytes = std::size_t{16} << 20U;
inline constexpr std::size_t max_header_bytes = std::size_t{64} << 10U;  ///< All names and values together.
inline constexpr std::size_t max_field_characters = 255;

namespace detail {
template <class T, class... Any>
concept OneOf = (std::same_as<T, Any> || ...);

template <class T>
concept WholeNumber = std::integral<T> && !OneOf<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

/// Matches nlohmann's types by shape, which spares every file that writes bytes their header.
template <class T>
concept Json = requires(const T& value) {
  typename T::object_t;
  { value.dump() } -> std::convertible_to<std::string>;
};

template <class T>
concept Text = std::convertible_to<const T&, std::string_view> && !Json<T> && !std::is_null_pointer_v<T>;

template <class T>
concept Bytes = !Text<T> && requires(const T& bytes) {
  requires OneOf<std::remove_cvref_t<decltype(*bytes.data())>, char, unsigned char, char8_t, std::byte>;
  bytes.size();
};
}  // namespace detail

// NOLINTBEGIN(google-explicit-constructor): these two exist to convert inside a designated initializer.

/// A string that also takes an integer, as digits. A plain `std::string` would store 322 as "B".
struct AggregateId : std::string {
  AggregateId() = default;
  AggregateId(std::string text) : std::string{std::move(text)} {}
  AggregateId(const detail::Text auto& text) : std::string{std::string_view{text}} {}
  AggregateId(detail::WholeNumber auto number) : std::string{std::to_string(number)} {}
};

/// A string of bytes, taken from text, a byte container or a `nlohmann::json`.
struct Payload : std::string {
  Payload() = default;
  Payload(std::string bytes) : std::string{std::move(bytes)} {}
  Payload(const detail::Text auto& text) : std::string{std::string_view{text}} {}
  Payload(const detail::Bytes auto& bytes) : std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()) {}
  Payload(const detail::Json auto& json) {
    try {
      assign(json.dump());
    } catch (const std::exception& error) {
      throw Error{ErrorKind::invalid_message,
                  std::string{"the JSON payload cannot be serialised; its strings must be UTF-8: "} + error.what()};
    }
  }
};

// NOLINTEND(google-explicit-constructor)

/// Otherwise nlohmann would offer its own conversion to this string, beside our constructor.
template <class Json>
void from_json(const Json& json, Payload& payload) = delete;

using Headers = std::map<std::string, std::string>;

/// Messages with the same `aggregate_type` and `aggregate_id`, their key, are delivered in order.
struct Message {
  std::string aggregate_type{};
  AggregateId aggregate_id{};  ///< Empty when no order is wanted.
  std::string event_type{};
  Payload payload{};
  Headers headers{};
  std::string destination{};  ///< By default `outbox.event.<aggregate_type>`.
  std::string message_id{};   ///< By default a new UUIDv7. Keeping your own unique is your job.
};

}  // namespace outbox

#pragma once
// What the tests of the publishers share.
#include <array>
#include <fstream>
#include <outbox/conformance.hpp>

#include "support/brokers/kafka.hpp"
#include "support/brokers/rabbitmq.hpp"
#include "support/brokers/redis.hpp"
#include "support/brokers/webhook.hpp"
#include "support/fixture.hpp"

namespace support {

inline Delivery to(const std::string& destination, std::size_t bytes = 1, outbox::Headers headers = {}) {
  Delivery message;
  message.destination = destination;
  message.message_id = outbox::detail::new_uuid();
  message.payload = std::string(bytes, '1');
  message.headers = std::move(headers);
  return message;
}

/// Messages of one key, with the payloads 1, 2 and so on.
inline std::vector<Delivery> run_to(const std::string& destination, int count, std::size_t bytes = 1) {
  std::vector<Delivery> run;
  for (int number = 1; number <= count; ++number) {
    Delivery& message = run.emplace_back(to(destination));
    message.aggregate_id = "hot";
    message.payload = std::to_string(number) + std::string(bytes - 1, ' ');
  }
  return run;
}

/// One line for each outcome.
inline Texts send(outbox::BatchPublisher auto&& publisher, const std::vector<Delivery>& batch) {
  Texts lines;
  for (const Outcome& outcome : publisher.publish_batch(batch)) {
    lines.push_back(std::array{"delivered", "refused: ", "unavailable: "}.at(static_cast<std::size_t>(outcome.kind)) +
                    outcome.reason);
  }
  return lines;
}

/// Whether a line of `send` is of that kind, with those words and without the tests' passwords.
inline testing::AssertionResult is(const std::string& line, const std::string& kind, const std::string& words) {
  if (!line.starts_with(kind) || has(line, "s3cret")) return testing::AssertionFailure() << line;
  return has(line, words);
}

/// What the clients of tests/witness print. `input` goes into a file, whose name is added to the arguments.
inline std::vector<nlohmann::json> witness(Texts arguments, const std::string& input = "") {
  arguments.insert(arguments.begin(), OUTBOX_WITNESS);
  if (!input.empty()) std::ofstream{arguments.emplace_back(server_file(outbox::detail::new_uuid()))} << input;
  std::istringstream output{output_of(arguments)};
  std::vector<nlohmann::json> lines;
  for (std::string line; std::getline(output, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

inline std::string hex(std::string_view bytes) {
  std::string text;
  outbox::detail::append_hex(text, bytes);
  return text;
}

}  // namespace support

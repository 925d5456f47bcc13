#pragma once
#include <functional>
#include <outbox/brokers/pipelined.hpp>
#include <span>
#include <vector>

#include "support/checks.hpp"

namespace support {

/// A pipelined publisher made of a function, which sees all that is open and answers for any of it. Its
/// endpoints, if it has any, are the destinations unless `name` says otherwise.
class Pipelined : public outbox::detail::PipelinedPublisher {
 public:
  using Answers = std::vector<outbox::detail::Answer>;
  using Settle = std::function<Answers(std::span<const Delivery* const>)>;
  using Name = std::function<std::string(const std::string&)>;

  Pipelined(Settle settle, outbox::detail::SendLimits limits, Name name = std::identity{})
      : settle_{std::move(settle)}, limits_{limits}, name_{std::move(name)} {
    limits_.style = outbox::detail::SendLimits::Style::pipelined;
  }

 private:
  [[nodiscard]] outbox::detail::SendLimits limits() const override { return limits_; }
  std::string endpoint_of(const std::string& destination) override { return name_(destination); }
  void disconnect() noexcept override { open_.clear(); }

  void advance(std::span<Delivery* const> fresh, const outbox::detail::Wait& /*wait*/, Answers& answers) override {
    open_.insert(open_.end(), fresh.begin(), fresh.end());
    answers = settle_(open_);
    for (const auto& answer : answers) std::erase(open_, answer.message);
  }

  Settle settle_;
  outbox::detail::SendLimits limits_;
  Name name_;
  std::vector<const Delivery*> open_;
};

}  // namespace support

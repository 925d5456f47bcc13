#pragma once
#include <algorithm>
#include <outbox/databases/mysql/dialect.hpp>
#include <outbox/databases/postgres/dialect.hpp>
#include <outbox/sql/receipts.hpp>
#include <outbox/writer.hpp>
#include <set>

#include "property/property.hpp"

namespace property {

/// SQL as a server's lexer parts it: `code` has a ? for each literal and each quoted name.
struct Lexed {
  std::string code;
  std::vector<std::string> texts;

  explicit Lexed(std::string_view sql) {
    while (!sql.empty()) {
      const char quote = sql.front();
      sql.remove_prefix(1);
      if (!std::string_view{"'\"`"}.contains(quote)) {
        code += quote;
        continue;
      }
      const std::string text = take_quoted(sql, quote, quote == '\'' && code.ends_with('E'));
      texts.push_back(quote == '\'' && code.ends_with('X') ? from_hex(text) : text);
      code += '?';
    }
  }

 private:
  static std::string take_quoted(std::string_view& sql, char quote, bool backslashes) {
    for (std::string text;; sql.remove_prefix(1)) {
      require(!sql.empty(), "a quotation has no end");
      const bool special = sql.front() == quote || (backslashes && sql.front() == '\\');
      if (special) {
        const char first = sql.front();
        sql.remove_prefix(1);
        if (first == quote && !sql.starts_with(quote)) return text;
        require(sql.starts_with(first), "a backslash starts an escape");
      }
      text += sql.front();
    }
  }
};

inline constexpr std::array dialects{&outbox::detail::mysql::dialect, &outbox::detail::postgres::dialect};

inline bool quoted_text_stays_text(std::string_view input) {
  for (const outbox::detail::Dialect* sql : dialects) {
    for (const auto quote : {sql->quote_text, sql->quote_name}) {
      const Lexed lexed{quote(input)};
      require(lexed.code == Lexed{quote("x")}.code && lexed.texts.at(0) == input, "text left its quotes");
    }
  }
  return true;
}

inline bool table_names_are_plain(std::string_view input) {
  const auto plain = [](char c) { return c == '_' || (c > 0 && std::isalnum(c) != 0); };
  const bool accepted = accepts([&] {
    // The shortest limit of any server.
    require(outbox::detail::TableName{std::string{input}}.scheduled().size() <= 63, "a table's name is too long");
  });
  require(accepted == (!input.empty() && input.size() <= 48 && std::ranges::all_of(input, plain)),
          "the documented rule for table names does not hold");
  return accepted;
}

inline bool messages_travel_in_parameters(std::string_view input) {
  const std::vector parts{next_part(input), next_part(input), next_part(input), next_part(input),
                          next_part(input), next_part(input), next_part(input), std::string{input}};
  if (std::ranges::contains(parts, "")) return false;
  const auto message = [](const std::vector<std::string>& p) {
    return outbox::Message{p[1], p[2], p[3], p[7], {{p[5], p[6]}}, p[4], p[0]};
  };
  return accepts([&] {
    for (const outbox::Syntax* syntax : {&outbox::mysql_syntax, &outbox::postgres_syntax}) {
      const outbox::Insert insert{*syntax, message(parts)};
      require(insert.sql == outbox::Insert{*syntax, message({parts.size(), "x"})}.sql, "content got into the SQL");
      std::vector<std::string> sent;
      sent.reserve(parts.size());
      for (const std::string& hex : insert.parameters)
        sent.push_back(from_hex(hex.substr(hex.starts_with("\\x") ? 2 : 0)));
      require(sent == parts, "a parameter changed");
    }
  });
}

inline bool receipts_name_the_ids_written(std::string_view input) {
  using namespace outbox::detail;
  const std::vector<RowId> ids = ids_in(parse_receipt(input));
  require(ids.size() <= max_receipt_rows && std::ranges::adjacent_find(ids, std::greater_equal{}) == ids.end(),
          "a receipt is too long or out of order");
  require(ids_in(parse_receipt(receipt_text({ids.rbegin(), ids.rend()}))) == ids, "a receipt changed");
  return !ids.empty();
}

inline std::vector<Property> about_sql() {
  return {{"quoted_text_stays_text", quoted_text_stays_text, {R"(a'b''c\'d\\"e`f)"}},
          {"table_names_are_plain", table_names_are_plain, {"outbox_messages", std::string(48, 'A')}},
          {"messages_travel_in_parameters", messages_travel_in_parameters, {"id<>Order<>é'📦<>Made<>a.b<>h<>v\\<>{}"}},
          {"receipts_name_the_ids_written",
           receipts_name_the_ids_written,
           {"-5..3,7,9..1900", "-9223372036854775808,9223372036854775806..9223372036854775807"}}};
}

}  // namespace property

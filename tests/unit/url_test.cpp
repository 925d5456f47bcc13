#include <outbox/core/url.hpp>
#include <random>

#include "support/checks.hpp"

namespace support {
namespace {

using outbox::detail::Url;

TEST(Url, has_its_parts_decoded) {
  const Url url{"mysql://a%40pp:p%2Fw%25@db.example:3307/sh%20op?ssl-ca=%2Fca.pem&x=", ""};
  EXPECT_EQ(url.scheme, "mysql");
  EXPECT_EQ(url.user, "a@pp");
  EXPECT_EQ(url.password, "p/w%");
  EXPECT_EQ(url.host, "db.example");
  EXPECT_EQ(url.port, 3307);
  EXPECT_EQ(url.path, "sh op");
  EXPECT_EQ(url.query, (outbox::Headers{{"ssl-ca", "/ca.pem"}, {"x", ""}}));
}

TEST(Url, reads_the_same_as_people_type_it) {
  for (const char* text :
       {"mysql://app:p@ss:#w@db/shop?ssl-mode=x", " MySQL://app:p%40ss:%23w@db/shop/?SSL_MODE=x&\r\n",
        "mysql://app:p@ss%3a#w@db:/shop?ssl-mode=x\n"}) {
    const Url url{text, ""};
    EXPECT_EQ((Texts{url.scheme, url.user, url.password.value_or(""), url.host, url.path}),
              (Texts{"mysql", "app", "p@ss:#w", "db", "shop"}));
    EXPECT_EQ(url.port, std::nullopt);
    EXPECT_EQ(url.query, (outbox::Headers{{"ssl-mode", "x"}}));
  }
}

TEST(Url, takes_an_ipv6_host_in_brackets) {
  const Url url{"redis://[::1]:6380", ""};
  EXPECT_EQ(url.host, "::1");
  EXPECT_EQ(url.port, 6380);
}

TEST(Url, malformed_one_names_the_cause_and_no_secret) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {" \n", "is empty"},
      {"app:s3cret@db/shop", "no scheme"},
      {"\"mysql://app:s3cret@db/shop\"", "remove the quotes"},
      {"mysql://app:s3cret@/shop", "no host"},
      {"mysql://app:s3cret/shop", "port"},
      {"mysql://app:s3cret@db:0/shop", "port"},
      {"mysql://app:s3cret@db:65536/shop", "port"},
      {"mysql://app:12/s3cret@db/shop", "%2F"},
      {"mysql://app:12?s3cret@db/shop", "%3F"},
      {"mysql://app:s3cret%@db/shop", "%25"},
      {"mysql://app:s3cret%4@db/shop", "%25"},
      {"mysql://app:s3cret%zz@db/shop", "%25"},
      {"mysql://app:s3cret%00@db/shop", "NUL"},
      {"mysql://app:s3cret@[::1/shop", "']'"},
      {"mysql://app:s3cret@d b/shop", "space"},
      {"mysql://app:s3cret@db/shop#x", "%23"},
      {"mysql://app:s3cret@db/shop?a=1&A=2", "twice"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, entry.second, [&] { Url{entry.first, ""}; })) << entry.first;
  }
}

}  // namespace
}  // namespace support

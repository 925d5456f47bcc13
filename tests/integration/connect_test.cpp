#include "support/fixture.hpp"

namespace support {
namespace {

class Connect : public OnServers {
 public:
  const std::string files = environment("OUTBOX_SERVERS");
  const Address by_name{address.scheme, address.credentials, "localhost", address.port, address.path};

  static std::string cipher(const std::string& url, const outbox::TlsOptions& tls = {}) {
    const auto connection = outbox::MySqlStore{url, {.tls = tls}}.connect();
    const char* name = mysql_get_ssl_cipher(connection.get());
    return name == nullptr ? "none" : name;
  }
};

TEST(MySqlUrl, that_makes_no_sense_is_refused_before_connecting) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"postgresql://app:s3cret@db/shop", "mysql://"},
      {"mysql://db/shop", "no user"},
      {"mysql://app:s3cret@db", "one database"},
      {"mysql://app:s3cret@db/shop?password=s3cret", "parameter other than"},
      {"mysql://app:s3cret@db/shop?ssl-mode=requried", "ssl-mode"},
      {"mysql://app:s3cret@db/shop?ssl-mode=disabled&ssl-ca=ca.pem", "both disabled and asked for"},
      {"mysql://app:s3cret@db/shop?ssl-cert=me.pem", "ssl-key"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, entry.second, [&] { outbox::MySqlStore{entry.first}; }));
  }
}

TEST_F(Connect, wrong_password_database_or_port_is_named_without_the_password) {
  const Address known = account("SELECT");
  const auto verify = [](const Address& at) { return [url = at.url()] { outbox::MySqlStore{url}.verify(); }; };
  EXPECT_TRUE(fails(ErrorKind::access_denied, "user and password", verify(known.as(name + ":not-s3cret"))));
  EXPECT_TRUE(fails(ErrorKind::schema, "Create the database", verify(address.in("absent"))));
  const int closed_port = Proxy{address.port}.port();
  EXPECT_TRUE(
      fails(ErrorKind::connection_failed, "127.0.0.1:" + std::to_string(closed_port), verify(known.at(closed_port))));
}

TEST_F(Connect, first_login_works_without_tls_and_with_an_encoded_password) {
  db.run("CREATE USER " + name + " IDENTIFIED BY 'p@ss/w:rd%?#'");
  db.run("GRANT SELECT ON " + name + ".* TO " + name);
  EXPECT_NO_THROW(outbox::MySqlStore{address.as(name + ":p%40ss%2Fw%3Ard%25%3F%23").url(plaintext)}.verify());
}

TEST_F(Connect, encrypts_by_default_and_verifies_when_asked) {
  EXPECT_NE(cipher(address.url()), "none");
  EXPECT_EQ(cipher(address.url(plaintext)), "none");
  EXPECT_NE(cipher(by_name.url("?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + files + "/ca.pem")), "none");
  EXPECT_NE(cipher(by_name.url(), {.ca_file = files + "/ca.pem"}), "none");
}

TEST_F(Connect, tls_rejects_a_wrong_host_name_and_an_unknown_authority) {
  for (const std::string& url :
       {address.url("?ssl-ca=" + files + "/ca.pem"), by_name.url("?ssl-ca=" + files + "/other-ca.pem"),
        by_name.url("?ssl-mode=required")}) {
    EXPECT_TRUE(fails(ErrorKind::connection_failed, "certificate", [&] { cipher(url); })) << url;
  }
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "absent.pem", [&] { cipher(by_name.url("?ssl-ca=absent.pem")); }));
}

TEST_F(Connect, tls_that_was_asked_for_never_falls_back) {
  Proxy proxy{address.port};
  std::atomic<bool> logged_in = false;
  const AtExit rule = proxy.follow([&](Proxy::Flow flow, std::string& bytes) {
    // Clears CLIENT_SSL in the greeting, as a server without TLS would.
    if (flow == Proxy::Flow::to_client && bytes.size() > 40 && bytes[3] == 0)
      bytes.at(bytes.find('\0', 5) + 15) &= ~0x08;
    if (has(bytes, name)) logged_in = true;
    return Proxy::Verdict::pass;
  });
  EXPECT_TRUE(fails(ErrorKind::connection_failed, "TLS",
                    [&] { cipher(by_name.at(proxy.port()).url(), {.ca_file = files + "/ca.pem"}); }));
  EXPECT_FALSE(logged_in);
  EXPECT_EQ(cipher(by_name.at(proxy.port()).url()), "none");
}

TEST_F(Connect, presents_a_client_certificate) {
  const Address known = account("SELECT");
  db.run("ALTER USER " + name + " REQUIRE X509");
  const std::string url = by_name.as(known.credentials).url("?ssl-ca=" + files + "/ca.pem");
  EXPECT_TRUE(fails(ErrorKind::access_denied, "denied", [&] { cipher(url); }));
  EXPECT_NE(cipher(url + "&ssl-cert=" + files + "/server.pem&ssl-key=" + files + "/server.key"), "none");
}

}  // namespace
}  // namespace support

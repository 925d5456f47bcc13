#include "support/operating.hpp"

namespace support {
namespace {

class Doctor : public Operating {
 public:
  static std::string findings_on(const outbox::Store& subject) {
    std::string text;
    for (const outbox::Finding& finding : outbox::Operations{subject}.doctor()) {
      text.append(finding.severity == outbox::Finding::Severity::problem ? "problem " : "note ")
          .append(finding.code)
          .append(": ")
          .append(finding.text) += "\n";
    }
    return text;
  }
};
using ExclusiveDoctor = Doctor;

TEST_F(Doctor, finds_no_problem_in_a_sound_set_up_and_names_a_missing_table) {
  EXPECT_FALSE(has(findings_on(store), "problem"));
  EXPECT_TRUE(has(findings_on(database->store("absent")), "problem schema: the table 'absent' does not exist"));
}

TEST_F(Doctor, names_each_missing_grant_and_changes_no_row) {
  const Address address = Address::of(database->url());
  const std::string& name = address.path;
  database->run("CREATE USER " + name + (on_mysql ? " IDENTIFIED BY" : " PASSWORD") + " 's3cret'");
  const auto grant = [&](const std::string& right) { database->run("GRANT " + right + " TO " + name); };
  for (const std::string suffix : {"", "_state", "_scheduled", "_receipts"})
    grant("SELECT ON outbox_messages" + suffix);
  const std::string url = address.as(name + ":s3cret").url();
  const outbox::Store limited = on_mysql ? outbox::Store{outbox::MySqlStore{url}} : outbox::PostgresStore{url};
  db->write(numbered(1, 1));
  for (const std::string right :
       {"UPDATE ON outbox_messages_state", "UPDATE ON outbox_messages", "DELETE ON outbox_messages",
        "INSERT ON outbox_messages", "UPDATE ON outbox_messages_scheduled", "DELETE ON outbox_messages_scheduled",
        "INSERT ON outbox_messages_receipts", "UPDATE ON outbox_messages_receipts",
        "DELETE ON outbox_messages_receipts"}) {
    EXPECT_TRUE(has(findings_on(limited),
                    "problem grant: A relay needs a grant that this account lacks: GRANT " + right + "."));
    grant(right);
    EXPECT_FALSE(has(findings_on(limited), right + "."));
  }
  EXPECT_FALSE(has(findings_on(limited), "problem"));
  EXPECT_EQ(count("TRUE"), 1);
}

TEST_F(ExclusiveDoctor, names_each_setting_while_it_is_bad) {
  struct Case {
    std::string finding;
    std::string bad;
    std::string good;
  };
  const std::vector<Case> mysql{{"problem innodb_flush_log_at_trx_commit", "2", "1"},
                                {"note sync_binlog", "0", "1"},
                                {"problem binlog_format", "STATEMENT", "ROW"},
                                {"note binlog_row_image", "FULL", "MINIMAL"},
                                {"note max_allowed_packet", "4194304", "67108864"}};
  const std::vector<Case> postgres{
      {"problem fsync", "off", "on"}, {"problem synchronous_commit", "off", "on"}, {"problem autovacuum", "off", "on"}};
  for (const Case& setting : on_mysql ? mysql : postgres) {
    const std::string variable = setting.finding.substr(setting.finding.find(' ') + 1);
    const std::string before = database->run((on_mysql ? "SELECT @@GLOBAL." : "SHOW ") + variable).at(0);
    const auto set = [&](const std::string& value) {
      database->run(
          std::string{on_mysql ? "SET GLOBAL " : "ALTER SYSTEM SET "}.append(variable).append(" = ").append(value));
      if (!on_mysql) database->run("SELECT pg_reload_conf()");
    };
    const AtExit restore{[&] { set(before); }};
    set(setting.bad);
    EXPECT_TRUE(eventually([&] { return has(findings_on(store), setting.finding); })) << setting.finding;
    set(setting.good);
    EXPECT_TRUE(eventually([&] { return !has(findings_on(store), setting.finding); })) << setting.finding;
  }
  // It cannot be set while a server runs, and MariaDB's default is the bad one.
  EXPECT_EQ(static_cast<bool>(has(findings_on(store), "note innodb_autoinc_lock_mode")),
            environment("OUTBOX_TEST_SERVER") == "mariadb");
}

}  // namespace
}  // namespace support

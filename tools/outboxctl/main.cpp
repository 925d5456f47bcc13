#include <CLI/CLI.hpp>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <regex>
#include <string>

#include "common.hpp"
#include "inspect.hpp"
#include "mend.hpp"
#include "serve.hpp"

namespace {

using namespace outboxctl;

/// A misplaced URL, which an error about an argument quotes, has a password in it.
std::string without_urls(const std::string& text) {
  return outbox::detail::printable(std::regex_replace(text, std::regex{R"(\S*(://|@).*)"}, "<a URL>"));
}

int run(int argc, char** argv) {
  CLI::App app{"Runs and looks after a transactional outbox.", "outboxctl"};
  app.set_version_flag("--version", OUTBOX_VERSION);
  app.require_subcommand(1);
  app.footer("Exit codes: 0 success, 1 failure, 2 a bad argument, 3 unhealthy or a named message not found.");
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "outboxctl: " + without_urls(error.what()) + "\nRun with --help for the commands and their options.\n";
  });
  Commands commands{app};
  // NOLINTBEGIN(misc-const-correctness): parsing writes to them.
  Serve serve{commands};
  Inspect inspect{commands};
  Mend mend{commands};
  // NOLINTEND(misc-const-correctness)
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? success : bad_usage;
  } catch (const outbox::Error& error) {
    say(without_urls(error.what()));
    return bad_usage;
  }
  const ExitCode code = commands.run_chosen();
  if (std::cout.flush()) return code;
  say("cannot write to standard output");
  return failure;
}

int run_and_report(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const outbox::Error& error) {
    say(error.what());
    return error.kind() == outbox::ErrorKind::invalid_option ? bad_usage : failure;
  } catch (const std::exception& error) {
    say(error.what());
    return failure;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int code = run_and_report(argc, argv);
  std::cout.flush();
  // A signal may have left a connect behind, under which OpenSSL's exit handler must not run.
  std::quick_exit(code);
}

#pragma once
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace support {

inline std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

/// A child process with both of its outputs captured. One that is still running at the end is killed.
class Process {
 public:
  explicit Process(std::vector<std::string> arguments) : output_{memfd_create("output", MFD_CLOEXEC)} {
    std::vector<char*> pointers(arguments.size() + 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_, STDERR_FILENO);
    const int error = posix_spawnp(&pid_, pointers[0], &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::runtime_error{"cannot run " + arguments[0]};
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (pid_ != 0) end(SIGKILL);
    close(output_);
  }

  /// The exit code, or minus the signal that ended it.
  int wait() {
    int status = 0;
    waitpid(pid_, &status, 0);
    pid_ = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

  void signal(int number) const { kill(pid_, number); }

  int end(int number) {
    signal(number);
    return wait();
  }

  [[nodiscard]] std::string output() const { return read_file("/proc/self/fd/" + std::to_string(output_)); }

  /// The most resident memory that it has had, in millions of bytes.
  [[nodiscard]] double peak_megabytes() const {
    const std::string status = read_file("/proc/" + std::to_string(pid_) + "/status");
    return std::stod(status.substr(status.find("VmHWM:") + 6)) * 1024 / 1e6;
  }

  /// User and system time so far.
  [[nodiscard]] double cpu_seconds() const {
    clockid_t clock{};
    timespec used{};
    if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &used) != 0)
      throw std::runtime_error{"the process has ended: " + output()};
    return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  }

 private:
  int output_;
  pid_t pid_ = 0;
};

/// Runs a command that must succeed.
inline std::string output_of(const std::vector<std::string>& command) {
  Process process{command};
  if (process.wait() != 0)
    throw std::runtime_error{command.at(0) + " " + command.at(1) + " failed: " + process.output()};
  return process.output();
}

}  // namespace support

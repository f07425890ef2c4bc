#include "tests/support/store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>
#include <utility>

#include "core/base/text.h"

namespace ckptscope::test {
namespace {

void forget_aws_settings() {
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (const std::string_view text(*entry); text.starts_with("AWS_")) {
            names.emplace_back(text.substr(0, text.find('=')));
        }
    }
    for (const std::string& name : names) {
        ::unsetenv(name.c_str());
    }
    ::setenv("AWS_CONFIG_FILE", "/dev/null", 1);
    ::setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", 1);
}

/// The child ends with this process, however that ends.
pid_t spawn(std::vector<std::string> command, const std::string& output) {
    std::vector<char*> words;
    std::ranges::transform(command, std::back_inserter(words), [](std::string& word) { return word.data(); });
    words.push_back(nullptr);
    const pid_t child = ::fork();
    if (child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        const int log = ::open(output.c_str(), O_WRONLY | O_APPEND);
        ::dup2(log, STDOUT_FILENO);
        ::dup2(log, STDERR_FILENO);
        ::execvp(words.front(), words.data());
        ::_exit(127);
    }
    return child;
}

}  // namespace

Store::Store(Kind kind) {
    forget_aws_settings();
    std::filesystem::create_directory(buckets_ / "b");
    control_.write("log", "");
    misbehave("none");
    if (kind == Kind::TlsMock) {
        ::waitpid(
            spawn({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
                   "subjectAltName=IP:127.0.0.1", "-keyout", control_ / "key", "-out", certificate()},
                  control_.write("openssl", "")),
            nullptr, 0);
    }
    if (kind == Kind::Mock || kind == Kind::TlsMock) {
        start({"python3", "-B", source_path("tests/support/s3_mock.py"), buckets_.root(), control_.root()},
              kind == Kind::Mock ? "http" : "https");
    } else {
        std::vector<std::string> command = {rclone(),           "serve",       "s3",       buckets_.root(),
                                            "--addr",           "127.0.0.1:0", "--config", "/dev/null",
                                            "--dir-cache-time", "0s"};
        if (kind == Kind::Rclone) {
            command.insert(command.end(), {"--auth-key", std::string("tester,") + kSecret});
        }
        start(command, "http");
    }
    if (kind != Kind::AnonymousRclone) {
        ::setenv("AWS_ACCESS_KEY_ID", "tester", 1);
        ::setenv("AWS_SECRET_ACCESS_KEY", kSecret, 1);
    }
}

Store::~Store() {
    stop();
}

std::string Store::rclone() {
    const char* const program = std::getenv("CKPTSCOPE_RCLONE");
    return program != nullptr ? program : "";
}

void Store::start(const std::vector<std::string>& command, std::string_view scheme) {
    const std::string output = control_.write("output", "");
    process_ = spawn(command, output);
    for (int look = 0; look < 3000; ++look) {
        const std::string said = read_file(output);
        const std::size_t host = said.find("127.0.0.1:");
        if (const std::size_t end = said.find('/', host); end != std::string::npos) {
            ::setenv("AWS_ENDPOINT_URL",
                     fmt::format("{}://{}", scheme, said.substr(host, end - host)).c_str(), 1);
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    stop();
    throw std::runtime_error(command.front() + " did not start: " + read_file(output));
}

void Store::stop() {
    if (const std::optional<pid_t> process = std::exchange(process_, std::nullopt)) {
        ::kill(*process, SIGKILL);
        ::waitpid(*process, nullptr, 0);
    }
}

std::string Store::upload(const std::string& folder, const std::string& key) const {
    std::filesystem::create_directories(local(key));
    std::filesystem::copy(folder, local(key), std::filesystem::copy_options::recursive);
    return "s3://b/" + key;
}

void Store::misbehave(std::string_view fault, std::size_t count, std::size_t after) const {
    std::filesystem::rename(
        control_.write("next", fmt::format("{} {} {}", fault, requests().size() + after, count)),
        control_ / "fault");
}

std::vector<std::string> Store::requests() const {
    const std::string log = read_file(control_ / "log");
    std::vector<std::string> lines;
    for (const std::string_view line : split(log, '\n')) {
        if (!line.empty()) {
            lines.emplace_back(line);
        }
    }
    return lines;
}

}  // namespace ckptscope::test

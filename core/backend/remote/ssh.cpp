#include "core/backend/remote/ssh.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include "core/backend/protocol/version.h"
#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/io/child_process.h"
#include "core/io/local_storage.h"

namespace ckptscope {
namespace {

constexpr std::string_view kReady = "ckptscope is ready";
/// The host's processor follows, and then what its program says of its version.
constexpr std::string_view kMissing = "ckptscope is missing on ";

/// What the host runs. It is the same for all hosts and paths, and has none of the characters that csh or
/// fish treat specially in single quotes. It reads a line with the program that the user has named. If no
/// program has the right version, it waits for the length and the bytes of an archive to install.
std::string host_command() {
    return fmt::format(
        R"sh(sh -c 'IFS= read -r p; case $p in "~/"*) p=$HOME/${{p#??}};; esac; d=$HOME/.local/share/ckptscope/{0}; )sh"
        R"sh(try() {{ [ "$("$1" serve --protocol 2>/dev/null </dev/null)" = {0} ] && echo && echo {1} && exec "$1" serve; }}; )sh"
        R"sh(if [ -n "$p" ]; then try "$p"; else try "$d/ckptscope-cli"; try ckptscope-cli; try "$HOME/.local/bin/ckptscope-cli"; fi; )sh"
        R"sh(echo; echo "{2}$(uname -m) $("${{p:-ckptscope-cli}}" --version 2>/dev/null </dev/null | head -n 1)"; )sh"
        R"sh(read -r n || exit; mkdir -p "$d.$$" && head -c "$n" | tar -xzf - -C "$d.$$" --strip-components 1 && )sh"
        R"sh("$d.$$/ckptscope-cli" --version >/dev/null </dev/null && rm -rf "$d" && mv "$d.$$" "$d" && try "$d/ckptscope-cli"; rm -rf "$d.$$"')sh",
        protocol::version(), kReady, kMissing);
}

std::string setting(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::vector<std::string> ssh_command(const HostName& host) {
    // Ctrl-C must not end ssh, or a commit could not be asked to stop.
    const std::string chosen = setting("CKPTSCOPE_SSH");
    std::vector<std::string> words = {
        "/bin/sh", "-c", fmt::format(R"(trap "" INT; {} "$@")", chosen.empty() ? "exec ssh" : chosen), "ssh"};
    // As scp does, it turns off what the user has set up for sessions in a terminal.
    words.insert(words.end(),
                 {"-x", "-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oForwardAgent=no"});
    if (!host.port.empty()) {
        words.insert(words.end(), {"-p", host.port});
    }
    words.insert(words.end(), {"--", host.destination, host_command()});
    return words;
}

std::vector<std::string> ssh_environment(const std::string& askpass) {
    if (askpass.empty()) {
        return {};
    }
    if (!setting("SSH_ASKPASS").empty()) {
        return {"SSH_ASKPASS_REQUIRE=force"};
    }
    return {"SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS=" + askpass, "CKPTSCOPE_ASKPASS=1"};
}

std::string as_phrase(std::string line) {
    line.erase(line.find_last_not_of('.') + 1);
    return line;
}

class SshLink final : public Link {
public:
    SshLink(const HostName& host, const std::string& askpass)
        : root_(host.root()), ssh_(ssh_command(host), ssh_environment(askpass)) {}

    int socket() const override { return ssh_.socket(); }

    std::string last_words() override {
        ssh_.wait(std::chrono::milliseconds(500));
        const std::string errors = ssh_.errors();
        return as_phrase(last_line_of(errors == errors_of_login_ ? "" : errors));
    }

    bool has_ended() { return ssh_.wait({}).has_value(); }

    void send(std::string_view bytes, JobContext& job) {
        job.expect(bytes.size());
        while (!bytes.empty()) {
            await(POLLOUT, job);
            const ssize_t count = ::send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
            if (count < 0 && errno != EAGAIN && errno != EINTR) {
                return;  // The next read says why.
            }
            bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
            job.advance(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        }
    }

    /// Nullopt if the server has started, and else what follows `kMissing`. It skips what a login script
    /// prints.
    std::optional<std::string> await_answer(std::string_view failure, JobContext& job) {
        std::string line;
        for (std::uint64_t seen = 0; seen < limits::kMiB; ++seen) {
            await(POLLIN, job);
            // One byte at a time, since the frames that follow are for another reader.
            char character = 0;
            if (::read(socket(), &character, 1) != 1) {
                break;
            }
            if (character != '\n') {
                line += character;
            } else if (line == kReady || line.starts_with(kMissing)) {
                job.set_status({});
                has_logged_in_ = true;
                errors_of_login_ = ssh_.errors();
                return line == kReady ? std::nullopt : std::optional(line.substr(kMissing.size()));
            } else {
                line.clear();
            }
        }
        const std::string words = has_logged_in_ ? first_complaint() : last_words();
        throw Aborted(
            Error::Kind::Disconnected,
            {.file = root_, .cause = fmt::format("{}{}{}", failure, words.empty() ? "" : ": ", words)});
    }

private:
    /// Of the commands that install, the first to complain has the cause.
    std::string first_complaint() {
        ssh_.wait(std::chrono::milliseconds(500));
        std::string errors = ssh_.errors();
        errors.erase(0, errors.starts_with(errors_of_login_) ? errors_of_login_.size() : 0);
        return as_phrase(std::string(trimmed(split(trimmed(errors), '\n').front())));
    }

    void await(short events, JobContext& job) {
        constexpr int kTick = 50;
        constexpr int kTicksInASecond = 20;
        std::string earlier;
        for (int ticks = 1;; ++ticks) {
            job.throw_if_cancelled();
            if (pollfd watched{.fd = socket(), .events = events}; ::poll(&watched, 1, kTick) > 0) {
                return;
            }
            // While ssh waits, its last line may say what for, such as a second factor on another device.
            if (const std::string errors = ticks % kTicksInASecond == 0 ? ssh_.errors() : "";
                !errors.empty() && std::exchange(earlier, errors) == errors) {
                job.set_status(last_line_of(errors));
            }
        }
    }

    std::string root_;
    ChildProcess ssh_;
    bool has_logged_in_ = false;
    std::string errors_of_login_;
};

class SshDialler {
public:
    explicit SshDialler(std::string askpass) : askpass_(std::move(askpass)) {}

    std::unique_ptr<Link> dial(const HostName& host, Installing installing, JobContext& job) {
        Waiting login = take_waiting(host);
        if (!login.link || login.link->has_ended() || installing == Installing::No) {
            login.link = std::make_unique<SshLink>(host, askpass_);
            const std::string program = setting("CKPTSCOPE_REMOTE_PROGRAM");
            login.link->send(program.substr(0, program.find('\n')) + "\n", job.quiet());
            const std::optional<std::string> missing = login.link->await_answer("ssh could not log in", job);
            if (!missing) {
                return std::move(login.link);
            }
            login.missing = *missing;
        }
        const FilePtr archive = archive_for(host, login.missing);
        if (installing == Installing::No) {
            const Aborted offer =
                not_installed(host, login.missing, "",
                              Hint(Remedy::Install,
                                   fmt::format("copies this version ({}) into ~/.local/share/ckptscope there",
                                               byte_text(archive->size())),
                                   host.port.empty() ? host.destination : host.root()));
            // Installing then needs no second password.
            const std::scoped_lock lock(mutex_);
            waiting_[host] = std::move(login);
            offer.raise();
        }
        login.link->send(fmt::format("{}\n", archive->size()), job.quiet());
        login.link->send(read_bytes(Extent::whole(archive), limits::kMetadataBytes), job);
        login.link->await_answer("ckptscope-cli could not be installed", job);
        return std::move(login.link);
    }

private:
    /// A login that has found no program.
    struct Waiting {
        std::unique_ptr<SshLink> link;
        std::string missing;
    };

    Waiting take_waiting(const HostName& host) {
        const std::scoped_lock lock(mutex_);
        return std::exchange(waiting_[host], {});
    }

    static Aborted not_installed(const HostName& host, const std::string& missing, const std::string& program,
                                 Hint hint) {
        const std::string_view found =
            trimmed(std::string_view(missing).substr(std::min(missing.find(' '), missing.size())));
        const std::string_view name = program.empty() ? "ckptscope-cli" : std::string_view(program);
        return {Error::Kind::NotInstalled,
                {.file = host.root(),
                 .cause = found.empty()
                              ? fmt::format("{} is missing on this host, or does not run", name)
                              : fmt::format("this host's {} is {}, and this build, {}, cannot talk to it",
                                            name, found.substr(0, 80), protocol::version()),
                 .hint = std::move(hint)}};
    }

    /// The self-contained program. Throws if copying it would not help.
    static FilePtr archive_for(const HostName& host, const std::string& missing) {
        if (const std::string program = setting("CKPTSCOPE_REMOTE_PROGRAM"); !program.empty()) {
            throw not_installed(host, missing, program,
                                "CKPTSCOPE_REMOTE_PROGRAM names it. Correct that, or unset it.");
        }
        utsname own{};
        ::uname(&own);
        if (const std::string processor = missing.substr(0, missing.find(' ')); processor != own.machine) {
            throw not_installed(
                host, missing, "",
                fmt::format("Build this version there: its processor is {}, and this machine's is {}.",
                            processor.substr(0, 40), own.machine));
        }
        FilePtr archive = LocalStorage().file(
            join_path(parent_path(program_folder()), "lib/ckptscope/ckptscope-cli-standalone.tar.gz"));
        if (archive->fault() != nullptr) {
            throw not_installed(host, missing, "",
                                "Install this version there, on the PATH or in ~/.local/bin.");
        }
        return archive;
    }

    std::string askpass_;
    std::mutex mutex_;
    std::map<HostName, Waiting> waiting_;
};

}  // namespace

HostAccess through_ssh(std::string askpass) {
    return {.dial = std::bind_front(&SshDialler::dial, std::make_shared<SshDialler>(std::move(askpass)))};
}

}  // namespace ckptscope

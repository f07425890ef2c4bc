#include "core/edit/commit/lease.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "core/base/path.h"
#include "core/io/process.h"

namespace ckptscope {
namespace {

constexpr std::chrono::seconds kBeat{10};
/// Long enough for the clocks of two machines to differ, and for NFS to show a new time.
constexpr std::chrono::minutes kLeaseTime{2};

std::string lease_file(const Ledger& ledger, std::uint64_t change) {
    return join_path(ledger.area(Ledger::Area::Staging, change), "claim");
}

std::string this_program() {
    return fmt::format("{} {}", this_machine(), this_process());
}

void keep_fresh(const std::stop_token& stop, const StorageWriter* writer, const std::string& path) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (std::condition_variable_any timer;
         !timer.wait_for(lock, stop, kBeat, [&stop] { return stop.stop_requested(); });) {
        try {
            Node node = writer->node(path).value_or(Node());
            node.modified = std::chrono::system_clock::now();
            writer->set_attributes(path, node);
        } catch (const Error&) {
            continue;  // If the disk is failing, the change itself will report it.
        }
    }
}

}  // namespace

Lease::Lease(const Ledger& ledger, std::uint64_t change) {
    const Folder& folder = ledger.folder();
    const std::string like = ledger.keeps_records() ? folder.path() : "";
    folder.make_folders(ledger.area(Ledger::Area::Staging, change), like);
    folder.write_text(lease_file(ledger, change), this_program(), like);
    heartbeat_ = std::jthread(keep_fresh, &folder.writer(), folder / lease_file(ledger, change));
}

bool Lease::is_held_by_another(const Ledger& ledger) {
    return std::ranges::any_of(ledger.numbers_in(Ledger::Area::Staging), [&ledger](std::uint64_t change) {
        const std::string name = lease_file(ledger, change);
        const std::optional<Node> node = ledger.folder().node(name);
        if (!node || node->modified + kLeaseTime < std::chrono::system_clock::now()) {
            return false;
        }
        const std::string text = ledger.folder().read_text(name).value_or("");
        const std::vector<std::string_view> words = split(text, ' ');
        const std::optional<std::int64_t> process =
            words.size() == 2 ? parse_number<std::int64_t>(words[1]) : std::nullopt;
        return process && text != this_program() && is_running(words[0], *process).value_or(true);
    });
}

}  // namespace ckptscope

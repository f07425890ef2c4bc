#include "tests/support/disk_use.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <utility>

namespace ckptscope::test {
namespace {

std::map<std::string, std::uint64_t> io_counters() {
    std::ifstream file("/proc/self/io");
    std::map<std::string, std::uint64_t> counters;
    for (std::string name; file >> name;) {
        file >> counters[name];
    }
    return counters;
}

void count_opens(int events, DiskUse& use) {
    constexpr int kFirstWatch = 1;
    std::array<char, 65'536> buffer{};
    for (ssize_t size = 0; (size = ::read(events, buffer.data(), buffer.size())) > 0;) {
        inotify_event event{};
        for (std::size_t at = 0; std::cmp_less(at, size); at += sizeof(event) + event.len) {
            std::memcpy(&event, &buffer.at(at), sizeof(event));
            if ((event.mask & IN_Q_OVERFLOW) != 0) {
                throw std::runtime_error("too many opens to count");
            }
            // A folder is reported to its parent too, and there it has a name.
            if ((event.mask & IN_OPEN) != 0 && (event.mask & IN_ISDIR) == 0) {
                ++use.opens;
            } else if ((event.mask & IN_OPEN) != 0 && event.len == 0) {
                ++use.listings;
                use.listings_of_the_top += event.wd == kFirstWatch ? 1 : 0;
            }
        }
    }
}

}  // namespace

DiskUse disk_use_of(const std::string& folder, const std::function<void()>& action) {
    std::vector<std::string> folders = {folder};
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        if (entry.is_directory()) {
            folders.push_back(entry.path());
        }
    }
    const int events = ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    for (const std::string& each : folders) {
        // The kernel merges equal events that follow each other, so closing is watched too.
        if (::inotify_add_watch(events, each.c_str(), IN_OPEN | IN_CLOSE) < 0) {
            throw std::runtime_error("cannot watch " + each);
        }
    }
    const auto before = io_counters();
    action();
    const auto after = io_counters();
    const auto growth = [&](const char* name) { return after.at(name) - before.at(name); };
    DiskUse use{.read = growth("rchar:"), .written = growth("wchar:")};
    count_opens(events, use);
    ::close(events);
    return use;
}

}  // namespace ckptscope::test

#include "tests/support/trainer.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

namespace ckptscope::test {

namespace fs = std::filesystem;

FakeTrainer::FakeTrainer(const Scratch& run, Habits habits)
    : folder_(run / "_ckptscope/live"), habits_(std::move(habits)) {
    run.write("_ckptscope/live/fake.alive",
              fmt::format(
                  R"({{"version": {}, "actions": ["save"{}], "lease": 2, "host": "node-7", "process": 42}})",
                  habits_.version, habits_.can_restore ? R"(, "restore")" : ""));
    beat();
    thread_ = std::jthread([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            beat();
            take_requests(stop);
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
    });
}

void FakeTrainer::beat() const {
    fs::last_write_time(folder_ + "/fake.alive", fs::file_time_type::clock::now() + habits_.skew);
}

void FakeTrainer::take_requests(const std::stop_token& stop) const {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
        if (!habits_.serve || entry.path().extension() != ".request") {
            continue;
        }
        const fs::path taken = fs::path(entry.path()).replace_extension("fake.taken");
        std::error_code withdrawn;
        fs::rename(entry.path(), taken, withdrawn);
        const std::string error = withdrawn ? "" : habits_.serve(read_file(taken));
        if (!withdrawn && !stop.stop_requested()) {
            std::ofstream(taken) << fmt::format(R"({{"version": 1, "error": "{}"}})", error);
            fs::rename(taken, fs::path(entry.path()).replace_extension(error.empty() ? "done" : "failed"));
        }
    }
}

std::vector<std::string> live_files(const Scratch& run) {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(run / "_ckptscope/live")) {
        names.push_back(entry.path().filename());
    }
    return names;
}

}  // namespace ckptscope::test

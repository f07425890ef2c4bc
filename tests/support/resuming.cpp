#include "tests/support/resuming.h"

#include <fmt/format.h>

#include <filesystem>

#include "core/base/text.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;

/// No run of these tests counts higher.
constexpr int kHighestStep = 20;

/// `pattern` with the highest step for which `is_there` holds, or nothing.
std::optional<std::string> highest(std::string_view pattern,
                                   const std::function<bool(const std::string&)>& is_there) {
    for (int step = kHighestStep; step >= 0; --step) {
        if (std::string name = fmt::format(fmt::runtime(pattern), step); is_there(name)) {
            return name;
        }
    }
    return std::nullopt;
}

Tree highest_folder(const Scratch& run, std::string_view pattern, std::string_view marker) {
    const std::optional<std::string> name =
        highest(pattern, [&](const std::string& each) { return fs::exists(fs::path(run / each) / marker); });
    Tree files;
    for (const auto& [file, bytes] : name ? tree_of(run / *name) : Tree()) {
        files[*name + "/" + file] = bytes;
    }
    // An empty folder is found too.
    return name && files.empty() ? Tree{{*name, ""}} : files;
}

}  // namespace

Tree tensorflow_resumes(const Scratch& run) {
    if (!fs::exists(run / "checkpoint")) {
        return {};
    }
    const fs::path prefix = run / split(read_file(run / "checkpoint"), '"').at(1);
    Tree files = {{"prefix", prefix.filename()}};
    for (const fs::directory_entry& entry : fs::directory_iterator(prefix.parent_path())) {
        if (entry.path().stem() == prefix.filename()) {
            files[entry.path().filename()] = read_file(entry.path());
        }
    }
    return files;
}

Tree paddle_resumes(const Scratch& run) {
    return highest_folder(run, "pass-{:05}", "done");
}

Tree mindspore_ranks_resume(const Scratch& run) {
    const auto file_of = [](int rank, const std::string& step) {
        return fmt::format("rank_{0}/net_rank_{0}-1_{1}.ckpt", rank, step);
    };
    const std::optional<std::string> step = highest("{}", [&](const std::string& each) {
        return fs::exists(run / file_of(0, each)) && fs::exists(run / file_of(1, each));
    });
    Tree files;
    for (const int rank : step ? std::vector{0, 1} : std::vector<int>()) {
        files[file_of(rank, *step)] = read_file(run / file_of(rank, *step));
    }
    return files;
}

Tree trainer_resumes(const Scratch& run) {
    std::map<std::uint64_t, std::string> by_step;
    for (const fs::directory_entry& entry : fs::directory_iterator(run.root())) {
        if (const std::string name = entry.path().filename(); name.starts_with("checkpoint-")) {
            by_step[std::stoull(name.substr(name.find('-') + 1))] = name;
        }
    }
    if (by_step.empty()) {
        return {};
    }
    Tree files = tree_of(run / by_step.rbegin()->second);
    files["step"] = std::to_string(by_step.rbegin()->first);
    return files;
}

Tree dcp_resumes(const Scratch& run) {
    return highest_folder(run, "step-{}", ".metadata");
}

Tree megatron_resumes(const Scratch& run) {
    const std::string save = run / ("step-" + read_file(run / "latest_checkpointed_iteration.txt"));
    return fs::exists(save) ? tree_of(save) : Tree();
}

Tree lightning_resumes(const Scratch& run) {
    return fs::exists(run / "last.ckpt") ? Tree{{"last.ckpt", read_file(run / "last.ckpt")}} : Tree();
}

Tree epochs_resume(const Scratch& run) {
    const std::optional<std::string> name =
        highest("epoch_{}.pt", [&run](const std::string& each) { return fs::exists(run / each); });
    return name ? Tree{{*name, read_file(run / *name)}} : Tree();
}

}  // namespace ckptscope::test

#include "tests/support/runs.h"

#include <fmt/format.h>

#include <filesystem>

#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {

namespace fs = std::filesystem;

void write_save(const Scratch& run, std::uint64_t step, float value) {
    constexpr int kInt64 = 9;
    Bundle bundle(2);
    bundle.add("b", {1}, packed<float>({value}), 0);
    bundle.add("global_step", {}, packed<std::uint64_t>({step}), 0).set_dtype(kInt64);
    bundle.add("w", {2}, packed<float>({value, 1}), 1);
    bundle.add("w/Adam", {2}, packed<float>({value, 2}), 1);
    bundle.write(run, fmt::format("model-{}", step));
}

void write_state(const Scratch& run, const std::vector<std::string>& saves, const std::string& folder) {
    std::string text = fmt::format("model_checkpoint_path: \"{}{}\"\n", folder, saves.back());
    for (const std::string& save : saves) {
        text += fmt::format("all_model_checkpoint_paths: \"{}{}\"\n", folder, save);
    }
    run.write("checkpoint", text);
}

void write_tensorflow_run(const Scratch& run) {
    for (const std::uint64_t step : {10U, 20U, 30U}) {
        write_save(run, step, static_cast<float>(step));
    }
    write_state(run, {"model-10", "model-20", "model-30"});
    age(run.root());
}

void write_paddle_run(const Scratch& run) {
    for (const int pass : {0, 1, 2}) {
        const std::string name = fmt::format("pass-{:05}/", pass);
        run.write(name + "w", parameter_file<float>({static_cast<float>(pass), 1}));
        run.write(name + "b", parameter_file<float>({static_cast<float>(pass)}));
        run.write(name + "done", "ok\n");
    }
    age(run.root());
}

void age(const std::string& path, std::chrono::minutes age) {
    const fs::file_time_type time = fs::file_time_type::clock::now() - age;
    if (fs::is_directory(path)) {
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
            std::error_code of_a_dangling_link;
            fs::last_write_time(entry, time, of_a_dangling_link);
        }
    }
    fs::last_write_time(path, time);
}

Tree tree_of(const std::string& folder) {
    Tree tree;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        const std::string name = entry.path().lexically_relative(folder);
        if (name.find("_ckptscope") == std::string::npos && !entry.is_directory()) {
            tree[name] =
                entry.is_symlink() ? "link to " + fs::read_symlink(entry).string() : read_file(entry.path());
        }
    }
    return tree;
}

std::set<std::string> contents_below(const std::string& folder) {
    std::set<std::string> contents;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file()) {
            contents.insert(read_file(entry.path()));
        }
    }
    return contents;
}

std::map<std::string, std::string> digest(const Checkpoint& checkpoint) {
    std::map<std::string, std::string> all;
    for (const Variable& each : checkpoint.variables) {
        all[each.name] = fmt::format("{} {} in {}: {}", name_of(each.dtype), shape_text(each.shape),
                                     each.slice_count(), each.dtype == DType::Opaque ? "" : raw_bytes(each));
    }
    return all;
}

std::string cli_program() {
    return fs::canonical("/proc/self/exe").replace_filename("ckptscope-cli");
}

}  // namespace ckptscope::test

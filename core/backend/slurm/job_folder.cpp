#include "core/backend/slurm/job_folder.h"

#include <fmt/format.h>

#include <filesystem>

#include "core/analysis/scan/result_cache.h"
#include "core/backend/serving.h"
#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/export/output_file.h"
#include "core/io/local_file.h"
#include "core/io/local_storage.h"

namespace ckptscope::slurm {
namespace {

/// These caches are removed with the job, so they evict nothing.
constexpr std::uint64_t kRoomForAll = std::uint64_t{1} << 40U;

void write_small_file(const std::string& path, std::string_view bytes) {
    write_export(path, {}, [bytes](const Sink& sink) { sink(bytes); });
}

}  // namespace

JobFolder JobFolder::create(const Cache& cache) {
    if (!cache.is_on()) {
        throw bad_request("Slurm's tasks return their results through the cache, which is switched off",
                          "Set HOME, and leave CKPTSCOPE_CACHE_MIB unset or above 0.");
    }
    if (std::error_code ignored; std::filesystem::create_directories(cache.folder(), ignored)) {
        std::filesystem::permissions(cache.folder(), std::filesystem::perms::owner_all, ignored);
    }
    std::string path = join_path(cache.folder(), "slurm-XXXXXX");
    if (::mkdtemp(path.data()) == nullptr) {
        throw system_error(cache.folder(), errno);
    }
    return JobFolder(std::move(path));
}

std::string JobFolder::of_task(std::size_t task, std::string_view ending) const {
    return join_path(path_, fmt::format("{}.{}", task, ending));
}

std::string JobFolder::log_pattern() const {
    return fmt::format("{}/%a.log", fmt::join(split(path_, '%'), "%%"));
}

std::string JobFolder::script() const {
    return join_path(path_, "task.sh");
}

void JobFolder::write_work(const Work& work) const {
    write_small_file(join_path(path_, "work"), work.encoded());
    write_small_file(
        script(),
        "#!/bin/sh\nexec \"$1\" serve --slurm-task \"$SLURM_ARRAY_TASK_ID\" --slurm-folder \"$2\"\n");
}

void JobFolder::run_task(std::size_t task, JobContext& job) const {
    const Work work = Work::decoded(
        read_bytes(Extent::whole(LocalStorage().file(join_path(path_, "work"))), limits::kReplyBytes));
    if (task >= work.tasks) {
        throw bad_request_for(path_, fmt::format("this job has only {}", count_of(work.tasks, "task")));
    }
    const Cache results(of_task(task, "results"), kRoomForAll,
                        std::make_shared<Cache>(parent_path(path_), kRoomForAll));
    work.do_share(task, Workspace(std::make_shared<Cache>()), results,
                  Cache(of_task(task, "passed"), kRoomForAll), job);
    write_small_file(of_task(task, "done"), "done\n");
}

std::vector<std::size_t> JobFolder::finished_tasks() const {
    std::vector<std::size_t> tasks;
    LocalStorage().visit(path_, [&tasks](std::string_view name, Entry::Kind /*kind*/, bool /*is_link*/) {
        if (const auto task = name.ends_with(".done")
                                  ? parse_number<std::size_t>(name.substr(0, name.find('.')))
                                  : std::nullopt) {
            tasks.push_back(*task);
        }
        return true;
    });
    return tasks;
}

std::optional<std::string> JobFolder::log_of(std::size_t task) const {
    constexpr std::uint64_t kTail = 4096;
    const FilePtr file = LocalStorage().file(of_task(task, "log"));
    const std::uint64_t length = std::min(kTail, file->size());
    return file->fault() == nullptr ? std::optional(read_bytes({file, file->size() - length, length}, kTail))
                                    : std::nullopt;
}

std::shared_ptr<const Cache> JobFolder::passed() const {
    return std::make_shared<Cache>(join_path(path_, "passed"), kRoomForAll);
}

void JobFolder::gather(std::size_t tasks, const Cache& cache) const {
    const std::shared_ptr<const Cache> all_passed = passed();
    for (std::size_t task = 0; task < tasks; ++task) {
        absorb_results(of_task(task, "results"), cache);
        absorb_results(of_task(task, "passed"), *all_passed);
    }
}

void JobFolder::remove() const {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

}  // namespace ckptscope::slurm

namespace ckptscope {

void run_slurm_task(const std::string& folder, std::size_t task, JobContext& job) {
    slurm::JobFolder(folder).run_task(task, job);
}

}  // namespace ckptscope

#include "ui/start/samples.h"

#include <QCoreApplication>
#include <QFile>

#include <chrono>
#include <fstream>

#include "core/base/error.h"
#include "core/base/text.h"

namespace ckptscope::ui {
namespace {

namespace fs = std::filesystem;

/// Git keeps no file times, and they are part of a run's history. Each line is "milliseconds path".
void restore_times(const fs::path& list, const fs::path& folder) {
    std::ifstream lines(list);
    std::int64_t milliseconds = 0;
    for (std::string name; lines >> milliseconds && std::getline(lines >> std::ws, name);) {
        fs::last_write_time(folder / name,
                            std::chrono::file_clock::from_sys(Time(std::chrono::milliseconds(milliseconds))));
    }
}

}  // namespace

std::vector<Sample> samples() {
    return {{.name = "click-model",
             .description = "A TensorFlow recommender on four shards, whose loss turns NaN",
             // NaN has reached only a few rows here. In the last save it is everywhere.
             .first_file = "model.ckpt-9000.index"},
            {.name = "language-model",
             .description = "A PyTorch Llama in which three layers diverge, with no NaN",
             .view = "history"},
            {.name = "feed-model",
             .description = "DeepRec's keyed tables, with filters, eviction and increments",
             .view = "embeddings"},
            {.name = "review-model",
             .description = "Paddle passes of a text classifier, the last one interrupted"}};
}

fs::path samples_folder() {
    return fs::path(QFile::encodeName(QCoreApplication::applicationDirPath()).toStdString()).parent_path() /
           "share/ckptscope/samples";
}

std::string copy_sample(const fs::path& from, const Sample& sample, const fs::path& scratch,
                        JobContext& job) {
    const std::string& name = sample.name;
    const fs::path copy = scratch / name;
    try {
        if (!fs::exists(copy)) {
            job.throw_if_cancelled();
            fs::copy(from / name, copy, fs::copy_options::recursive);
            restore_times(from / (name + ".times"), copy);
        }
    } catch (const fs::filesystem_error& error) {
        std::error_code ignored;
        fs::remove_all(copy, ignored);
        throw Error(Error::Kind::InputOutput,
                    {.file = from / name,
                     .cause = "the sample cannot be copied: " + lower_case(error.code().message())});
    }
    // The user may have deleted that save from the copy.
    std::error_code ignored;
    return fs::is_regular_file(copy / sample.first_file, ignored) ? copy / sample.first_file : copy;
}

}  // namespace ckptscope::ui

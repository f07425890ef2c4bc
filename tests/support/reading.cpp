#include "tests/support/reading.h"

#include "core/analysis/integrity/verify.h"
#include "core/export/value_export.h"
#include "core/model/source/variable_reader.h"
#include "core/workspace/workspace.h"

namespace ckptscope::test {

Checkpoint open(const std::string& path) {
    JobContext job;
    return Workspace().open(path, job);
}

Run list_run(const std::string& path) {
    JobContext job;
    Run run = Workspace().list_run(path, job);
    Workspace().inspect_saves(run, job);
    return run;
}

const Variable& variable(const Checkpoint& checkpoint, std::string_view name) {
    return checkpoint.variables.at(checkpoint.index_of(name).value());
}

std::vector<std::string> names(const Checkpoint& checkpoint) {
    std::vector<std::string> all;
    std::ranges::transform(checkpoint.variables, std::back_inserter(all), &Variable::name);
    return all;
}

std::vector<std::string> states(const Run& run) {
    std::vector<std::string> all;
    std::ranges::transform(run.saves, std::back_inserter(all), [](const Save& save) {
        return save.name + " " + std::string(save.damage ? "damaged" : name_of(save.state));
    });
    return all;
}

std::string messages(const Findings& findings) {
    std::string lines;
    for (const Finding& finding : findings) {
        lines += (finding.is_error() ? "error: " : "warning: ") + finding.message() + "\n";
    }
    return lines;
}

Findings verified(const Checkpoint& checkpoint) {
    JobContext job;
    return verify(checkpoint, job).findings;
}

std::string raw_bytes(const Variable& variable, std::string_view slice) {
    JobContext job;
    ReadContext context(job);
    std::string bytes;
    context.check_whole_pieces();
    const auto read = [&](const auto& consume) {
        stream_slice(variable, Slice::parse(slice, variable.shape), context, consume);
    };
    write_raw({.read = read}, [&](std::string_view part) { bytes += part; });
    return bytes;
}

std::vector<double> numbers(const Variable& variable, std::string_view slice) {
    JobContext job;
    ReadContext context(job);
    std::vector<double> all;
    stream_slice(variable, Slice::parse(slice, variable.shape), context, [&all](const Values& values) {
        for (std::size_t index = 0; index < values.size(); ++index) {
            all.push_back(values.number(index));
        }
    });
    return all;
}

std::string error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Failure& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace ckptscope::test

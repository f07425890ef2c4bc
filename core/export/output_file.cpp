#include "core/export/output_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>

#include "core/base/host_path.h"
#include "core/base/path.h"
#include "core/io/local_storage.h"
#include "core/io/read_limit.h"

namespace ckptscope {
namespace {

Error write_failure(const std::string& path) {
    return {Error::Kind::InputOutput, {.file = path, .cause = "cannot be written: " + system_cause(errno)}};
}

/// Takes over a stream that has just been opened, or null if that has failed.
void write_to(std::FILE* opened, const std::string& shown_as,
              const std::function<void(const Sink&)>& produce) {
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(opened, std::fclose);
    if (!stream) {
        throw write_failure(shown_as);
    }
    produce(stream_sink(stream.get(), shown_as));
    if (std::fclose(stream.release()) != 0) {
        throw write_failure(shown_as);
    }
}

}  // namespace

void write_export(const std::string& path, std::string_view extension,
                  const std::function<void(const Sink&)>& produce, const std::vector<std::string>& sources) {
    if (HostPath::parse(path)) {
        throw bad_request_for(path, "this names another machine, and exports are written on this one",
                              "Give a local path. If its name has a colon, start it with ./");
    }
    require_local(path);
    const LocalStorage disk;
    const std::optional<Entry> existing = disk.status(path);
    if (existing && (!existing->is_file() || path == "/dev/stdout")) {
        write_to(std::fopen(path.c_str(), "ae"), path,
                 produce);  // A pipe or a device cannot be renamed over.
        return;
    }
    const std::string target = disk.canonical(path);
    if (std::ranges::count(sources, target, std::bind_front(&LocalStorage::canonical, &disk)) > 0) {
        throw bad_request_for(path, "the values are read from this file, so it is left alone",
                              "Choose another name.");
    }
    if (existing && existing->size > 0 && !lower_case(target).ends_with(extension)) {
        throw bad_request_for(
            path, fmt::format("this file exists and is not a {} file, so it is left alone", extension),
            "Choose another name.");
    }
    const std::string staged =
        join_path(parent_path(target), fmt::format(".ckptscope-{:08x}.part", std::random_device()()));
    try {
        const int file = create_file(
            staged, {.like = existing ? target : "", .limit = ReadLimit(sources, parent_path(target))});
        write_to(file < 0 ? nullptr : ::fdopen(file, "w"), path, produce);
        if (std::rename(staged.c_str(), target.c_str()) != 0) {
            throw write_failure(path);
        }
    } catch (...) {
        ::unlink(staged.c_str());
        throw;
    }
}

Sink stream_sink(std::FILE* stream, std::string name) {
    return [stream, name = std::move(name)](std::string_view bytes) {
        if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream) != bytes.size()) {
            throw write_failure(name);
        }
    };
}

}  // namespace ckptscope

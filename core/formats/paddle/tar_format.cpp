#include <fmt/format.h>

#include <set>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/message.h"
#include "core/formats/endings.h"
#include "core/formats/paddle/archive.h"
#include "core/formats/paddle/config.pb.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/parameter_file.h"
#include "core/formats/structure.h"
#include "core/formats/view_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::paddle {
namespace {

class TarReader {
public:
    TarReader(const Archive& archive, Checkpoint& checkpoint) : archive_(&archive), checkpoint_(&checkpoint) {
        for (const TarMember& member : archive.members) {
            members_.emplace(member.name, &member);
        }
        for (const TarEntry& entry : archive.entries) {
            headers_.insert_or_assign(entry.name, entry.header);
        }
        for (const Finding& finding : archive.findings) {
            reported_.insert(finding.variable);
        }
    }

    TarOrigin read(const JobContext& job) && {
        origin_.stored = archive_->stored;
        for (const TarMember& member : archive_->members) {
            job.throw_if_cancelled();
            const std::string owner = without_ending(member.name, kConfigSuffix);
            if (!member.name.ends_with(kConfigSuffix)) {
                add(member);
            } else if (!members_.contains(owner)) {
                report(owner, "the archive has its config, but not its values");
            }
        }
        std::ranges::copy_if(archive_->entries, std::back_inserter(origin_.others),
                             [this](const TarEntry& entry) {
                                 return entry.stored.is_present() && !is_of_a_parameter(entry.name);
                             });
        return std::move(origin_);
    }

private:
    /// macOS keeps the attributes of NAME in a member `._NAME`.
    bool is_of_a_parameter(std::string name) const {
        if (const std::size_t start = name.rfind('/') + 1; name.substr(start).starts_with("._")) {
            name.erase(start, 2);
        }
        return members_.contains(name) && !other_files_.contains(name);
    }

    void report(const std::string& name, std::string cause) {
        if (reported_.insert(name).second) {
            add_variable_error(checkpoint_->findings, checkpoint_->path, name, std::move(cause));
        }
    }

    void add(const TarMember& member) {
        const auto config_member = members_.find(member.name + std::string(kConfigSuffix));
        const std::optional<ParameterFile> parameter = ParameterFile::read(member.data);
        if (config_member == members_.end()) {
            if (parameter) {
                report(member.name, fmt::format("the archive has no {}{}, so Paddle would not load it",
                                                member.name, kConfigSuffix));
            } else {
                other_files_.insert(member.name);
            }
        } else if (!parameter || parameter->values().end() != member.data.end()) {
            report(member.name, "its header is missing, or does not agree with its length");
        } else {
            add_parameter(member.name, *parameter, config_member->second->data);
        }
    }

    void add_parameter(std::string name, const ParameterFile& parameter, const Extent& config_bytes) {
        std::string bytes =
            config_bytes.length <= limits::kTextBytes ? read_bytes(config_bytes, limits::kTextBytes) : "";
        wire::ParameterConfig config;
        if (!parse_binary(bytes, config) || !config.has_name() || config.size() != parameter.count) {
            report(name, "its config is corrupt, or is for another number of values");
            config.Clear();
            bytes.clear();
        }
        const Extent header = headers_.at(name);
        // A repacked archive may have a folder before the name.
        if (name.ends_with("/" + config.name()) && !members_.contains(config.name()) &&
            !origin_.configs.contains(config.name())) {
            name = config.name();
        }
        const Shape dims(config.dims().begin(), config.dims().end());
        const bool is_shaped = !dims.empty() && is_possible(dims) && element_count(dims) == parameter.count;
        Variable& variable = checkpoint_->variables.emplace_back(
            variable_over(std::make_shared<PlainSource>(parameter.values()), parameter.dtype,
                          is_shaped ? dims : Shape{parameter.count}));
        variable.name = name;
        variable.shape_is_known = is_shaped;
        origin_.headers.emplace(name, header);
        origin_.configs.emplace(std::move(name), std::move(bytes));
    }

    const Archive* archive_;
    Checkpoint* checkpoint_;
    std::map<std::string, const TarMember*> members_;
    std::map<std::string, Extent> headers_;
    std::set<std::string> other_files_;
    std::set<std::string> reported_;
    TarOrigin origin_;
};

bool is_a_packed_pass(const Archive& archive) {
    const auto is_config = [](const TarMember& member) { return member.name.ends_with(kConfigSuffix); };
    return archive.findings.empty() && archive.members.size() > 1 &&
           std::ranges::none_of(archive.members, is_config);
}

}  // namespace

std::optional<std::string> TarFormat::locate(const Storage& storage, const std::string& path) const {
    const bool is_one =
        storage.is_file(path) && Archive::sniff(storage.file(path)) == Archive::Contents::Parameters;
    return is_one ? std::optional(path) : std::nullopt;
}

Checkpoint TarFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    const Archive archive = Archive::read(storage.file(path), job);
    if (is_a_packed_pass(archive)) {
        throw unsupported(path, "this is an archive of a pass folder, and not a v2 tar", "Unpack it first.");
    }
    Checkpoint checkpoint{
        .format = info(), .path = path, .name = std::string(base_name(path)), .findings = archive.findings};
    checkpoint.shards = {archive.tar};
    checkpoint.origin = std::make_shared<const TarOrigin>(TarReader(archive, checkpoint).read(job));
    if (archive.tar != archive.stored) {
        checkpoint.facts.push_back(
            {.name = "Compression",
             .value = fmt::format("gzip, {} on disk", byte_text(archive.stored->size()))});
    }
    settle_structure(checkpoint);
    if (checkpoint.variables.empty() && !checkpoint.findings.empty()) {
        throw Error(Error::Kind::Damaged, checkpoint.findings.front());
    }
    return checkpoint;
}

}  // namespace ckptscope::paddle

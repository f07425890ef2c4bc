#include "core/formats/paddle/archive.h"

#include <fmt/format.h>

#include <map>

#include "core/base/path.h"
#include "core/codec/gzip.h"
#include "core/formats/endings.h"
#include "core/formats/paddle/fluid_program.h"
#include "core/formats/paddle/fluid_tensor.h"
#include "core/formats/paddle/parameter_file.h"

namespace ckptscope::paddle {
namespace {

Archive::Contents contents_of(const TarMember& member) {
    if (base_name(member.name) == kProgramFileName || StoredTensor::read(member.data)) {
        return Archive::Contents::FluidModel;
    }
    const std::optional<ParameterFile> parameter = ParameterFile::read(member.data);
    return parameter && parameter->values().end() == member.data.end() ? Archive::Contents::Parameters
                                                                       : Archive::Contents::Other;
}

Finding cut_in(const TarMember& member) {
    return Finding::error({.file = member.data.file->path(),
                           .variable = without_ending(member.name, kConfigSuffix),
                           .offset = member.data.file->size(),
                           .cause = fmt::format("the archive is cut short in {}, which lacks {}", member.name,
                                                count_of(member.data.length - member.data.present(), "byte")),
                           .hint = "Whatever came after it is lost too."});
}

}  // namespace

Archive::Contents Archive::sniff(const FilePtr& file) {
    constexpr std::size_t kMostTried = 64;
    if (file->fault() != nullptr) {
        return Contents::Other;
    }
    const FilePtr tar =
        starts_as_gzip(read_head(file, 2)) ? memory_file(file->path(), gunzipped_head(file)) : file;
    if (!starts_as_tar(read_head(tar, kTarBlockBytes))) {
        return Contents::Other;
    }
    JobContext unreported;  // `Format::locate` has no job, and this reads only a few headers.
    for (const TarMember& member : list_tar(tar, unreported, kMostTried).members) {
        if (const Contents contents = contents_of(member); contents != Contents::Other) {
            return contents;
        }
    }
    return Contents::Other;
}

Archive Archive::read(const FilePtr& file, JobContext& job) {
    const Gunzipped unpacked =
        starts_as_gzip(read_head(file, 2)) ? gunzip(file, job) : Gunzipped{.file = file};
    Archive archive{.stored = file, .tar = unpacked.file};
    TarListing listing = list_tar(archive.tar, job);
    archive.entries = std::move(listing.entries);
    std::map<std::string, std::size_t> places;
    for (TarMember& member : listing.members) {
        if (!member.data.is_present()) {
            archive.findings.push_back(cut_in(member));
        } else if (base_name(member.name).starts_with("._")) {
            continue;
        } else if (const auto [place, is_new] = places.emplace(member.name, archive.members.size()); is_new) {
            archive.members.push_back(std::move(member));
        } else {
            archive.members[place->second] = std::move(member);
        }
    }
    if (!listing.links.empty()) {
        add_warning(archive.findings, file->path(), "its links are not followed: " + listed(listing.links));
    }
    for (const std::optional<Problem>& damage : {unpacked.damage, listing.damage}) {
        if (damage) {
            archive.findings.push_back(Finding::error(*damage));
        }
    }
    return archive;
}

}  // namespace ckptscope::paddle

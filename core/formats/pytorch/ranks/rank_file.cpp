#include "core/formats/pytorch/ranks/rank_file.h"

#include <fmt/format.h>

#include <ranges>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::pytorch {

namespace {

Extent all_of_rank_file(const FilePtr& file) {
    if (const Problem* fault = file->fault()) {
        throw Error(fault->is_unreadable ? Error::Kind::Forbidden : Error::Kind::NotFound, *fault);
    }
    return Extent::whole(file);
}

}  // namespace

RankFile::RankFile(const FilePtr& file, JobContext& job) : RankFile(all_of_rank_file(file), job) {}

RankFile::RankFile(const Extent& zip, JobContext& job)
    : job_(&job), path_(zip.file->path()), file_(TorchFile::read(zip, job)), tensors_(file_) {
    const auto is_whole = [](const Blob& storage) {
        return storage.bytes.file->fault() != nullptr || storage.bytes.is_present();
    };
    if (file_.is_truncated || !std::ranges::all_of(file_.storages | std::views::values, is_whole)) {
        throw damaged(path_, "the file is cut short at " + byte_text(zip.length),
                      "A save or a copy was interrupted, or the disk was full.");
    }
    if (const auto error = std::ranges::find_if(file_.findings, &Finding::is_error);
        error != file_.findings.end()) {
        throw Error(Error::Kind::Damaged, *error);
    }
    for (Blob& storage : file_.storages | std::views::values) {
        if (const Problem* fault = storage.bytes.file->fault()) {
            throw Error(Error::Kind::Damaged, *fault);
        }
        if (storage.checksum) {
            storage.checksum->verdict = std::make_shared<std::atomic<bool>>();
        }
    }
    pickle::modernise_ordered_dicts(file_.pickle);
}

std::vector<Checksum> RankFile::checksums() const {
    std::vector<Checksum> all;
    const auto add = [&all](const Blob& blob) {
        if (blob.checksum) {
            all.push_back(*blob.checksum);
        }
    };
    std::ranges::for_each(file_.storages | std::views::values, add);
    std::ranges::for_each(file_.others, add, &ZipMember::data);
    return all;
}

Id RankFile::at(Id start, std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys) {
        start = pickle().find(dict_of(pickle(), start), key);
    }
    return start;
}

std::vector<RankFile::Entry> RankFile::entries(Id dict) const {
    const std::span<const Id> pairs = pickle().items(dict_of(pickle(), dict), Container::Kind::Dict);
    std::vector<Entry> all;
    all.reserve(pairs.size() / 2);
    for (std::size_t index = 0; index + 1 < pairs.size(); index += 2) {
        const std::optional<std::string> key = pickle().text(pairs[index]);
        all.emplace_back(key ? *key : pickle().plain_text(pairs[index]).value_or(""), pairs[index + 1]);
    }
    return all;
}

std::span<const Id> RankFile::items(Id id) const {
    return pickle().items(
        id, pickle().is(id, Container::Kind::List) ? Container::Kind::List : Container::Kind::Tuple);
}

bool RankFile::is_true(Id id) const {
    const auto* flag = pickle().as<bool>(id);
    return flag != nullptr && *flag;
}

std::optional<Variable> RankFile::tensor(Id id) {
    const std::optional<TensorCall> call = TensorCall::at(pickle(), id, {});
    return call ? std::optional(tensors_.read(*call)) : std::nullopt;
}

std::string RankFile::step_phrase(Id id) {
    std::optional<std::string> step = count(id) ? pickle().plain_text(id) : std::nullopt;
    if (const std::optional<Variable> stored = tensor(id);
        stored && stored->count() == 1 && is_numeric(stored->dtype)) {
        ReadContext context(*job_, Checksums::Ignore);
        step = fmt::format("{:.0f}", read_box(*stored, Box::whole(stored->shape), context).number(0));
    }
    return step ? "is from step " + *step : "";
}

std::vector<Variable> RankFile::tensors_in(Id dict) {
    std::vector<Variable> tensors;
    std::unordered_set<Id> seen;
    add_tensors(dict, "", seen, tensors);
    return tensors;
}

void RankFile::add_tensors(Id dict, const std::string& scope, std::unordered_set<Id>& seen,
                           std::vector<Variable>& tensors) {
    if (!seen.insert(dict).second || std::cmp_greater(std::ranges::count(scope, '.'), limits::kObjectDepth) ||
        scope.size() > limits::kNameBytes) {
        return;
    }
    for (const auto& [key, id] : entries(dict)) {
        if (key.ends_with("_extra_state")) {
            continue;
        }
        if (std::optional<Variable> found = tensor(id)) {
            tensors.emplace_back(*std::move(found)).name = scope + key;
        } else if (pickle().is(id, Container::Kind::Dict) ||
                   pickle().callee(id) == "collections.OrderedDict") {
            add_tensors(id, scope + key + ".", seen, tensors);
        }
    }
}

std::optional<std::string> flaw_in_rank_files(const Storage& storage, const std::string& folder,
                                              const std::vector<std::string>& names) {
    for (const std::string& name : names) {
        const FilePtr file = storage.file(join_path(folder, name));
        if (const Problem* fault = file->fault()) {
            return fault->is_unreadable ? throw Error(Error::Kind::Forbidden, *fault) : name + " is missing";
        }
        const auto descriptor = file->keep_open();
        if (is_cut_short(file) || !is_torch_file(file)) {
            return name + " is cut short";
        }
    }
    return std::nullopt;
}

}  // namespace ckptscope::pytorch

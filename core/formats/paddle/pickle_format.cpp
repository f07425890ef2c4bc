#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/formats/endings.h"
#include "core/formats/paddle/fluid_program.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/paddle/pickle_contents.h"
#include "core/formats/structure.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope::paddle {
namespace {

bool is_named_by_paddle(std::string_view name) {
    return name.find(".pd") != std::string_view::npos || name.ends_with(".states");
}

bool is_a_pickle(const FilePtr& file) {
    return file->fault() == nullptr && pickle::starts_as_pickle(read_head(file, 2));
}

std::optional<SavePart::Role> role_by_suffix(std::string_view path) {
    if (base_name(path).starts_with("._")) {
        return std::nullopt;
    }
    if (path.ends_with(kOptimizerSuffix)) {
        return SavePart::Role::Optimizer;
    }
    if (path.ends_with(".pdema")) {
        return SavePart::Role::Average;
    }
    return path.ends_with(".pdstates") || path.ends_with(".states")
               ? std::optional(SavePart::Role::TrainerState)
               : std::nullopt;
}

}  // namespace

std::optional<std::string> PickleFormat::locate(const Storage& storage, const std::string& path) const {
    const std::optional<Entry> entry = storage.status(path);
    if (entry && entry->is_folder()) {
        const std::optional<std::string> sole = kStateFiles.sole_in(storage, path);
        return sole && kStateFiles.checkpoint_of(storage, *sole) == path ? std::optional(path) : std::nullopt;
    }
    // Scripts name a save by its stem, and a static graph's program lies beside its state.
    if (!entry || path.ends_with(kProgramSuffix)) {
        const std::string state = without_ending(path, kProgramSuffix).append(kStateFiles.suffix);
        return storage.is_file(state) ? std::optional(kStateFiles.checkpoint_of(storage, state))
                                      : std::nullopt;
    }
    if (kStateFiles.is_main(entry->name) && entry->is_file()) {
        return kStateFiles.checkpoint_of(storage, path);
    }
    const bool is_fluids = entry->name == kProgramFileName || path.ends_with(kInfoSuffix);
    return entry->is_file() && !is_fluids && is_a_pickle(storage.file(path)) ? std::optional(path)
                                                                             : std::nullopt;
}

Checkpoint PickleFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    const FilePtr file =
        storage.file(storage.is_folder(path) ? kStateFiles.sole_in(storage, path).value_or(path) : path);
    if (!is_a_pickle(file)) {
        throw Error(Error::Kind::Unrecognised, describe_unrecognised(file));
    }
    PickleContents contents = PickleContents::read(file, job);
    if (contents.variables.empty() && has_errors(contents.findings)) {
        Problem problem = contents.findings.front();
        problem.hint = "No array in it is complete.";
        throw Error(Error::Kind::Damaged, std::move(problem));
    }
    if (contents.variables.empty() && file->name() == "data.pkl" &&
        storage.is_folder(join_path(parent_path(path), "data"))) {
        throw Error(Error::Kind::Unrecognised,
                    {.file = file->path(),
                     .cause = "this is a part of a PyTorch file that was unzipped",
                     .hint = "torch.load also needs the zipped file. Open the one that torch.save wrote."});
    }
    if (contents.variables.empty() && !is_named_by_paddle(file->name())) {
        throw Error(Error::Kind::Unrecognised,
                    {.file = file->path(),
                     .cause = "this is a Python pickle without NumPy arrays, not a checkpoint"});
    }
    Checkpoint checkpoint{
        .format = info(),
        .path = path,
        .name = std::string(base_name(path)),
        .variables = std::move(contents.variables),
        .facts = {{.name = "Pickle protocol", .value = std::to_string(contents.pickle.protocol)}},
        .findings = std::move(contents.findings)};
    checkpoint.shards = {file};
    if (!contents.facts.empty()) {
        checkpoint.facts.push_back(plain_values_fact(std::move(contents.facts)));
    }
    settle_structure(checkpoint);
    mark_optimizer_state(checkpoint);
    for (Variable& variable : checkpoint.variables) {
        variable.role = file->name().ends_with(kOptimizerSuffix) ? Role::OptimizerState : variable.role;
    }
    return checkpoint;
}

Checkpoint PickleFormat::with_parts(const Storage& storage, Checkpoint main, JobContext& job) const {
    const std::string state = main.shards.front()->path();
    const bool is_a_folder = state != main.path;
    std::vector<std::string> paths;
    for (const std::string_view suffix : kStateFiles.companions_of(storage, state)) {
        paths.push_back(kStateFiles.stem_of(state).append(suffix));
    }
    for (const std::string& name :
         is_a_folder ? files_below(storage, main.path) : std::vector<std::string>()) {
        if (const std::string path = join_path(main.path, name); std::ranges::count(paths, path) == 0) {
            paths.push_back(path);
        }
    }
    std::vector<SavePart> parts;
    for (const std::string& path : paths) {
        if (const std::optional<SavePart::Role> role = role_by_suffix(path)) {
            // By the suffix alone, so that the variables have the same names in each save of a run.
            const std::string name =
                is_a_folder ? path.substr(main.path.size() + 1) : path.substr(path.rfind('.'));
            parts.push_back(open_part(name, *role, path, [&] {
                const FilePtr file = storage.file(path);
                return file->fault() == nullptr ? open(storage, path, job.quiet())
                                                : throw Error(Error::Kind::Forbidden, *file->fault());
            }));
        }
    }
    if (parts.empty()) {
        return main;
    }
    Checkpoint whole = joined(std::move(main), std::move(parts));
    mark_optimizer_state(whole);
    return whole;
}

}  // namespace ckptscope::paddle

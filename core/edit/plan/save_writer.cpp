#include "core/edit/plan/save_writer.h"

#include <fmt/format.h>

#include "core/analysis/integrity/replicas.h"
#include "core/analysis/integrity/verify.h"
#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/edit/resolve/part_edits.h"
#include "core/model/checkpoint/other_values.h"

namespace ckptscope {
namespace {

/// The new files that are plain copies.
struct Copies {
    /// The path of each one's original, by its name.
    std::map<std::string, std::string> originals;
    /// The names of those that an edit in place leaves as they are, if they are too large to read unasked.
    std::vector<std::string> unread;

    Copies(const Folder& folder, const std::vector<NewFile>& files) {
        std::uint64_t bytes = 0;
        for (const NewFile& file : files) {
            if (file.original) {
                originals.emplace(file.name, file.original->path());
            }
            if (file.original && file.original->path() == join_path(folder.path(), file.name)) {
                unread.push_back(file.name);
                bytes += file.bytes;
            }
        }
        unread.resize(bytes > limits::kQuickReadBytes ? unread.size() : 0);
    }

    /// Blames the base for damage in a copy.
    Error error_for(Problem problem, const std::string& staging) const {
        const auto original =
            originals.find(problem.file.substr(std::min(problem.file.size(), staging.size() + 1)));
        if (original != originals.end()) {
            problem.file = original->second;
        } else {
            problem.cause.insert(0, "what was written does not check out: ");
        }
        problem.hint = "What does not change is copied as it is, so the base may be corrupted." +
                       Hint(Remedy::Verify, "shows that");
        return {Error::Kind::Damaged, std::move(problem)};
    }
};

/// Opens what has been staged at `path` with our own reader, and checks it against what was to be written.
/// `converted` has the variables that the format stores in another dtype.
decltype(Plan::check) check_of(std::shared_ptr<const Format> format, const Storage& storage, std::string path,
                               const ResolvedEdit& resolved, Copies copies,
                               const std::map<std::string, DType>& converted = {}) {
    std::vector<Variable> expected;
    for (const ResolvedEdit::Item& item : resolved.items) {
        if (resolved.base->has_placed_state && item.variable.role == Role::OptimizerState) {
            continue;
        }
        const auto other = converted.find(item.variable.name);
        expected.push_back({.name = item.variable.name,
                            .dtype = other != converted.end() ? other->second : item.variable.dtype,
                            .shape = item.variable.shape});
    }
    return [format = std::move(format), &storage, path = std::move(path), expected = std::move(expected),
            copies = std::move(copies)](const std::string& folder, JobContext& job) {
        const Checkpoint written = format->open(storage, join_path(folder, path), job.quiet());
        std::set<std::string> skipped;
        for (const std::string& name : copies.unread) {
            skipped.insert(join_path(folder, name));
        }
        const Verification result = verify_bytes(written, job, skipped);
        if (const auto error = std::ranges::find_if(result.findings, &Finding::is_error);
            error != result.findings.end()) {
            throw copies.error_for(*error, folder);
        }
        for (const Variable& variable : expected) {
            const std::optional<std::size_t> index = written.index_of(variable.name);
            if (!index || written.variables[*index].dtype != variable.dtype ||
                (written.variables[*index].count() != variable.count())) {
                throw damaged(written.path, "it does not read back as it was written")
                    .in_variable(variable.name);
            }
        }
    };
}

/// A save with a corrupted part would look new and sound until training resumes from it.
void require_sound_part(const CheckpointPtr& part, const std::string& /*staging*/, JobContext& job) {
    const Findings findings = verify_bytes(*part, job).findings;
    const std::span found = std::span(findings).subspan(part->findings.size());
    if (const auto error = std::ranges::find_if(found, &Finding::is_error); error != found.end()) {
        Problem problem = *error;
        problem.hint = "The new save would get a copy of this file. Restore that variable too." +
                       Hint(Remedy::StripOptimizer, "leaves the optimizer's state out");
        throw Error(Error::Kind::Damaged, std::move(problem));
    }
}

/// Opening has only sampled the replicas of `unchecked`, and reading them all is too much for a preview.
decltype(Plan::check) all_checks(std::vector<decltype(Plan::check)> checks, CheckpointPtr unchecked) {
    return [checks = std::move(checks), unchecked = std::move(unchecked)](const std::string& staging,
                                                                          JobContext& job) {
        if (unchecked) {
            require_replicas_alike(*unchecked, job.quiet());
        }
        job.expect(checks.size());
        for (const auto& check : checks) {
            JobContext part(job, 1);
            check(staging, part);
        }
    };
}

}  // namespace

bool is_a_part_of_a_save(const EditTarget& target, const Checkpoint& base) {
    return parent_path(base.path) != target.run.folder;
}

SaveWriter::SaveWriter(const EditTarget& target, const WriteRequest& request, const Destination& destination,
                       Planner& planner, JobContext& job)
    : target_(&target),
      request_(&request),
      base_(request.resolved.base.get()),
      destination_(&destination),
      planner_(&planner),
      job_(&job),
      is_a_part_(destination.kind == Destination::Kind::InPlace && is_a_part_of_a_save(target, *base_)),
      is_flattened_(request.format->info().id != base_->format.id && !base_->format.has_fixed_layout &&
                    note_what_stays_behind(*base_, planner.plan())) {}

/// The file of `sibling` that corresponds to a new one, or else any of its files.
std::string SaveWriter::counterpart(const Save& sibling, const Save& save, const std::string& name) const {
    const Folder& folder = target_->folder();
    const std::string same = join_path(
        folder.path(), sibling.name + (name.starts_with(save.name) ? name.substr(save.name.size()) : ""));
    const std::string commit_marker =
        target_->policy() != nullptr ? target_->policy()->commit_marker_of(sibling) : sibling.files[0];
    return folder.storage().is_file(same) ? same : join_path(folder.path(), commit_marker);
}

/// The whole folder is laid out around the part, so that it can move in with one rename.
OutputFiles SaveWriter::lay_out_around_part(const Save& save) const {
    const Folder& folder = target_->folder();
    OutputFiles output =
        request_->format->writer()->lay_out(folder.storage(), request_->resolved, base_->path, *job_);
    const std::string inner = parent_path(base_->path).substr(folder.path().size() + 1);
    std::set<std::string> replaced;
    std::ranges::transform(base_->shards, std::inserter(replaced, replaced.end()), &File::path);
    for (NewFile& file : output.files) {
        file.name = join_path(inner, file.name);
        replaced.insert(folder / file.name);
    }
    for (const std::string& name : folder.files_in(save.name)) {
        if (!replaced.contains(folder / name) && !is_within(folder / name, base_->path)) {
            output.files.push_back(NewFile::copy_of(name, folder.storage().file(folder / name)));
        }
    }
    output.path = join_path(inner, output.path);
    output.commit_marker = target_->policy()->commit_marker_of(save);
    return output;
}

std::vector<SaveWriter::Check> SaveWriter::lay_out_parts(OutputFiles& output) const {
    const Folder& folder = target_->folder();
    const bool is_in_place = destination_->kind == Destination::Kind::InPlace;
    std::vector<Check> checks;
    for (std::size_t number = 0; const ResolvedEdit& part : request_->resolved.parts) {
        const std::shared_ptr<const Format>& format = request_->part_formats.at(number++);
        if (std::optional<std::string> path =
                lay_out_part(folder.storage(), part, format.get(),
                             is_in_place ? std::optional(folder.path()) : std::nullopt, output, *job_)) {
            checks.push_back(
                check_of(format, folder.storage(), *std::move(path), part, Copies(folder, output.files)));
        }
    }
    std::set<std::string> copied;
    for (const NewFile& file : output.files) {
        if (file.original && !is_in_place) {
            copied.insert(file.original->path());
        }
    }
    for (const CheckpointPtr& part : request_->resolved.copied_parts) {
        if (!part->shards.empty() && copied.contains(part->shards[0]->path())) {
            checks.emplace_back(std::bind_front(require_sound_part, part));
        }
    }
    return checks;
}

void SaveWriter::require_no_hazards(OutputFiles& output) const {
    if ((is_flattened_ || output.is_flattened) && destination_->kind != Destination::Kind::Out) {
        output.hazards.push_back({.file = base_->path,
                                  .cause = "its nesting and plain values would be lost, so training "
                                           "could not resume from it as before",
                                  .hint = Hint(Remedy::Out, "writes the variables elsewhere")});
    }
    for (Problem& hazard : output.hazards) {
        if (!destination_->force) {
            hazard.hint += hazard.hint.empty() ? Hint(Remedy::Force, "writes it anyway")
                                               : Hint(Remedy::Force, "writes it here");
            throw Error(Error::Kind::NeedsForce, std::move(hazard));
        }
        output.warnings.push_back(Finding::warning(hazard).summary());
    }
}

Save SaveWriter::write(Save save, const Save* sibling, bool must_be_new) {
    const Folder& folder = target_->folder();
    OutputFiles output = is_a_part_ ? lay_out_around_part(save)
                                    : request_->format->writer()->lay_out(
                                          folder.storage(), request_->resolved, folder / save.name, *job_);
    std::vector<Check> checks = lay_out_parts(output);
    checks.push_back(check_of(request_->format, folder.storage(), output.path, request_->resolved,
                              Copies(folder, output.files), output.converted));
    require_no_hazards(output);
    // A companion file that is not replaced with the save is already in the right place.
    std::erase_if(output.files, [&](const NewFile& file) {
        return !must_be_new && sibling != nullptr && file.original &&
               file.original->path() == join_path(folder.path(), file.name) &&
               std::ranges::none_of(sibling->files, std::bind_front(is_within, file.name));
    });
    for (NewFile& file : output.files) {
        file.like = sibling != nullptr ? counterpart(*sibling, save, file.name) : "";
    }
    written_ = output.files;
    std::vector<Step> steps = writes_of(std::move(output.files));
    for (Step& step : steps) {
        if (must_be_new && folder.has(step.name)) {
            throw name_is_taken(folder / step.name);
        }
        step.commit_marker = is_within(output.commit_marker, step.name) ? output.commit_marker : "";
        step.like = sibling != nullptr ? folder / sibling->files[0] : "";
        // Trainers rotate their saves by the times of the folders.
        if (const std::optional<Node> old = folder.node(step.name); save.time && old && old->is_folder) {
            step.time = old->modified;
        }
        const FilePtr& original = step.files[0].original;
        const bool is_the_bases =
            original && step.files[0].name == step.name && original->path().starts_with(base_->path);
        step.reason = is_the_bases ? "from " + base_->name : "";
        save.files.push_back(step.name);
        save.bytes += step.bytes;
    }
    save.path = folder / (is_a_part_ ? save.name : output.path);
    Plan& plan = planner_->plan();
    plan.add(output);
    plan.written = folder / output.path;
    plan.context = std::move(output.context);
    plan.check = all_checks(std::move(checks),
                            destination_->force || output.keeps_replicas ? nullptr : request_->resolved.base);
    planner_->add(save, std::move(steps));
    return save;
}

}  // namespace ckptscope

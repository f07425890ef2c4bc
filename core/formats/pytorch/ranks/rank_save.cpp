#include "core/formats/pytorch/ranks/rank_save.h"

#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/path.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/pytorch/roles.h"
#include "core/formats/structure.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::pytorch {

namespace {

/// Messages show only a file's own name, and some frameworks put the rank into the folder's.
Problem with_its_folder(Problem problem, const std::string& path) {
    problem.file = path;
    if (std::ranges::none_of(base_name(path), is_digit) || base_name(path) == "fp32.pt") {
        problem.cause = fmt::format("in {}, {}", base_name(parent_path(path)), problem.cause);
    }
    return problem;
}

}  // namespace

std::string slot_name(std::string_view weight, std::string_view slot) {
    return fmt::format("optimizer.state.{}.{}", weight, slot);
}

std::vector<FilePtr> RankSave::read_each(const std::vector<Wanted>& wanted,
                                         const std::function<void(std::size_t, RankFile&)>& take) {
    std::vector<FilePtr> files(wanted.size());
    std::vector<std::vector<Checksum>> checksums(wanted.size());
    job_->expect(wanted.size());
    parallel_for(wanted.size(), [&](std::size_t index, std::size_t /*worker*/) {
        const auto& [path, position] = wanted[index];
        try {
            files[index] = storage_->file(path);
            RankFile file(files[index], job());
            take(index, file);
            checksums[index] = file.checksums();
        } catch (const Error& error) {
            if (error.kind() == Error::Kind::Unsupported) {
                throw;
            }
            Problem problem = error.problem();
            problem.cause.insert(0, position.text().empty() ? "" : fmt::format("on {}, ", position.text()));
            const bool is_missing =
                error.kind() == Error::Kind::NotFound && !position.text().empty() && !storage_->status(path);
            files[index] =
                is_missing
                    ? missing_rank_file(
                          path,
                          with_its_folder(
                              {.cause = fmt::format("the file of {} is missing", position.text())}, path)
                              .cause)
                    : unavailable_file(with_its_folder(std::move(problem), path));
        }
        job_->advance(1);
    });
    for (std::size_t index = 0; index < wanted.size(); ++index) {
        checkpoint_->shards.push_back(files[index]);
        checkpoint_->ranks.emplace(wanted[index].path, wanted[index].position);
        std::ranges::move(checksums[index], std::back_inserter(checkpoint_->checksums));
    }
    return files;
}

std::string RankSave::most_frequent(const std::vector<std::string>& phrases) {
    std::map<std::string_view, std::size_t> counts;
    for (const std::string& phrase : phrases) {
        counts[phrase] += phrase.empty() ? 0U : 1U;
    }
    return phrases.empty() ? "" : std::ranges::max(phrases, {}, [&counts](const std::string& phrase) {
        return counts.at(phrase);
    });
}

FilePtr RankSave::replace_shard(const FilePtr& file, std::string cause) {
    const Problem why{.cause = std::move(cause),
                      .hint = "A save over an older one was interrupted, or files of two saves were mixed."};
    return *std::ranges::find(checkpoint_->shards, file) =
               unavailable_file(with_its_folder(why, file->path()));
}

void RankSave::add_companions(const std::vector<Wanted>& wanted) {
    read_each(wanted, [](std::size_t /*index*/, RankFile& /*file*/) {});
}

RankJoin& RankSave::join(const std::string& name, const Variable& like, const Shape& shape) {
    if (const auto known = joins_.find(name); known != joins_.end()) {
        return known->second;
    }
    Variable whole = like;
    whole.name = order_.emplace_back(name);
    whole.shape = shape;
    return joins_.emplace(name, RankJoin(std::move(whole))).first->second;
}

RankJoin& RankSave::add(const std::string& name, const Shape& shape, const Variable& local, const Box& box) {
    RankJoin& found = join(name, local, is_possible(shape) ? shape : Shape());
    if (found.whole().dtype == local.dtype && found.whole().shape == shape && box.lies_within(shape)) {
        found.add(box, local.pieces.at(0).source);
    } else {
        found.reject(Finding::error({.file = checkpoint_->path,
                                     .cause = "the ranks disagree about its shape or its dtype",
                                     .hint = "Their files may be from different jobs."}));
    }
    return found;
}

void RankSave::add_end_to_end(const std::string& name, const std::vector<Variable>& ranks) {
    std::uint64_t total = 0;
    for (const Variable& local : ranks) {
        total = std::min(total + local.count(), limits::kElements + 1);
    }
    for (std::uint64_t start = 0; const Variable& local : ranks) {
        add(name, {total}, local, {.start = {start}, .shape = {local.count()}});
        start += local.count();
    }
}

void RankSave::finish_joins() {
    for (const std::string& name : std::exchange(order_, {})) {
        checkpoint_->variables.push_back(std::move(joins_.at(name)).finish(checkpoint_->findings));
    }
    joins_.clear();
}

Counters RankSave::describe(const Extent& zip, std::initializer_list<std::string_view> left_out) {
    TorchContents contents = TorchContents::read(zip, job());
    if (contents.facts.size() == 1 && contents.facts[0].name == "0") {  // Megatron wraps an item in a list.
        contents.facts = std::vector(std::move(contents.facts[0].children));
    }
    std::erase_if(contents.facts,
                  [left_out](const Fact& fact) { return std::ranges::count(left_out, fact.name) > 0; });
    if (!contents.facts.empty()) {
        checkpoint_->facts.push_back(other_values_of(std::move(contents.facts)));
    }
    return std::move(contents.counters);
}

void RankSave::finish(std::shared_ptr<const Origin> origin) {
    finish_joins();
    std::vector<Variable>& variables = checkpoint_->variables;
    StateLayout layout{.models = {{}}};
    std::set<const Source*> seen;
    for (Variable& variable : variables) {
        layout.models[0].push_back(variable.name);
        if (variable.count() > 0 && !variable.pieces.empty() &&
            !seen.insert(variable.pieces[0].source.get()).second) {
            variable.counts_as_parameters = false;
        }
    }
    std::ranges::sort(variables, {}, &Variable::name);
    for (const std::vector<std::string>& names : checkpoint_->tied_apart) {
        variables[checkpoint_->index_of(names.back()).value()].counts_as_parameters = false;
    }
    if (const auto twin = std::ranges::adjacent_find(variables, {}, &Variable::name);
        twin != variables.end()) {
        throw damaged(checkpoint_->path, "two of its tensors have the same name").in_variable(twin->name);
    }
    settle_structure(*checkpoint_);
    assign_roles(*checkpoint_, layout);
    group_weights(*checkpoint_, layout);
    checkpoint_->origin = std::move(origin);
}

Variable lost_tensor(const FilePtr& file, const Variable& like, const Shape& shape) {
    Variable lost = like;
    lost.shape = shape;
    const std::vector<Extent> extents =
        like.pieces.empty() ? std::vector<Extent>() : like.pieces[0].source->extents();
    const Extent place{.file = file,
                       .offset = extents.empty() ? 0 : extents[0].offset,
                       .length = lost.count() * std::max<std::size_t>(width_of(like.dtype), 1)};
    lost.pieces = {{.box = Box::whole(shape), .source = std::make_shared<PlainSource>(place)}};
    return lost;
}

}  // namespace ckptscope::pytorch

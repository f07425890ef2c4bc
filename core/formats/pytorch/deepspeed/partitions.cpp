#include "core/formats/pytorch/deepspeed/partitions.h"

#include <fmt/format.h>

#include <ranges>

#include "core/base/path.h"
#include "core/formats/pytorch/ranks/flat_source.h"
#include "core/formats/view_source.h"

namespace ckptscope::pytorch::deepspeed {

namespace {

std::uint64_t divided_up(std::uint64_t count, std::uint64_t parts) {
    return (count + parts - 1) / parts;
}

/// How one group of parameters is cut among the ranks.
class GroupCut {
public:
    GroupCut(const Tag& tag, const std::vector<Parameter>& group) : cuts_parameters_(tag.cuts_parameters) {
        for (const Parameter& parameter : group) {
            const std::uint64_t count = element_count(parameter.shape);
            if (cuts_parameters_) {
                places_.push_back({.count = count, .share = divided_up(count, tag.ranks), .offset = total_});
                total_ += places_.back().share;
            } else {
                places_.push_back({.count = count, .start = total_});
                total_ += count;
            }
        }
        // Stages 1 and 2 give each rank an even number of elements.
        length_ = cuts_parameters_ ? total_ : 2 * divided_up(total_, 2 * tag.ranks);
        for (FlatPlace& place : places_) {
            place.share = cuts_parameters_ ? place.share : length_;
        }
    }

    const FlatPlace& place_of(std::size_t parameter) const { return places_[parameter]; }
    /// Of each rank's flat tensor, with its padding.
    std::uint64_t length() const { return length_; }
    /// The same without the padding at its end, which some files leave out.
    std::uint64_t needed_on(std::uint64_t rank) const {
        return cuts_parameters_ ? length_ : std::min(length_, total_ - std::min(total_, rank * length_));
    }
    bool fits(const Variable& flat, std::uint64_t rank) const {
        return flat.shape.size() == 1 && kind_of(flat.dtype) == DTypeKind::Float &&
               flat.count() >= needed_on(rank) && flat.count() <= length_;
    }

private:
    bool cuts_parameters_;
    std::vector<FlatPlace> places_;
    std::uint64_t total_ = 0;
    std::uint64_t length_ = 0;
};

/// One rank's flat tensors of a group.
struct GroupState {
    Variable master;
    std::map<std::string, Variable> slots;
    std::string step;
};

using RankStates = std::vector<RankSave::Read<std::vector<GroupState>>>;

Variable master_in(RankFile& file, Id id, const GroupCut& cut, std::uint64_t rank) {
    std::optional<Variable> master = file.tensor(id);
    if (master && master->dtype == DType::Float32 && cut.fits(*master, rank)) {
        return *std::move(master);
    }
    const std::string cause = fmt::format(
        "a group's float32 masters should be {} on this rank, and it has {}",
        count_of(cut.needed_on(rank), "value"),
        master ? fmt::format("{} [{}]", name_of(master->dtype), shape_text(master->shape)) : "none");
    throw damaged(file.path(), cause, "The file may be from another job.");
}

std::vector<GroupState> states_in(RankFile& file, const std::vector<GroupCut>& cuts, std::uint64_t rank,
                                  std::uint64_t ranks) {
    if (const std::optional<std::uint64_t> count = partition_count_in(file); count && count != ranks) {
        throw damaged(file.path(), fmt::format("it is from a job with {}, and this save has {}",
                                               count_of(*count, "rank"), grouped(ranks)));
    }
    const Id root = file.at({"optimizer_state_dict"});
    const bool is_stage_3 = file.at(root, {"fp32_flat_groups"}) != kAbsent;
    const std::span<const Id> masters =
        file.items(file.at(root, {is_stage_3 ? "fp32_flat_groups" : "single_partition_of_fp32_groups"}));
    if (masters.size() != cuts.size()) {
        throw damaged(file.path(),
                      fmt::format("it has the masters of {}, and the model states list {}",
                                  count_of(masters.size(), "group"), grouped(cuts.size())),
                      "The file may be from another job.");
    }
    const Id inner = file.at(root, {is_stage_3 ? "optimizer_state_dict" : "base_optimizer_state"});
    std::map<std::string, Id> states;
    std::ranges::copy(file.entries(file.at(inner, {"state"})), std::inserter(states, states.end()));
    for (const Id of_a_group : file.items(inner)) {  // `elastic_checkpoint` stores a list.
        states.emplace(std::to_string(states.size()), of_a_group);
    }
    std::vector<GroupState> groups;
    for (const GroupCut& cut : cuts) {
        const auto state = states.find(std::to_string(groups.size()));
        GroupState& group =
            groups.emplace_back(GroupState{.master = master_in(file, masters[groups.size()], cut, rank)});
        const Id own = state != states.end() ? state->second : kAbsent;
        group.step = file.step_phrase(file.at(own, {"step"}));
        for (Variable& slot : file.tensors_in(own)) {
            if (const std::string label = slot.name; label != "step" && !slot.shape.empty()) {
                group.slots.emplace(label, std::move(slot));
            }
        }
    }
    return groups;
}

class PartitionJoiner {
public:
    PartitionJoiner(const Tag& tag, RankSave& save) : tag_(&tag), save_(&save) {}

    void add_stage(std::uint64_t stage) {
        const std::vector<std::vector<Parameter>>& groups = tag_->stages[stage].groups;
        std::vector<GroupCut> cuts;
        std::ranges::transform(groups, std::back_inserter(cuts),
                               [this](const auto& group) { return GroupCut(*tag_, group); });
        std::vector<RankSave::Wanted> files;
        files.reserve(tag_->ranks);
        for (std::uint64_t rank = 0; rank < tag_->ranks; ++rank) {
            files.push_back(
                {.path = join_path(tag_->folder, tag_->optimizer_states(stage, rank)),
                 .position = {
                     .data = rank, .pipeline = tag_->pipeline_stage(stage), .contents = "optimizer states"}});
        }
        if (groups.empty()) {
            save_->add_companions(files);
            return;
        }
        ranks_ = save_->read(files, [&](std::size_t rank, RankFile& file) {
            return states_in(file, cuts, rank, tag_->ranks);
        });
        save_->keep_majority(ranks_, [](const std::vector<GroupState>& states) { return states[0].step; });
        for (std::size_t group = 0; group < groups.size(); ++group, ++groups_before_) {
            add_flat(groups[group], cuts[group], group, {});
            add_slots(groups[group], cuts[group], group);
        }
    }

private:
    /// Null if the rank is lost or lacks it. Without a label, it is the master.
    const Variable* flat_of(std::uint64_t rank, std::size_t group, const std::string& label) const {
        if (!ranks_[rank].contents) {
            return nullptr;
        }
        const GroupState& state = (*ranks_[rank].contents)[group];
        const auto slot = state.slots.find(label);
        if (label.empty()) {
            return &state.master;
        }
        return slot != state.slots.end() ? &slot->second : nullptr;
    }

    const Variable* first_flat(std::size_t group, const std::string& label) const {
        for (std::uint64_t rank = 0; rank < ranks_.size(); ++rank) {
            if (const Variable* flat = flat_of(rank, group, label)) {
                return flat;
            }
        }
        return nullptr;
    }

    /// State that is not laid out like the masters, as an 8-bit optimizer's is, cannot go to single
    /// parameters.
    void add_slots(const std::vector<Parameter>& parameters, const GroupCut& cut, std::size_t group) {
        std::map<std::string, std::vector<Variable>> by_label;
        bool all_fit = true;
        for (std::uint64_t rank = 0; rank < ranks_.size(); ++rank) {
            for (const auto& [label, flat] : ranks_[rank].contents ? (*ranks_[rank].contents)[group].slots
                                                                   : std::map<std::string, Variable>()) {
                std::vector<Variable>& all = by_label[label];
                all.push_back(flat);
                all_fit = all_fit && !label.empty() && cut.fits(flat, rank) && flat.dtype == all[0].dtype;
            }
        }
        for (const auto& [label, flats] : by_label) {
            all_fit ? add_flat(parameters, cut, group, label)
                    : save_->add_end_to_end(slot_name(std::to_string(groups_before_), label), flats);
        }
    }

    void add_flat(const std::vector<Parameter>& parameters, const GroupCut& cut, std::size_t group,
                  const std::string& label) {
        const Variable* first = first_flat(group, label);
        const Variable like = first != nullptr ? *first : Variable{.dtype = DType::Float32};
        // A tied layer that is partly lost on one stage is read from another, and its remains are no padding.
        const bool is_all_placed =
            tag_->stages.size() == 1 ||
            std::ranges::all_of(ranks_, [](const auto& rank) { return rank.contents.has_value(); });
        std::vector<Variable> flats;
        for (std::uint64_t rank = 0; rank < ranks_.size(); ++rank) {
            const Variable* flat = flat_of(rank, group, label);
            flats.push_back(
                flat != nullptr ? *flat : lost_tensor(file_lacking(rank, label, cut), like, {cut.length()}));
            if (const std::optional<Checksum> storage = flats.back().pieces[0].source->checksum();
                is_all_placed && storage && storage->extent.length == cut.length() * width_of(like.dtype)) {
                save_->checkpoint().padded.push_back(storage->extent);
            }
        }
        const auto tensors = std::make_shared<const FlatTensors>(flats);
        for (std::size_t index = 0; const auto& [name, shape] : parameters) {
            Variable variable = variable_over(flat_source(tensors, cut.place_of(index++)), like.dtype, shape);
            variable.name = label.empty() ? name : slot_name(name, label);
            variable.is_master = label.empty();
            save_->add(variable);
        }
    }

    FilePtr file_lacking(std::uint64_t rank, const std::string& label, const GroupCut& cut) const {
        if (!ranks_[rank].contents || cut.needed_on(rank) == 0) {
            return ranks_[rank].file;
        }
        const Problem problem{.file = ranks_[rank].file->path(),
                              .cause = fmt::format("it lacks a group's {}, which other ranks have", label)};
        save_->checkpoint().findings.push_back(Finding::error(problem));
        return unavailable_file(problem);
    }

    const Tag* tag_;
    RankSave* save_;
    RankStates ranks_;
    std::size_t groups_before_ = 0;
};

/// From stages 1 and 2 the tensor is in a dict. From stage 3 it is bare, and flat.
Variable universal_tensor_in(RankFile& file, const Shape& shape) {
    const Id inner = file.at({"param"});
    const std::optional<Variable> tensor = file.tensor(inner != kAbsent ? inner : file.pickle().root);
    if (!tensor || !is_numeric(tensor->dtype) || tensor->count() != element_count(shape)) {
        throw damaged(file.path(),
                      fmt::format("it has no tensor of the parameter's shape, {}", shape_text(shape)));
    }
    return reshaped(*tensor, shape);
}

}  // namespace

void join_partitions(const Tag& tag, RankSave& save) {
    PartitionJoiner joiner(tag, save);
    for (std::uint64_t stage = 0; stage < tag.stages.size(); ++stage) {
        joiner.add_stage(stage);
    }
}

void join_universal(const Tag& tag, RankSave& save) {
    std::vector<RankSave::Wanted> files;
    std::vector<Variable> wanted;
    std::set<std::string> seen;
    for (const Stage& stage : tag.stages) {
        for (const auto& [name, shape] : stage.groups | std::views::join) {
            for (const std::string_view state :
                 std::span(kUniversalStates).first(seen.insert(name).second ? kUniversalStates.size() : 0)) {
                const bool is_master = state == kUniversalStates[0];
                files.push_back({.path = join_path(tag.folder, Tag::universal_file(name, state))});
                wanted.push_back({.name = is_master ? name : slot_name(name, state),
                                  .dtype = DType::Float32,
                                  .is_master = is_master,
                                  .shape = shape});
            }
        }
    }
    const auto take = [&wanted](std::size_t index, RankFile& file) {
        return universal_tensor_in(file, wanted[index].shape);
    };
    for (std::size_t index = 0; const auto& [file, tensor] : save.read(files, take)) {
        const Variable& like = wanted[index++];
        Variable variable = tensor.value_or(lost_tensor(file, like, like.shape));
        variable.name = like.name;
        variable.is_master = like.is_master;
        save.add(variable);
    }
    save.add_companions({{.path = join_path(tag.folder, kUniversalOptimizer)}});
}

}  // namespace ckptscope::pytorch::deepspeed

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// Variables that belong with another one, such as its optimizer slots. Numbers index
/// `Checkpoint::variables`. A variable is in at most one group, as its head or as a member.
struct Group {
    enum class Kind : std::uint8_t {
        OptimizerState,
        /// A moving average of the head, which models are often served from.
        Average,
        /// The same weight again, as a float32 master is. A trainer may load either.
        Copy,
        /// What a quantized head needs to be decoded: a scale or a zero point.
        Scale,
    };

    struct Member {
        std::size_t variable = 0;
        /// Its name within the group: "Adagrad".
        std::string label;
        Kind kind = Kind::OptimizerState;
    };

    std::size_t head = 0;
    std::vector<Member> members;
};

/// Optimizer state that is keyed by position, together with the weights that it may belong to. The index does
/// not say which state belongs to which weight.
struct StatePool {
    /// The slots of one parameter.
    struct State {
        /// Its key in the optimizer: "3".
        std::string key;
        std::vector<Group::Member> slots;
        /// The weight suggested by the order of the model's modules. The slots are shown in its group, but no
        /// edit relies on this guess until the values have confirmed it.
        std::optional<std::size_t> likely;
        /// The file stores that order, and the optimizer has one group with the same sequence of varied
        /// shapes. Weak support from the values is then enough.
        bool is_order_stored = false;
    };

    /// Listed in the optimizer's order.
    std::vector<State> states;
    /// Listed in the model's order, where that is known.
    std::vector<std::size_t> weights;
};

struct Checkpoint;

/// One of the checkpoints that make up a save, such as a Trainer's `optimizer.pt`.
struct SavePart {
    enum class Role : std::uint8_t {
        Weights,
        /// Another model that is trained together with the first.
        Model,
        Average,
        /// The weights again, as FSDP keeps them beside the gathered ones.
        Copy,
        Optimizer,
        /// The schedule, random states and arguments.
        TrainerState,
    };

    /// Its path from the save's folder, or its suffix: ".pdopt". Empty for the main weights.
    std::string name;
    Role role = Role::Weights;
    /// The part opened by itself. If opening failed, this has only a path and a finding.
    std::shared_ptr<const Checkpoint> checkpoint;
    /// A known trainer uses this file name, and loads the file on resume.
    bool is_named_by_a_trainer = false;

    /// What the names of its variables start with in the whole save: "optimizer.pt:".
    std::string prefix() const { return name.empty() ? "" : name + ":"; }
    /// The name to show. Where files are named after the save, `name` is only a suffix or a word.
    const std::string& file() const;
    bool holds_weights() const { return role <= Role::Copy; }
};

/// One piece of one variable of a checkpoint.
struct PieceId {
    std::size_t variable = 0;
    std::size_t piece = 0;

    auto operator<=>(const PieceId&) const = default;
};

/// A node of the metadata tree. `name` is only for display: code checks `kind`.
struct Fact {
    enum class Kind : std::uint8_t {
        /// About the files, such as a pickle's protocol.
        Description,
        /// The numbers and texts that were saved beside the variables, such as an epoch or a config.
        PlainValues,
        /// The plain values of another part of the save. The fact has that part's name.
        PlainValuesOfPart,
        /// The free-form header entries of a safetensors file.
        HeaderMetadata,
    };

    std::string name;
    std::string value;
    std::vector<Fact> children;
    Kind kind = Kind::Description;
};

struct FormatInfo {
    /// The id in scripted output, such as "tf-v2".
    std::string_view id;
    /// The display name, such as "TensorFlow V2".
    std::string_view title;
    /// What separates the scopes in a variable's name.
    char scope_separator = '/';
    bool has_checksums = false;
    /// The framework's own word for a data file.
    std::string_view shard_noun = "shard";
    /// Formats of one framework use the same conventions for shards and companion files.
    std::string_view framework;
    /// A variable's pieces may be the parts of an embedding table, whose rows are not in the order of their
    /// ids.
    bool partitions_tables = false;
    /// It holds PyTorch's state dicts, which have a key for each use of a tied weight.
    bool has_state_dicts = false;
    /// Its files are those of a job's ranks. They can take new values, but no other names, shapes or dtypes.
    bool has_fixed_layout = false;
    /// A kernel has its output channels on its last axis, and not on its first.
    bool has_outputs_last = false;
    /// Any save in it can be written as several files.
    bool is_shardable = false;
};

/// A count of steps or epochs that is stored beside the variables, as a pickled number is.
struct PlainCounter {
    std::string name;
    std::uint64_t value = 0;
};

/// Details from a reader that only the same format's writer needs. In an index that a host has sent, it says
/// which checkpoint that host keeps open.
struct Origin {
    virtual ~Origin() = default;

    /// For a model that a converter has made from `source`, as a GGUF is made from a Hugging Face model:
    /// `own` with its values arranged as in `source`, and the names there as `program_name`. Null for any
    /// other pair.
    virtual std::shared_ptr<const Checkpoint> laid_out_like(const Checkpoint& /*own*/,
                                                            const Checkpoint& /*source*/) const {
        return nullptr;
    }
};

/// What a checkpoint's variables are for. Numbers index `Checkpoint::variables`.
struct VariableRoles {
    std::vector<Group> groups;
    std::vector<StatePool> pools;
    /// Variables or files with float32 master weights that are in no group, so edits cannot update them.
    std::vector<std::string> unplaced_masters;
    /// The slots were found inside flat tensors, and opening the save lists those instead.
    bool has_placed_state = false;
    /// How the framework resumes from a save whose optimizer state is left out, as a sentence.
    std::string resuming_without_masters;
    /// The names of tied weights that are stored apart, as on two pipeline stages.
    std::vector<std::vector<std::string>> tied_apart;
    /// The variable that counts training steps.
    std::optional<std::size_t> step_counter;
    /// The variable that counts saves.
    std::optional<std::size_t> save_counter;
    std::optional<PlainCounter> plain_counter;
    /// The variable that describes the others, such as TensorFlow's object graph. Edits skip it, and the
    /// writer updates it.
    std::optional<std::size_t> manifest;
};

/// Which rank of a parallel job a file belongs to. A number is missing if the job is not parallel in that
/// way, or if all such ranks share the file.
struct RankPosition {
    std::optional<std::uint64_t> data;
    std::optional<std::uint64_t> tensor;
    std::optional<std::uint64_t> pipeline;
    /// What the file is for, where a rank has several: "optimizer states".
    std::string_view contents;
    /// It has the whole model again, and no variable is read from it.
    bool is_gathered = false;

    bool operator==(const RankPosition&) const = default;
    /// Example: "data rank 3, pipeline stage 1". Empty if it has no number.
    std::string text() const;
};

/// The files that a checkpoint is stored in.
struct CheckpointFiles {
    /// Every file that holds values or should, the missing ones included.
    std::vector<FilePtr> shards;
    /// By the paths of the shards. Empty unless ranks wrote them.
    std::map<std::string, RankPosition> ranks;
    /// It is the file of one rank other than the first, so its tensors may be pieces from inside the
    /// variables.
    bool is_of_a_later_rank = false;
    /// Flat tensors that hold many variables. Whatever none of those covers is padding.
    std::vector<Extent> padded;
    /// Checksums over bytes of no particular piece, which only `verify` reads.
    std::vector<Checksum> checksums;
    /// Checksums over whole files, which cannot identify the corrupted value. Reading ignores them, but
    /// nothing is copied or reported as sound unless they match.
    std::vector<Checksum> file_checksums;
    /// Stored values that are not variables, such as a tensor in an attribute of a pickled module.
    std::vector<Extent> unlisted;
    /// Text that came with the save, such as configs. It is shown and never run.
    std::vector<FilePtr> documents;
    /// Reads the text that opening has skipped, such as the log in a Trainer's state, and returns its damage.
    /// It may be empty.
    std::function<std::optional<Problem>()> check_skipped_text;
    /// What else decides the values, if they are computed from the shards: a merged adapter's config.
    std::string computed_with;
    bool has_merged_adapter = false;

    std::optional<Problem> damage_in_skipped_text() const {
        return check_skipped_text ? check_skipped_text() : std::nullopt;
    }
};

/// The index of one save. It holds no values and no open file, and is not changed once it has been read.
struct Checkpoint : VariableRoles, CheckpointFiles {  // NOLINT(misc-multiple-inheritance): plain fields
    FormatInfo format;
    /// The prefix, file or folder that opens it.
    std::string path;
    std::string name;
    /// Sorted bytewise by name. Names are unique.
    std::vector<Variable> variables;
    /// Empty unless the save has more than one checkpoint. The first is then the main weights, and the
    /// variables, files and findings here are those of them all.
    std::vector<SavePart> parts;
    /// Sorted bytewise by name.
    std::vector<std::shared_ptr<const KeyedTable>> tables;
    /// For an increment, which is not a whole model: the path that opens it replayed on its base.
    std::string replayed_path;
    /// For an increment that has been replayed: the path of its base, whose companion files it shares.
    std::string base_path;
    std::vector<Fact> facts;
    Findings findings;
    /// It may be null.
    std::shared_ptr<const Origin> origin;
    /// If it has quantized weights: the main weights as their files list them, with the blocks and the scales
    /// as variables. Writers work on this.
    std::shared_ptr<const Checkpoint> stored;

    std::optional<std::size_t> index_of(std::string_view stored_name) const;
    const Piece& piece(PieceId id) const { return variables.at(id.variable).pieces.at(id.piece); }
    /// Visits the source and the replicas of every piece.
    void for_each_copy(const std::function<void(PieceId, const Source&)>& visit) const;
    std::uint64_t bytes() const;
    /// The elements of all numeric weights, without averages, copies and recognised buffers.
    std::uint64_t parameter_count() const;
};

using CheckpointPtr = std::shared_ptr<const Checkpoint>;

}  // namespace ckptscope

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/variable.h"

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

/// One piece of one variable of a checkpoint.
struct PieceId {
    std::size_t variable = 0;
    std::size_t piece = 0;

    auto operator<=>(const PieceId&) const = default;
};

/// A node of the metadata tree, which is for display only.
struct Fact {
    std::string name;
    std::string value;
    std::vector<Fact> children;
};

struct FormatInfo {
    /// For scripts: "tf-v2".
    std::string_view id;
    /// For people: "TensorFlow V2".
    std::string_view title;
    /// What separates the scopes in a variable's name.
    char scope_separator = '/';
    bool has_checksums = false;
    /// What its users call a file of values.
    std::string_view shard_noun = "shard";
    /// Formats of one framework share their ideas of shards and companion files.
    std::string_view framework;
};

/// A count of steps or epochs that is stored beside the variables, as a pickled number is.
struct PlainCounter {
    std::string name;
    std::uint64_t value = 0;
};

/// What a reader has seen that only its own format's writer needs.
struct Origin {
    virtual ~Origin() = default;
};

/// The index of one save. It holds no values and no open file, and is not changed once it has been read.
struct Checkpoint {
    FormatInfo format;
    /// The prefix, file or folder that opens it.
    std::string path;
    std::string name;
    /// In byte order of their names, which are unique.
    std::vector<Variable> variables;
    std::vector<Group> groups;
    /// In byte order of their names.
    std::vector<std::shared_ptr<const KeyedTable>> tables;
    /// For an increment, which is no whole model: the path that opens it replayed on its base.
    std::string replayed_path;
    /// For an increment that has been replayed: the path of its base, whose companion files it shares.
    std::string base_path;
    /// The variable that counts training steps.
    std::optional<std::size_t> step_counter;
    /// The variable that counts saves.
    std::optional<std::size_t> save_counter;
    std::optional<PlainCounter> plain_counter;
    /// The variable that describes the others, as TensorFlow's object graph does. Edits pass it by, and the
    /// writer keeps it in step.
    std::optional<std::size_t> manifest;
    /// Every file that holds values or should, the missing ones included.
    std::vector<FilePtr> shards;
    /// Checksums over bytes of no particular piece, which only `verify` reads.
    std::vector<Checksum> checksums;
    /// Checksums over whole files of values, which cannot say which value is wrong. Reading goes on without
    /// them, but nothing is copied or called sound unless they match.
    std::vector<Checksum> seals;
    /// Text that came with the save, such as configs. It is shown and never run.
    std::vector<FilePtr> documents;
    std::vector<Fact> facts;
    Findings findings;
    /// It may be null.
    std::shared_ptr<const Origin> origin;

    std::optional<std::size_t> index_of(std::string_view stored_name) const;
    const Piece& piece(PieceId id) const { return variables.at(id.variable).pieces.at(id.piece); }
    /// Visits the source and the replicas of every piece.
    void for_each_copy(const std::function<void(PieceId, const Source&)>& visit) const;
    std::uint64_t bytes() const;
    /// The elements of all numeric weights.
    std::uint64_t parameter_count() const;
};

using CheckpointPtr = std::shared_ptr<const Checkpoint>;

}  // namespace ckptscope

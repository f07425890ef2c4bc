#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/error.h"
#include "core/model/tensor/box.h"
#include "core/model/tensor/dtype.h"

// A framework-independent dataflow graph, with enough detail to trace which variables are saved.
namespace ckptscope {

/// An output of a node in the same scope.
struct Port {
    static constexpr std::uint32_t kNowhere = UINT32_MAX;

    std::uint32_t node = kNowhere;
    std::uint32_t output = 0;

    bool is_connected() const { return node != kNowhere; }
    auto operator<=>(const Port&) const = default;
};

struct GraphVariable {
    /// The name of the variable's node.
    std::string name;
    std::string op;
    /// Normalised. Empty if the graph does not specify it.
    std::string device;
    DType dtype = DType::Opaque;
    /// For a keyed table, the shape of one row. Nullopt if any dimension is unknown.
    std::optional<Shape> shape;
    /// What a checkpoint calls it, or the whole that it is a part of, unless a Save op says otherwise.
    std::string usual_key;
    bool is_keyed = false;
    /// The graph records that it is saved, in place of a Save node.
    bool is_marked_saved = false;
    /// Why it is not meant to be saved, as a phrase for a message. Empty if it should be saved.
    std::string exemption;
};

struct SaveNode {
    struct Value {
        Port port;
        /// Its name in the checkpoint. Empty where that is the variable's, or is only known at run time.
        std::string key;
        /// For a slice: "[0:5, 0:4]", and the shape of the whole.
        std::string slice;
        std::optional<Shape> full_shape;
    };

    /// The version of the checkpoint format that it writes, such as "V2".
    std::string version;
    Port file_name;
    std::vector<Value> values;
};

struct GraphNode {
    /// It does not affect saving.
    struct Plain {};
    /// It passes its first input through unchanged.
    struct Relay {
        /// If true, it passes each input to the output with the same number.
        bool is_parallel = false;
    };
    /// It carries a value back to the start of a loop, so a cycle through it is valid.
    struct LoopBack {};
    struct Holds {
        std::size_t variable = 0;
        /// Why a Save op would skip this node, as a phrase for a message. Empty if it would not.
        std::string_view obstacle;
    };
    struct Saves {
        std::size_t save = 0;
    };
    struct Argument {
        std::size_t position = 0;
    };
    struct Calls {
        std::vector<std::size_t> scopes;
        /// The input that is the first argument.
        std::size_t first_argument = 0;
        /// Its outputs are the results of its one function. False for loops and branches.
        bool returns_results = false;
    };
    /// It makes one shard's file name from its first input.
    struct NamesShard {
        std::optional<std::int64_t> shard;
    };

    std::string name;
    std::string op;
    std::string device;
    std::variant<Plain, Relay, LoopBack, Holds, Saves, Argument, Calls, NamesShard> role;
    std::vector<Port> inputs;
    /// The nodes that must run first, and give it no data.
    std::vector<std::uint32_t> controls;

    template <typename Role>
    const Role* as() const {
        return std::get_if<Role>(&role);
    }
};

/// The main graph, a subgraph or a function. No edge leaves it.
struct GraphScope {
    std::string name;
    /// It runs only where it is called.
    bool is_function = false;
    std::vector<GraphNode> nodes;
    std::vector<Port> results;
};

/// What a graph records of one of its Savers.
struct SaverSettings {
    /// The node of the main scope that is run to save.
    Port trigger;
    /// 0 keeps all.
    std::optional<std::int64_t> max_to_keep;
    std::optional<double> keep_every_hours;
};

struct GraphInfo {
    std::string path;
    /// The id in scripted output, such as "tf-meta-graph".
    std::string_view id;
    /// The display name, such as "TensorFlow MetaGraph".
    std::string_view title;
    bool is_text = false;
    /// Whether the framework has Savers, which may be sharded.
    bool has_savers = false;
    /// Whether the graph is useless without its checkpoint.
    bool needs_checkpoint = false;
    /// Whether a save pass can rewrite it.
    bool has_save_pass = false;
};

struct Graph {
    GraphInfo info;
    /// The first is the main one.
    std::vector<GraphScope> scopes;
    /// Nodes of one name, in different scopes, may share a variable.
    std::vector<GraphVariable> variables;
    std::vector<SaveNode> saves;
    std::optional<SaverSettings> settings;
    Findings findings;
    /// Whole sentences about things that are not faults.
    std::vector<std::string> notes;
};

/// Nullopt if a length is negative, as an unknown one is, or if no tensor can be so large.
std::optional<Shape> known_shape(const std::vector<std::int64_t>& lengths);

/// The nodes of one cycle that is not a valid loop, in dataflow order. Empty if there is none.
std::vector<std::uint32_t> find_cycle(const GraphScope& scope);
/// Example: "the nodes a, b and c form a cycle"
std::string cycle_text(const GraphScope& scope, const std::vector<std::uint32_t>& cycle);

}  // namespace ckptscope

#pragma once

#include <limits>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ui/session/document.h"

namespace ckptscope::ui {

/// The rows of the Variables view, as an immutable value. It is built off the GUI thread.
struct VariableTree {
    enum class Show : std::uint8_t { All, Weights, OptimizerState, Flagged };
    enum class SortBy : std::uint8_t { Name, Type, Count, Bytes, Figure };

    /// 32 bits keep the tree small, which matters because it is rebuilt at each keystroke of a search.
    using Number = std::uint32_t;

    struct Options {
        bool flat = false;
        /// Words that must all occur in a name, ignoring case. A word with `*` or `?` is a glob.
        std::string search;
        /// Variables that count as found, whatever their names.
        std::set<std::size_t> with_token;
        Show show = Show::All;
        SortBy sort_by = SortBy::Bytes;
        bool descending = true;
        /// One entry per variable. Filled only if `needs_statistics()`.
        std::vector<bool> is_flagged;
        std::vector<double> figures;

        bool needs_statistics() const { return show == Show::Flagged || sort_by == SortBy::Figure; }
    };

    /// A scope, a variable with its slots as its children, or a keyed table with its entries and slots.
    struct Node {
        /// The full name, and the part of it that the parent row does not show. Both point into the document.
        std::string_view path;
        std::string_view label;
        std::optional<Number> variable;
        /// Indexes the checkpoint's keyed tables.
        std::optional<Number> table;
        Number parent = 0;
        /// Its place among its parent's children.
        Number row = 0;
        /// The range of its children in `VariableTree::rows`.
        Number first_child = 0;
        Number child_count = 0;

        // Totals over the node and all below it.
        std::uint64_t bytes = 0;
        std::uint64_t slot_bytes = 0;
        std::uint64_t count = 0;
        /// The largest of `Options::figures`.
        double figure = 0;
        /// The scope, for colour, of its largest variable.
        std::size_t scope = 0;
        Number variables = 0;
        Number slots = 0;
        /// The least `Traits::order`.
        Number order = std::numeric_limits<Number>::max();
        bool is_damaged = false;
    };

    static VariableTree build(DocumentPtr document, const Options& options,
                              const std::set<std::size_t>& damaged);

    std::span<const Number> children(const Node& node) const {
        return std::span(rows).subspan(node.first_child, node.child_count);
    }

    /// Appends the names in `Document::model()` of a row's variable or table, or of all that a scope lists.
    void list_names(const Node& node, std::vector<std::string_view>& names) const;

    DocumentPtr document;
    /// The first is the invisible root, and a parent comes before its children.
    std::vector<Node> nodes = {Node()};
    /// The children of each node in turn.
    std::vector<Number> rows;
    /// Each variable's node, or 0 if it is not shown.
    std::vector<std::size_t> node_of;
    /// The largest total among the top-level rows. It gets a full-length size bar.
    std::uint64_t most_bytes = 0;
    /// Whether a search or a filter has left variables out.
    bool is_filtered = false;
};

}  // namespace ckptscope::ui

#pragma once

#include "core/codec/message_view.h"
#include "core/model/edit/new_file.h"

namespace ckptscope {

/// One difference between a graph and what the save pass makes of it.
struct GraphEdit {
    enum class Kind : std::uint8_t { Marked, Removed, Rewired, Inputs, Outputs };

    Kind kind = Kind::Marked;
    std::string scope;
    /// Empty where the scope's own lists change.
    std::string node;
    std::string op;
    /// Edges, as the graph writes them. A removed node has none after.
    std::vector<std::string> before;
    std::vector<std::string> after;
};

/// The id in scripted output, such as "marked".
std::string_view name_of(GraphEdit::Kind kind);

/// `a:0, "", b:-1 and 4 more`
std::string edges_text(std::span<const std::string> edges, std::size_t most);

struct GraphChanges {
    std::vector<GraphEdit> edits;

    /// One sentence that counts the edits.
    std::string summary() const;
};

struct GraphRewrite : GraphChanges {
    Encoding encoding = Encoding::Text;
    /// It has no name yet.
    NewFile file;
};

}  // namespace ckptscope

#pragma once

#include <array>

#include "core/backend/backend.h"
#include "ui/compare/change_total.h"

namespace ckptscope::ui {

/// How one save differs from a baseline. It keeps only totals, so that many saves need little memory.
struct SaveColumn {
    enum class Rows : std::uint8_t { Layers, Modules, Variables };

    struct Entry {
        /// It is the same for a layer, module or variable in every save.
        std::string id;
        std::string title;
        /// The variable to select when the pair is opened. It may be empty.
        std::string variable;
        ChangeTotal total;
        /// Shown instead of a figure: "added", "unreadable".
        QString remark;
        /// The remark in full, where that is too long for a cell.
        QString detail;
        /// It is about the whole save, so sorting and searching leave it at the top.
        bool is_overall = false;
    };

    /// Reads both saves' weights. A save that cannot be compared gives a column with a `failure`.
    static SaveColumn compare(const Backend& backend, const CheckpointPtr& baseline, const std::string& path,
                              JobContext& job);

    /// The path that was asked for, and that of the checkpoint that it led to.
    std::string path;
    std::string checkpoint_path;
    std::vector<std::string> sources;
    std::optional<Error> failure;
    /// The save or the baseline is an adapter, and was merged into the other.
    bool is_merged = false;
    /// For each choice of `Rows`.
    std::array<std::vector<Entry>, 3> entries;
};

}  // namespace ckptscope::ui

#pragma once

#include <QString>

#include <set>

#include "ui/history/drift_grid.h"
#include "ui/plots/scale.h"
#include "ui/session/name_search.h"

namespace ckptscope::ui {

enum class DriftOrder : std::uint8_t { Model, Name, Largest, MostUnusual, OfOneSave };

/// Which rows of a grid the drift map lists, and in what order.
struct DriftListing {
    DriftOrder order = DriftOrder::Model;
    /// The save whose column `DriftOrder::OfOneSave` sorts by.
    std::string sorted_save;
    std::string search;
    /// Stored names that are listed even if the search does not find them.
    std::set<std::string> always_listed;
    bool lists_slots = false;
    /// The titles of the groups that the user has toggled. Groups start expanded only during a search.
    std::set<std::string> toggled;

    bool is_expanded(const DriftRow& group) const { return toggled.contains(group.title) == search.empty(); }
    void set_expanded(const DriftRow& group, bool on);

    /// Each group is followed by its variables if it is expanded.
    std::vector<const DriftRow*> rows_of(const DriftGrid& grid) const;
    /// The variables that these rows stand for, each once. A group stands for those that it would list.
    std::vector<const DriftRow*> variables_of(const DriftGrid& grid,
                                              std::span<const DriftRow* const> rows) const;
    /// What to say if no row is listed.
    QString why_empty(const DriftGrid& grid) const;
    bool lists(const DriftGrid& grid, const DriftRow& variable, const NameSearch& finder) const;
};

/// The values at the two ends of the colour scale. A few extreme cells are left out.
Range range_of_shades(const DriftGrid& grid, std::span<const DriftRow* const> rows);

}  // namespace ckptscope::ui

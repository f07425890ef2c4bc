#pragma once

#include <QString>

#include <string>
#include <vector>

namespace ckptscope::ui {

/// A column of the layer grid. The examples are for the module `mlp.down_proj`.
struct ModuleColumn {
    /// Empty for the column that holds all vectors.
    std::string module;
    /// "down"
    QString title;
    /// "mlp". Neighbours with the same scope share a heading. Empty for a column that stands alone.
    QString scope;
};

/// Gives the modules of a layer short titles, and puts them in the order in which a layer usually applies
/// them.
std::vector<ModuleColumn> module_columns(const std::vector<std::string>& modules);

/// "Attention" for `self_attn`. A scope that has no usual name keeps its own.
QString scope_title(const QString& scope);
/// "norms", "biases" or "vectors", for the column of the variables with these names.
QString vectors_title(const std::vector<std::string>& names);
/// "Output head" for `lm_head`. A module that has no usual name keeps its own.
QString outside_title(const std::string& module);

}  // namespace ckptscope::ui

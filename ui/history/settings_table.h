#pragma once

#include "ui/history/overlays.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The config entries and hyperparameters in which the overlaid runs differ from the current one.
class SettingsTable : public RowsTable {
public:
    explicit SettingsTable(Session& session);

    void refresh(const Overlays& overlays);
};

}  // namespace ckptscope::ui

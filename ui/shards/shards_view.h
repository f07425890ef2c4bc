#pragma once

#include "ui/shards/shard_map.h"
#include "ui/shards/shard_navigator.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/fact_list.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// Shows which file holds which bytes, and which files are unbalanced or damaged.
class ShardsView : public QWidget {
    Q_OBJECT

public:
    explicit ShardsView(Session& session);

Q_SIGNALS:
    /// The user wants to see the selected variable's values.
    void values_wanted();

private:
    QWidget* make_files_pane();
    QWidget* make_variable_pane();

    /// Like `go_to`, and also selects the variable at that position.
    void choose(const ShardMap::Position& position);
    void go_to(const ShardMap::Position& position);
    /// Goes to the selected variable's bytes in the shard, if it has any.
    void go_to_shard(std::size_t shard);
    void go_to_extent(PieceId id, const Extent& extent);
    void follow_selection();
    void list_pieces();
    std::vector<Cell> piece_row(std::size_t shard, const Placement& placement) const;

    Session* session_;
    ShardMap::Position position_;
    ShardStates* states_ = new ShardStates(*session_, this);
    ShardNavigator* navigator_ = new ShardNavigator(*states_);
    ShardMap* map_ = new ShardMap(*states_);
    RowsTable* table_;
    Label* shard_title_ = named("Selected file", heading());
    Label* shard_note_ = caption();
    Label* variable_title_ = new Label({.type = Type::PaneTitle});
    Label* variable_note_ = caption();
    FactList* facts_ = new FactList("Storage of the variable");
};

}  // namespace ckptscope::ui

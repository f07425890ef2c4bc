#pragma once

#include "ui/shards/shard_overview.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// For a save with more files than fit on the screen: names the files in trouble, shows an overview of all,
/// and finds one by its rank or name. It is hidden for other saves.
class ShardNavigator : public QWidget {
    Q_OBJECT

public:
    explicit ShardNavigator(const ShardStates& states);

    void set_current(std::size_t shard);

Q_SIGNALS:
    void chosen(std::size_t shard);

private:
    void take_troubles();
    void go_to_next_trouble();
    /// Goes to the first file that matches the typed text, from `start` on and then from the top.
    void find_from(std::size_t start);

    const ShardStates* states_;
    std::size_t current_ = 0;
    ShardOverview* overview_ = new ShardOverview(*states_);
    Label* headline_ = named("State of the files", new Label({.strong = true}));
    QPushButton* next_ = side_button("Show next", true);
    EntryField* search_ = new EntryField("Go to a rank or file", "Rank or file", 112);
};

}  // namespace ckptscope::ui

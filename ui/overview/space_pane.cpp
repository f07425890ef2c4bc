#include "ui/overview/space_pane.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "ui/overview/run_cells.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

/// The parts of a disk side by side, with their sizes below.
class SpacePane::Bar final : public QWidget {
public:
    struct Sizes {
        std::uint64_t kept = 0;
        std::uint64_t prunable = 0;
        std::uint64_t trash = 0;
        Space disk;
    };

    Bar() {
        setAccessibleName("Disk");
        setFixedHeight(px(42));
    }

    void show_sizes(const Sizes& sizes) {
        sizes_ = sizes;
        QStringList texts;
        for (const Part& part : parts()) {
            texts << qformat("%1 %2", part.title, byte_text(part.bytes));
        }
        setAccessibleDescription(texts.join(", "));
        setToolTip(plain_tooltip(texts.join('\n')));
        update();
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        const std::vector<Part> all = parts();
        const double total = std::accumulate(all.begin(), all.end(), 1.0, [](double sum, const Part& part) {
            return sum + static_cast<double>(part.bytes);
        });
        // Even a tiny part gets a sliver.
        const double least = px(3);
        const double shared = width() - (least * static_cast<double>(all.size()));
        double left = 0;
        QRect key(0, px(22), width(), px(18));
        for (const Part& part : all) {
            const double length =
                part.bytes > 0 ? least + std::floor(shared * static_cast<double>(part.bytes) / total) : 0;
            painter.fillRect(QRectF(left, px(3), std::max(0.0, length - 1), px(12)), part.colour);
            left += length;
            const QString size = qstr(byte_text(part.bytes));
            if (px(20) + text_width(part.title + size, kLabelStyle) <= key.width()) {
                painter.fillRect(QRect(key.left(), key.center().y() - px(3), px(8), px(8)), part.colour);
                key.setLeft(key.left() + px(13));
                key.setLeft(key.left() + px(5) + draw_text(painter, key, part.title, kLabelStyle));
                key.setLeft(key.left() + px(14) + draw_text(painter, key, size, {.type = Type::Small}));
            }
        }
    }

private:
    struct Part {
        QString title;
        std::uint64_t bytes = 0;
        QColor colour;
    };

    std::vector<Part> parts() const {
        const auto& [kept, prunable, trash, disk] = sizes_;
        std::vector<Part> all = {{"To keep", kept, theme().scope(0)}};
        if (disk.total > 0 || prunable > 0) {
            all.push_back({"Can be pruned", prunable, theme().scope(0, true)});
        }
        if (trash > 0) {
            all.push_back({"Trash", trash, theme().muted});
        }
        if (const std::uint64_t used = disk.total - std::min(disk.total, disk.free); disk.total > 0) {
            all.push_back({"Other files", used - std::min(used, kept + prunable + trash),
                           theme().over_surface(theme().faint, 0.5F)});
            all.push_back({"Free", disk.free, theme().over_surface(theme().faint, 0.2F)});
        }
        return all;
    }

    Sizes sizes_;
};

SpacePane::SpacePane() : bar_(new Bar) {
    for (const bool keeps_best : {true, false}) {
        for (const std::uint64_t last : {1U, 2U, 3U, 5U, 10U}) {
            rule_->addItem(rules_.emplace_back(KeepRule{.last = last, .keeps_best = keeps_best}).text());
        }
    }
    rule_->setCurrentIndex(1);
    empty_trash_->setToolTip("The trash takes up space until it is emptied");
    QSizePolicy policy = empty_trash_->sizePolicy();
    policy.setRetainSizeWhenHidden(true);
    empty_trash_->setSizePolicy(policy);
    QWidget* disk = stack({strip({taken_, share_, kStretch, empty_trash_}, QMargins()), bar_}, nullptr);
    QWidget* line = ui::rule();
    line->setMaximumHeight(QWIDGETSIZE_MAX);
    line->setFixedWidth(1);
    pruning_ = strip(
        {line, stack({freed_, strip({caption("If each run keeps"), rule_}, QMargins(0, 3, 0, 3)), remark_},
                     nullptr)},
        QMargins());
    pruning_->layout()->setSpacing(px(20));
    QWidget* row = strip({disk, pruning_}, 10, 8);
    row->layout()->setSpacing(px(20));
    qobject_cast<QBoxLayout*>(row->layout())->setStretchFactor(disk, 1);
    set_content(this, row);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    remark_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    connect(rule_, &QComboBox::currentIndexChanged, this, &SpacePane::rule_chosen);
    connect(empty_trash_, &QPushButton::clicked, this, &SpacePane::emptying_wanted);
}

void SpacePane::show_folder(const OpenFolder& folder, bool can_be_changed) {
    Bar::Sizes sizes{.disk = folder.search() ? folder.search()->space : Space()};
    std::uint64_t bytes = 0;
    std::size_t saves = 0;
    std::size_t left_out = 0;
    std::size_t unread = 0;
    for (const FolderRun& run : folder.runs() | std::views::values) {
        const RunSummary::Total pruned = prunable_in(run, rule());
        bytes += run.found.bytes;
        saves += pruned.saves;
        sizes.prunable += pruned.bytes;
        sizes.trash += run.summary ? run.summary->trash_bytes : 0;
        left_out += run.needs_attention() && !run.found.is_model ? 1U : 0U;
        unread += run.summary || run.failure ? 0U : 1U;
    }
    sizes.kept = bytes - std::min(bytes, sizes.prunable);
    bar_->show_sizes(sizes);
    taken_->set_text(qformat("Saves take %1", byte_text(bytes)));
    const double share =
        static_cast<double>(bytes) / static_cast<double>(std::max<std::uint64_t>(sizes.disk.total, 1));
    share_->set_text(sizes.disk.total == 0 || share > 1
                         ? QString()
                         : qformat("%1 of the %2 disk",
                                   share < 0.01 ? "under 1%" : QString::number(100 * share, 'f', 0) + "%",
                                   byte_text(sizes.disk.total)));
    empty_trash_->setVisible(sizes.trash > 0);
    pruning_->setVisible(can_be_changed);
    freed_->set_text(qformat(unread > 0 ? "Pruning could free %1 so far" : "Pruning could free %1",
                             byte_text(sizes.prunable)));
    QString remark =
        saves > 0 ? qformat("That deletes up to %1.", count_of(saves, "save")) : "That deletes no save.";
    if (left_out > 0) {
        remark += left_out == 1 ? " The run that needs attention is left out."
                                : qformat(" The %1 runs that need attention are left out.", left_out);
    }
    remark_->set_text(remark);
}

}  // namespace ckptscope::ui

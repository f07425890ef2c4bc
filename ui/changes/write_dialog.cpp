#include <QMenu>
#include <QScrollArea>

#include <ranges>

#include "core/model/tensor/float_rounding.h"
#include "ui/changes/cast_pane.h"
#include "ui/changes/destination_pane.h"
#include "ui/changes/dialogs.h"
#include "ui/changes/plan_dialog.h"
#include "ui/changes/restore_pane.h"
#include "ui/session/changes.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

class WriteDialog final : public PlanDialog {
public:
    WriteDialog(Session& session, Draft draft, QWidget* parent);

private:
    QWidget* make_options();
    QWidget* make_float_options();
    QWidget* make_average_button();
    QWidget* make_table_options();
    void show_preview(const Preview& preview);

    Draft draft_;
    DestinationPane* destination_;
    RestorePane* restore_ = nullptr;
    CastPane* cast_ = new CastPane(session());
};

WriteDialog::WriteDialog(Session& session, Draft draft, QWidget* parent)
    : PlanDialog(session, draft.restorations.empty() ? "Save as" : "Review restore", "Write", parent),
      draft_(std::move(draft)),
      destination_(new DestinationPane(
          session, draft_.base,
          draft_.restorations.empty() ? Destination::Kind::Out : Destination::Kind::Into)) {
    if (!draft_.restorations.empty()) {
        restore_ = new RestorePane(session, draft_);
        connect(restore_, &RestorePane::changed, this, &PlanDialog::replan);
    }
    auto* keep = new QPushButton("Keep in draft");
    add_button(keep);
    connect(keep, &QPushButton::clicked, this, [this, &session] {
        std::erase_if(draft_.restorations, [](const Restoration& each) {
            return each.targets.empty() || each.source.path.empty();
        });
        session.changes().keep(draft_);
        reject();
    });
    connect(destination_, &DestinationPane::changed, this, &PlanDialog::replan);
    connect(this, &PlanDialog::committed, this,
            [this, &session] { session.changes().forget(draft_.base.path); });

    QWidget* rest = stack({cast_}, cast_);
    QWidget* choices =
        stack({destination_, make_options(), make_table_options(), make_float_options(), rest}, rest);
    auto* scrolled = new QScrollArea;
    scrolled->setFrameShape(QFrame::NoFrame);
    scrolled->setWidgetResizable(true);
    scrolled->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scrolled->setWidget(choices);
    fill_with(choices, QPalette::Base);
    set_summary(qformat("Start from %1.", draft_.base.name));
    connect(this, &PlanDialog::previewed, this, &WriteDialog::show_preview);
    present(restore_, scrolled, [this] {
        Destination destination = destination_->destination();
        destination.force = is_forced();
        return request::Write{draft_, std::move(destination)};
    });
}

QWidget* WriteDialog::make_options() {
    const std::vector<FormatInfo> formats = session().backend()->writable_formats();
    QComboBox* format = combo_box("Format", {"As it is"});
    for (const FormatInfo& info : formats) {
        format->addItem(qstr(info.title));
        format->setCurrentIndex(info.id == draft_.format ? format->count() - 1 : format->currentIndex());
    }
    auto* shards = new NumberField("Shards", "same");
    shards->setText(draft_.shards ? QString::number(*draft_.shards) : QString());
    QComboBox* ids = combo_box("Ids", {"Unknown", "By mod", "By div"});
    ids->setCurrentIndex(draft_.ids ? static_cast<int>(*draft_.ids) + 1 : 0);
    ids->setToolTip(
        plain_tooltip("Checkpoints do not record this. embedding_lookup uses mod unless it is given \"div\". "
                      "For a variable that is not an embedding, choose div."));
    QCheckBox* strips = check_box("Leave out the optimizer's state");
    strips->setChecked(draft_.strips_optimizer);

    const auto take = [this, formats, format, shards, ids, strips] {
        draft_.format = format->currentIndex() > 0
                            ? formats.at(static_cast<std::size_t>(format->currentIndex() - 1)).id
                            : "";
        draft_.shards = shards->number();
        draft_.ids =
            ids->currentIndex() > 0 ? std::optional(static_cast<Ids>(ids->currentIndex() - 1)) : std::nullopt;
        draft_.strips_optimizer = strips->isChecked();
        replan();
    };
    connect(format, &QComboBox::currentIndexChanged, this, take);
    connect(shards, &QLineEdit::textChanged, this, take);
    connect(ids, &QComboBox::currentIndexChanged, this, take);
    connect(strips, &QCheckBox::toggled, this, take);

    QWidget* strategy_row = strip({caption("Partition strategy"), ids, kStretch}, 2, 2);
    const auto is_dense = [this](const auto& entry) {
        return !session().document() || !table_named(session().document()->checkpoint, entry.first);
    };
    if (std::ranges::none_of(draft_.partitions, is_dense) && draft_.restorations.empty()) {
        strategy_row->hide();
    }
    return stack({strip({heading("Options")}, 12, 4),
                  strip({caption("Format"), format, caption("  Shards"), shards, kStretch}, 2, 2),
                  strategy_row, strip({strips}, 4, 8)},
                 nullptr);
}

QWidget* WriteDialog::make_float_options() {
    QComboBox* cast = combo_box("Floats", {"As they are"});
    for (const DType type : kFloatTypes) {
        cast->addItem(qstr(name_of(type)));
        cast->setCurrentIndex(type == draft_.cast ? cast->count() - 1 : cast->currentIndex());
    }
    connect(cast, &QComboBox::currentIndexChanged, this, [this](int index) {
        draft_.cast =
            index > 0 ? std::optional(kFloatTypes.at(static_cast<std::size_t>(index - 1))) : std::nullopt;
        replan();
    });
    return strip({caption("Floats"), cast, make_average_button(), kStretch}, 2, 8);
}

QWidget* WriteDialog::make_average_button() {
    auto* button = side_button({});
    button->setObjectName("dropdown");
    button->setAccessibleName("Average with");
    button->setMenu(new QMenu(button));
    const auto retitle = [this, button] {
        button->setText(draft_.averaged.empty()
                            ? "Average with"
                            : qformat("Mean of %1", count_of(draft_.averaged.size() + 1, "save")));
    };
    const std::span<const Save> saves =
        session().run() != nullptr ? session().run()->saves : std::span<const Save>();
    for (const Save& save : saves | std::views::reverse) {
        if (save.state != SaveState::Complete || save.path == draft_.base.path) {
            continue;
        }
        QAction* action = button->menu()->addAction(without_mnemonics(qstr(save.name)));
        action->setCheckable(true);
        action->setChecked(std::ranges::count(draft_.averaged, save.path, &CheckpointName::path) > 0);
        connect(action, &QAction::toggled, this,
                [this, retitle, other = CheckpointName{save.path, save.name}](bool is_on) {
                    std::erase_if(draft_.averaged,
                                  [&other](const CheckpointName& each) { return each.path == other.path; });
                    if (is_on) {
                        draft_.averaged.push_back(other);
                    }
                    retitle();
                    replan();
                });
    }
    retitle();
    button->setEnabled(!button->menu()->isEmpty());
    return button;
}

QWidget* WriteDialog::make_table_options() {
    QCheckBox* filtered = check_box("Leave out the keys that no filter has admitted");
    filtered->setChecked(draft_.drops_filtered);
    auto* least = new NumberField("Least frequency", "–", 64);
    least->setText(draft_.least_count ? QString::number(*draft_.least_count) : QString());
    const auto take = [this, filtered, least] {
        draft_.drops_filtered = filtered->isChecked();
        draft_.least_count = least->number();
        replan();
    };
    connect(filtered, &QCheckBox::toggled, this, take);
    connect(least, &QLineEdit::textChanged, this, take);
    QWidget* options =
        stack({strip({filtered}, 0, 2),
               strip({caption("Keep the keys seen at least"), least, caption("times"), kStretch}, 2, 8)},
              nullptr);
    if (!session().document() || session().document()->checkpoint.tables.empty()) {
        options->hide();
    }
    return options;
}

void WriteDialog::show_preview(const Preview& preview) {
    cast_->show_draft(preview.draft);
    if (restore_ != nullptr && preview.draft.base) {
        restore_->show_matches(preview.draft, preview.matches, preview.suggestions);
    }
    if (preview.plans.empty()) {
        set_verb("Write");
        set_summary(qformat("Start from %1.", draft_.base.name));
        return;
    }
    const QString name = qstr(
        std::ranges::find(preview.plans[0].steps, Step::Action::Write, &PlanSummary::Entry::action)->save);
    set_verb(without_mnemonics(qformat("Write %1", name.size() > 32 ? "…" + name.right(31) : name)));
}

}  // namespace

PlanDialog* review_draft(Session& session, Draft draft, QWidget* parent) {
    return new WriteDialog(session, std::move(draft), parent);
}

}  // namespace ckptscope::ui

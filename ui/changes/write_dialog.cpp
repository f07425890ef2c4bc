#include "ui/changes/write_dialog.h"

#include <QEvent>
#include <QRegularExpression>

#include "ui/changes/dialogs.h"
#include "ui/session/changes.h"
#include "ui/style/text.h"
#include "ui/widgets/disclosure.h"
#include "ui/widgets/save_chooser.h"

namespace ckptscope::ui {
namespace {

/// As tall as its content, and scrolls only where there is no room for that.
class FittingScrollArea final : public QScrollArea {
public:
    explicit FittingScrollArea(QWidget* content) {
        setFrameShape(QFrame::NoFrame);
        setWidgetResizable(true);
        setFocusPolicy(Qt::NoFocus);
        setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
        setWidget(content);
        fill_with(content, QPalette::Base);
    }

    QSize sizeHint() const override { return widget()->sizeHint(); }

protected:
    bool viewportEvent(QEvent* event) override {
        if (event->type() == QEvent::LayoutRequest) {
            updateGeometry();
        }
        return QScrollArea::viewportEvent(event);
    }
};

}  // namespace

WriteDialog::WriteDialog(Session& session, Draft draft, const QString& title, const QString& verb,
                         Destination::Kind preferred, QWidget* parent)
    : PlanDialog(session, title, verb, parent),
      draft_(std::move(draft)),
      destination_(new DestinationPane(session, draft_.base, preferred)) {
    connect(keep_, &QPushButton::clicked, this, [this, &session] {
        session.changes().keep(chosen_draft());
        reject();
    });
    connect(this, &PlanDialog::committed, this, [this, &session] {
        if (draft_.base.path == opened_path_) {
            session.changes().forget(opened_path_);
        }
    });
}

void WriteDialog::present_with(QWidget* table, QWidget* side, OptionRows* usual,
                               std::vector<OptionRows*> advanced) {
    usual_ = usual;
    advanced_ = std::move(advanced);
    auto* choices = new QWidget;
    stack({}, nullptr, choices);
    auto* column = qobject_cast<QBoxLayout*>(choices->layout());
    if (table != nullptr) {
        column->addWidget(table, 1);
    }
    column->addSpacing(px(8));
    column->addWidget(destination_);
    if (usual_ != nullptr) {
        column->addWidget(usual_);
    }
    column->addWidget(make_advanced());
    column->addStretch();

    connect(destination_, &DestinationPane::changed, this, &PlanDialog::replan);
    connect(&options_, &DraftOptions::changed, this, &PlanDialog::replan);
    connect(this, &PlanDialog::previewed, this, &WriteDialog::follow_preview);
    set_remedy([this](const Error& /*refusal*/) { return offer_; });
    follow_options({});
    present(choices, side, [this] {
        keep_->setEnabled(false);
        Draft chosen = chosen_draft();
        keep_->setEnabled(can_be_kept(chosen));
        require_ready(chosen);
        planned_ = std::move(chosen);
        Destination destination = destination_->destination();
        destination.force = is_forced();
        return request::Write{planned_, std::move(destination)};
    });
    if (usual_ != nullptr) {  // Only now, or the dialog would keep room for its table.
        column->insertWidget(column->indexOf(usual_) + 1, cast_, 1);
    }
}

void WriteDialog::resizeEvent(QResizeEvent* event) {
    PlanDialog::resizeEvent(event);
    // A small dialog grows with its options, and its buttons must stay over the window.
    const QRect room = parentWidget()->window()->geometry();
    if (isVisible() && geometry().bottom() > room.bottom() && height() <= room.height()) {
        move(x(), y() - (geometry().bottom() - room.bottom()) - px(8));
    }
}

QWidget* WriteDialog::make_advanced() {
    QWidget* content = stack({}, nullptr);
    for (OptionRows* rows : advanced_) {
        content->layout()->addWidget(rows);
        connect(rows, &OptionRows::changed, this, &PlanDialog::replan);
    }
    if (usual_ == nullptr) {
        content->layout()->addWidget(cast_);
    }
    content->layout()->addWidget(titled_row(
        caption("Later"), {keep_, caption("Closes this dialog, and writes nothing yet"), kStretch}));
    folded_ = new FittingScrollArea(content);
    disclosure_ = new Disclosure("Advanced", {}, folded_);
    return disclosure_;
}

bool WriteDialog::can_be_kept(const Draft& chosen) const {
    const auto lacks_a_source = [](const Restoration& each) { return each.source.path.empty(); };
    return chosen.base.path == opened_path_ && std::ranges::none_of(chosen.restorations, lacks_a_source);
}

void WriteDialog::follow_preview(const Preview& preview) {
    show_preview(preview);
    options_.take_preview(preview);
    cast_->show_draft(preview.draft);
    follow_options(preview.refusal ? preview.refusal->problem().hint : Hint());
    offer_ = preview.refusal ? offer_for(preview) : std::nullopt;
    destination_->show_preview(preview);
}

void WriteDialog::follow_options(const Hint& hint) {
    if (usual_ != nullptr) {
        usual_->refresh(hint);
    }
    QStringList topics;
    QWidget* offered = nullptr;
    for (OptionRows* rows : advanced_) {
        QWidget* own = rows->refresh(hint);
        offered = offered != nullptr ? offered : own;
        topics << rows->topics();
    }
    disclosure_->set_hint(capitalised(topics.join(", ")));
    // An option that is set must not apply unseen.
    const bool was_set =
        std::exchange(has_set_options_, std::ranges::any_of(advanced_, &OptionRows::is_any_set));
    if (offered != nullptr || (has_set_options_ && !was_set)) {
        disclosure_->set_open(true);
    }
    if (offered != nullptr) {
        QTimer::singleShot(0, offered, [this, offered] { folded_->ensureWidgetVisible(offered, 0, 0); });
    }
}

std::optional<Banner::Step> WriteDialog::offer_for(const Preview& preview) {
    if (destination_->kind() == Destination::Kind::Out ||
        !preview.refusal->problem().hint.offers(ckptscope::Remedy::Out)) {
        return std::nullopt;
    }
    return Banner::Step{"Write it elsewhere", [this] { destination_->write_elsewhere(); }};
}

void WriteDialog::describe_destination(const PlanSummary& plan, PlanDescription& description) const {
    if (destination_->kind() == Destination::Kind::Out) {
        description.sentences << qformat("It goes to %1, and no existing save is changed.", plan.written);
    } else if (destination_->kind() == Destination::Kind::InPlace) {
        description.sentences << qformat("It replaces %1.", save_in_a_sentence(draft_.base));
    }
    PlanSummary rest = plan;
    std::erase_if(rest.notes, [&](const std::string& note) {
        // For a run's next save, the counter and how to resume matter most. The rest stays folded.
        const bool is_lesser =
            plan.written_step && note != plan.advice && note.find("to match the name") == std::string::npos;
        return is_lesser || std::ranges::count(description.covered, note) > 0;
    });
    const PlanDescription general = describe_plan(rest);
    if (!general.sentences.isEmpty()) {
        description.sentences << general.sentences.join(' ');
    }
    std::ranges::copy(general.covered, std::back_inserter(description.covered));
}

QString WriteDialog::save_in_a_sentence(const CheckpointName& save) const {
    static const QRegularExpression counted(R"(^[A-Z][a-z]+ \d)");
    const QString title = title_of_save(session(), save).text;
    return title != qstr(save.name) && counted.match(title).hasMatch()
               ? title.left(1).toLower() + title.mid(1)
               : title;
}

QString written_name(const PlanSummary& plan) {
    const QString name =
        qstr(std::ranges::find(plan.steps, Step::Action::Write, &PlanSummary::Entry::action)->save);
    return without_mnemonics(name.size() > 32 ? "…" + name.right(31) : name);
}

PlanDialog* review_draft(Session& session, Draft draft, QWidget* parent) {
    const auto review = draft.restorations.empty() ? review_saving : review_restore;
    return review(session, std::move(draft), parent);
}

}  // namespace ckptscope::ui

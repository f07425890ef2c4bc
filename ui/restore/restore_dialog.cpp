#include "core/base/path.h"
#include "ui/changes/write_dialog.h"
#include "ui/restore/base_reader.h"
#include "ui/restore/restore_cells.h"
#include "ui/restore/restore_summary.h"
#include "ui/restore/restore_table.h"
#include "ui/restore/row_dialogs.h"
#include "ui/restore/source_options.h"
#include "ui/restore/tick_tree.h"
#include "ui/session/changes.h"
#include "ui/style/text.h"
#include "ui/widgets/save_chooser.h"

namespace ckptscope::ui {
namespace {

class RestoreDialog final : public WriteDialog {
public:
    RestoreDialog(Session& session, Draft first, QWidget* parent);

protected:
    Draft chosen_draft() const override;
    void require_ready(const Draft& chosen) const override;
    void show_preview(const Preview& preview) override;
    std::optional<Banner::Step> offer_for(const Preview& preview) override;

private:
    QWidget* make_table();
    void follow_search();
    /// The refused variables that have this fit and the first one's source.
    Items refused_as(Match::Fit fit) const;
    /// The same, for those whose choice by vocabulary lacks a file.
    Items lacking_a_vocabulary() const;
    Items with_the_first_source(Items items) const;
    void use_carried_vocabularies(const Items& items);

    /// The dialog's last child, so that it outlives the widgets that read it.
    RestoreChoices* choices_ = new RestoreChoices(draft());
    TickTree* tree_;
    RestoreTable* table_ = new RestoreTable(session(), *choices_, draft().base.path);
    SourceOptions* source_options_ = new SourceOptions(draft(), *choices_);
    BaseReader reader_{session(), draft(), *choices_};
    JobSlot finding_{session().jobs()};
    bool waits_for_the_search_ = false;
};

RestoreDialog::RestoreDialog(Session& session, Draft first, QWidget* parent)
    : WriteDialog(session, std::move(first), "Restore variables", "Restore", Destination::Kind::Into, parent),
      tree_(new TickTree(session, *choices_, qformat("Variables in %1", save_in_a_sentence(draft().base)))) {
    auto* advanced = new OptionRows;
    options().add_strategy(*advanced);
    options().add_format(*advanced);
    options().add_shards(*advanced);
    options().add_optimizer(*advanced);
    options().add_keys(*advanced);
    options().add_average(*advanced, false);
    options().add_adapter(*advanced, false);
    destination().add_run_options(*advanced);

    connect(choices_, &RestoreChoices::edited, this, &PlanDialog::replan);
    connect(tree_, &TickTree::filtered, this, &RestoreDialog::follow_search);
    set_describer([this](const Preview& preview) {
        PlanDescription description =
            describe_restore(planned(), preview, std::bind_front(&RestoreDialog::save_in_a_sentence, this));
        describe_destination(preview.plans.at(0), description);
        return description;
    });
    const bool is_of_the_run =
        session.run() != nullptr && is_within(draft().base.path, session.run()->folder);
    const QString base = save_in_a_sentence(draft().base);
    const QString run = is_of_the_run ? qstr(session.item()->title) : QString();
    setWindowTitle("Restore variables in " + (is_of_the_run ? run + ", " : QString()) + base);
    set_summary("Starts from " + (is_of_the_run ? run + " at " : QString()) + base +
                ". Copies the ticked variables from another save into a new save. The rest of the model "
                "stays as it is.");
    present_with(make_table(), tree_, nullptr, {source_options_, advanced});
    choices_->setParent(this);
    tree_->setFocus();
}

QWidget* RestoreDialog::make_table() {
    auto* all_from = new SaveChooser(session(), "Take all from");
    all_from->exclude(draft().base.path);
    Label* count = named("Restored count", caption());
    connect(all_from, &SaveChooser::chosen, this, [this](const CheckpointName& source) {
        if (choices_->variables()) {
            choices_->set_source(choices_->picked(), source);
        }
    });
    connect(choices_, &RestoreChoices::changed, count, [this, count, all_from] {
        const std::size_t picked = choices_->picked().size();
        count->set_text(picked > 0 ? qstr(count_of(picked, "variable")) : QString());
        all_from->set_current(choices_->common_source());
    });
    return stack(
        {strip({heading("What will be restored"), count, kStretch, caption("Take all from"), all_from}, 6, 6),
         table_, rule()},
        table_);
}

Draft RestoreDialog::chosen_draft() const {
    Draft chosen = draft();
    if (choices_->variables()) {
        chosen.restorations = choices_->restorations();
        for (Restoration& restoration : chosen.restorations) {
            source_options_->apply_to(restoration);
        }
    }
    return chosen;
}

void RestoreDialog::require_ready(const Draft& chosen) const {
    if (tree_->has_unused_search()) {
        throw bad_request(
            "you have searched for “" + tree_->search().toStdString() + "”, and ticked nothing by it",
            "Tick what you want of it, or clear the search.");
    }
    if (chosen.restorations.empty()) {
        throw bad_request("nothing is ticked yet", "Tick the variables to restore, on the left.");
    }
}

void RestoreDialog::follow_search() {
    if (waits_for_the_search_ || tree_->has_unused_search()) {
        replan();
    }
}

void RestoreDialog::show_preview(const Preview& preview) {
    waits_for_the_search_ = tree_->has_unused_search();
    if (choices_->variables() && !waits_for_the_search_) {
        choices_->take_preview(preview);
    }
    if (preview.forecast && preview.forecast->unchecked > 0) {
        reader_.read_for_the_plan(preview.draft.base, [this] {
            if (isVisible() && !is_committing()) {
                replan();
            }
        });
    }
    if (preview.plans.empty()) {
        set_verb("Restore");
    } else if (const PlanSummary& plan = preview.plans[0]; plan.written_step) {
        set_verb(qformat("Restore as %1 %2", destination().unit(), *plan.written_step));
    } else {
        set_verb(destination().kind() == Destination::Kind::InPlace ? "Restore in place"
                                                                    : "Restore as " + written_name(plan));
    }
}

std::optional<Banner::Step> RestoreDialog::offer_for(const Preview& preview) {
    using Offer = Banner::Step;
    if (waits_for_the_search_) {  // The button that ticks the matches is under the search.
        return Offer{"Clear the search", [this] { tree_->clear_search(); }};
    }
    if (const Items items = refused_as(Match::Fit::OtherVocabulary); !items.empty()) {
        return Offer{"By vocabulary", [this, items] { use_carried_vocabularies(items); }};
    }
    if (const Items items = lacking_a_vocabulary(); !items.empty()) {
        return Offer{"Choose the vocabularies…", [this, items] {
                         if (items == lacking_a_vocabulary()) {
                             ask_for_vocabularies(this, session(), *choices_, items);
                         }
                     }};
    }
    if (const RestorablesPtr& variables = choices_->variables()) {
        if (const std::optional<Restorables::Item> item =
                variables->item_for(preview.refusal->problem().variable);
            item && choices_->is_undecided(*item)) {
            return Offer{"Answer…", [this, item] { table_->ask_for_rows(*item); }};
        }
    }
    if (const auto missing = std::ranges::find(preview.matches, Match::Fit::Missing, &Match::fit);
        missing != preview.matches.end() && !preview.suggestions.empty()) {
        return Offer{"Rename " + rules_text({preview.suggestions[0]}),
                     [this, source = planned().restorations.at(missing->restoration).source.path,
                      rule = preview.suggestions[0]] { source_options_->add_rename(source, rule); }};
    }
    return WriteDialog::offer_for(preview);
}

Items RestoreDialog::with_the_first_source(Items items) const {
    const std::string source = items.empty() ? "" : choices_->pick(items[0])->source.path;
    std::erase_if(items, [&](Restorables::Item item) { return choices_->pick(item)->source.path != source; });
    return items;
}

Items RestoreDialog::refused_as(Match::Fit fit) const {
    Items items = choices_->picked();
    std::erase_if(items, [this, fit](Restorables::Item item) {
        const Match* refusal = refusal_of(*choices_, item);
        return refusal == nullptr || refusal->fit != fit;
    });
    return with_the_first_source(std::move(items));
}

Items RestoreDialog::lacking_a_vocabulary() const {
    Items items = choices_->picked();
    std::erase_if(items, [this](Restorables::Item item) {
        const RowChoice& rows = choices_->pick(item)->rows;
        return rows.kind != RowChoice::Kind::ByVocabulary ||
               !(rows.vocabulary_from.empty() || rows.vocabulary_to.empty());
    });
    return with_the_first_source(std::move(items));
}

void RestoreDialog::use_carried_vocabularies(const Items& items) {
    if (choices_->pick(items.at(0)) == nullptr) {
        return;
    }
    finding_.start(
        "Looking for the vocabularies",
        session().backend_call(carried_vocabularies, choices_->pick(items[0])->source.path,
                               choices_->variables()->stored()),
        [this, items](const RowChoice& rows) { choices_->set_rows(items, rows); }, session().reporter());
}

}  // namespace

PlanDialog* review_restore(Session& session, Draft draft, QWidget* parent) {
    return new RestoreDialog(session, std::move(draft), parent);
}

}  // namespace ckptscope::ui

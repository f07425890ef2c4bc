#include "core/base/path.h"
#include "ui/changes/dialogs.h"
#include "ui/changes/write_dialog.h"
#include "ui/style/text.h"
#include "ui/widgets/save_chooser.h"

namespace ckptscope::ui {
namespace {

class SaveAsDialog final : public WriteDialog {
public:
    SaveAsDialog(Session& session, Draft first, QWidget* parent);

protected:
    void show_preview(const Preview& preview) override;

private:
    void follow_draft();
    void add_merging_into_a_base(OptionRows& rows);
    void merge_into(const CheckpointName& model);
    std::string merged_path() const;
    PlanDescription describe(const Preview& preview) const;

    CheckpointName opened_;
};

SaveAsDialog::SaveAsDialog(Session& session, Draft first, QWidget* parent)
    : WriteDialog(session, std::move(first), "Save as", "Write", Destination::Kind::Out, parent),
      opened_(draft().base) {
    auto* usual = new OptionRows;
    options().add_format(*usual);
    options().add_optimizer(*usual);
    options().add_adapter(*usual, true);
    add_merging_into_a_base(*usual);
    auto* advanced = new OptionRows;
    options().add_strategy(*advanced);
    options().add_shards(*advanced);
    options().add_keys(*advanced);
    options().add_average(*advanced, true);
    destination().add_run_options(*advanced);

    set_describer([this](const Preview& preview) { return describe(preview); });
    connect(&options(), &DraftOptions::changed, this, &SaveAsDialog::follow_draft);
    follow_draft();
    setMinimumWidth(px(820));  // For the path.
    present_with(nullptr, nullptr, usual, {advanced});
}

void SaveAsDialog::follow_draft() {
    if (draft().base.path != opened_.path) {
        return;
    }
    if (draft().averaged.empty()) {
        set_title(qformat("Save %1 as", name_with_run(session(), opened_.path)));
        set_summary(qformat("Write a copy of %1, with the edits in its draft.", save_in_a_sentence(opened_)));
        return;
    }
    std::vector<std::string> paths = {opened_.path};
    std::ranges::transform(draft().averaged, std::back_inserter(paths), &CheckpointName::path);
    const std::optional<KnownRun> known = KnownRun::holding(session(), opened_.path);
    const std::vector<const Save*> own = known ? known->all_saves() : std::vector<const Save*>();
    const bool is_of_one_run = known && std::ranges::all_of(paths, [&own](const std::string& path) {
                                   return std::ranges::count(own, path, &Save::path) > 0;
                               });
    set_title(is_of_one_run ? "Average " + known->name_saves(paths)
                            : qformat("Average %1 with %2", name_with_run(session(), opened_.path),
                                      paths.size() == 2 ? name_with_run(session(), paths[1])
                                                        : qstr(count_of(paths.size() - 1, "other save"))));
    set_summary(
        qformat("Write a copy of %1, with the mean of these saves' weights.", save_in_a_sentence(opened_)));
}

void SaveAsDialog::add_merging_into_a_base(OptionRows& rows) {
    auto* model = new SaveChooser(session(), "Merge into a base model");
    model->set_placeholder("Merge into a base model…");
    model->exclude(opened_.path);
    connect(model, &SaveChooser::chosen, this, &SaveAsDialog::merge_into);
    rows.add_row({.title = "Base model",
                  .applies = [this] { return options().is_base_an_adapter(); },
                  .is_set = [this] { return draft().base.path != opened_.path; }},
                 {model, kStretch});
}

void SaveAsDialog::merge_into(const CheckpointName& model) {
    // The edits that name the adapter's variables mean nothing to the model. They stay in the adapter's
    // draft.
    draft().dropped.clear();
    draft().renames.clear();
    draft().partitions.clear();
    draft().base = model;
    draft().adapter = opened_;
    set_summary("Merge this adapter into its base model.");
    destination().offer_only_a_new_checkpoint(merged_path());
    replan();
}

/// A new folder beside the adapter's folder, or beside its run.
std::string SaveAsDialog::merged_path() const {
    const std::string place = destination().suggestion();
    const bool is_in_its_folder =
        opened_.name.starts_with("adapter_model.") && parent_path(place) == parent_path(opened_.path);
    return (is_in_its_folder ? parent_path(place) : place) + "-merged";
}

PlanDescription SaveAsDialog::describe(const Preview& preview) const {
    const Draft& saved = planned();
    const QString base = save_in_a_sentence({preview.draft.base->path, preview.draft.base->name});
    QString what = "a copy of " + base;
    if (saved.adapter) {
        what = qformat("%1 with the adapter merged in", base);
    } else if (!saved.averaged.empty()) {
        what = qformat("the mean of %1 and %2", base, count_of(saved.averaged.size(), "other save"));
    }
    PlanDescription description{
        .headline = qformat("This writes %1.", what), .icon = Icon::Check, .tone = Tone::Plain};
    if (saved.cast) {
        description.rest_of_headline = qformat("Its floats become %1.", name_of(*saved.cast));
    }
    describe_destination(preview.plans.at(0), description);
    return description;
}

void SaveAsDialog::show_preview(const Preview& preview) {
    set_verb(preview.plans.empty() ? "Write" : "Write " + written_name(preview.plans[0]));
}

}  // namespace

PlanDialog* review_saving(Session& session, Draft draft, QWidget* parent) {
    return new SaveAsDialog(session, std::move(draft), parent);
}

}  // namespace ckptscope::ui

#include "ui/changes/draft_options.h"

#include <QMenu>

#include <ranges>

#include "core/base/path.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/tensor/float_rounding.h"
#include "ui/session/known_run.h"
#include "ui/style/text.h"
#include "ui/widgets/save_chooser.h"

namespace ckptscope::ui {
namespace {

int strategy_index(std::optional<Ids> ids) {
    return ids ? static_cast<int>(*ids) + 1 : 0;
}

}  // namespace

void DraftOptions::take_preview(const Preview& preview) {
    const QSignalBlocker blocker(strategy_);
    strategy_->setCurrentIndex(strategy_index(draft_->ids));
    if (!preview.draft.base) {
        return;
    }
    base_ = preview.draft.base;
    const auto is_dense = [this](const std::string& name) {
        const std::optional<std::size_t> index = base_->index_of(name);
        return index && !base_->variables[*index].table;
    };
    const auto is_partitioned = [this](const Match& match) {
        const Variable& target = base_->variables[match.target];
        return base_->format.partitions_tables && !target.table && target.pieces.size() > 1;
    };
    moves_partitioned_rows_ = std::ranges::any_of(draft_->partitions | std::views::keys, is_dense) ||
                              std::ranges::any_of(preview.matches, is_partitioned);
}

void DraftOptions::add_format(OptionRows& rows) {
    const std::vector<FormatInfo> formats = session_->backend()->writable_formats();
    QComboBox* format = combo_box("Format", {"As it is"});
    for (const FormatInfo& info : formats) {
        format->addItem(qstr(info.title));
        format->setCurrentIndex(info.id == draft_->format ? format->count() - 1 : format->currentIndex());
    }
    QComboBox* cast = combo_box("Floats", {"As they are"});
    for (const DType type : kFloatTypes) {
        cast->addItem(qstr(name_of(type)));
        cast->setCurrentIndex(type == draft_->cast ? cast->count() - 1 : cast->currentIndex());
    }
    connect(format, &QComboBox::currentIndexChanged, this, [this, formats](int index) {
        draft_->format = index > 0 ? formats.at(static_cast<std::size_t>(index - 1)).id : "";
        Q_EMIT changed();
    });
    connect(cast, &QComboBox::currentIndexChanged, this, [this](int index) {
        draft_->cast =
            index > 0 ? std::optional(kFloatTypes.at(static_cast<std::size_t>(index - 1))) : std::nullopt;
        Q_EMIT changed();
    });
    rows.add_row({.title = "Format",
                  .topic = "format, dtype",
                  .remedies = {Remedy::Format, Remedy::Cast},
                  .is_set = [this] { return !draft_->format.empty() || draft_->cast; }},
                 {format, caption("  Floats"), cast, kStretch});
}

void DraftOptions::add_optimizer(OptionRows& rows) {
    QCheckBox* strips = check_box("Leave out the optimizer's state");
    strips->setChecked(draft_->strips_optimizer);
    connect(strips, &QCheckBox::toggled, this, [this](bool is_on) {
        draft_->strips_optimizer = is_on;
        Q_EMIT changed();
    });
    rows.add_row({.title = "Optimizer",
                  .remedies = {Remedy::StripOptimizer},
                  .applies = [this] { return base_ && has_optimizer_state(*base_); },
                  .is_set = [this] { return draft_->strips_optimizer; }},
                 {strips, kStretch});
}

/// Whether the result can be spread over several files. A single torch file stays one.
bool DraftOptions::has_shards() const {
    if (!base_) {
        return false;
    }
    const std::string_view format = draft_->format.empty() ? base_->format.id : draft_->format;
    const bool is_sharded = format == base_->format.id && main_part(*base_).shards.size() > 1;
    const auto is_shardable = [format](const FormatInfo& info) {
        return info.id == format && info.is_shardable;
    };
    return std::ranges::any_of(session_->backend()->writable_formats(), is_shardable) ||
           (is_sharded && format == "torch") ||
           (format == "paddle-pass" && std::ranges::any_of(base_->variables, [](const Variable& variable) {
                return variable.slice_count() > 1;
            }));
}

void DraftOptions::add_shards(OptionRows& rows) {
    auto* shards = new NumberField("Shards", "same");
    shards->setText(draft_->shards ? QString::number(*draft_->shards) : QString());
    connect(shards, &QLineEdit::textChanged, this, [this, shards] {
        draft_->shards = shards->number();
        Q_EMIT changed();
    });
    rows.add_row({.title = "Shards",
                  .topic = "shards",
                  .remedies = {Remedy::Shards},
                  .applies = [this] { return has_shards(); },
                  .is_set = [this] { return draft_->shards.has_value(); }},
                 {shards, kStretch});
}

void DraftOptions::add_strategy(OptionRows& rows) {
    strategy_ = combo_box("Partition strategy", {"Unknown", "By mod", "By div"});
    strategy_->setCurrentIndex(strategy_index(draft_->ids));
    strategy_->setToolTip(
        plain_tooltip("Checkpoints do not record this. embedding_lookup uses mod unless it is given \"div\". "
                      "For a variable that is not an embedding, choose div."));
    connect(strategy_, &QComboBox::currentIndexChanged, this, [this](int index) {
        draft_->ids = index > 0 ? std::optional(static_cast<Ids>(index - 1)) : std::nullopt;
        Q_EMIT changed();
    });
    rows.add_row({.title = "Partitioning",
                  .topic = "partitioning",
                  .remedies = {Remedy::IdsByMod, Remedy::IdsByDiv},
                  .applies = [this] { return moves_partitioned_rows_; },
                  .is_set = [this] { return draft_->ids.has_value(); }},
                 {strategy_, caption("How the model deals ids to the parts of a table"), kStretch});
}

void DraftOptions::add_keys(OptionRows& rows) {
    QCheckBox* filtered = check_box("Leave out those that no filter has admitted");
    filtered->setChecked(draft_->drops_filtered);
    auto* least = new NumberField("Least frequency", "–", 56);
    least->setText(draft_->least_count ? QString::number(*draft_->least_count) : QString());
    const auto take = [this, filtered, least] {
        draft_->drops_filtered = filtered->isChecked();
        draft_->least_count = least->number();
        Q_EMIT changed();
    };
    connect(filtered, &QCheckBox::toggled, this, take);
    connect(least, &QLineEdit::textChanged, this, take);
    const auto has_tables = [this] {
        return base_ &&
               (!base_->tables.empty() || std::ranges::any_of(base_->variables, [](const Variable& variable) {
                   return variable.table != nullptr;
               }));
    };
    rows.add_row({.title = "Keys",
                  .topic = "rare keys",
                  .applies = has_tables,
                  .is_set = [this] { return draft_->drops_filtered || draft_->least_count; }},
                 {caption("Keep those seen at least"), least, caption("times  "), filtered, kStretch});
}

bool DraftOptions::is_base_an_adapter() const {
    return base_ && !base_->shards.empty() &&
           base_name(base_->shards[0]->path()).starts_with("adapter_model.");
}

void DraftOptions::add_adapter(OptionRows& rows, bool is_offered) {
    auto* adapter = new SaveChooser(*session_, "Merge a LoRA adapter");
    adapter->set_placeholder("Merge a LoRA adapter");
    adapter->exclude(draft_->base.path);
    QPushButton* none = side_button("Do not merge", true);
    const auto show = [this, adapter, none] {
        adapter->set_current(draft_->adapter.value_or(CheckpointName()));
        none->setVisible(draft_->adapter.has_value());
    };
    const auto take = [this, show](std::optional<CheckpointName> chosen) {
        draft_->adapter = std::move(chosen);
        show();
        Q_EMIT changed();
    };
    connect(adapter, &SaveChooser::chosen, this, take);
    connect(none, &QPushButton::clicked, this, [take] { take(std::nullopt); });
    // An open adapter that has been given a base model is not the user's to change here.
    const auto is_own = [this, opened = draft_->base.path] { return draft_->base.path == opened; };
    rows.add_row({.title = "LoRA adapter",
                  .applies =
                      [this, is_offered, is_own] {
                          return is_offered && is_own() && base_ &&
                                 base_->format.framework.starts_with("PyTorch") && !is_base_an_adapter();
                      },
                  .is_set = [this, is_own] { return is_own() && draft_->adapter; }},
                 {adapter, none, kStretch});
    show();
}

void DraftOptions::add_average(OptionRows& rows, bool is_offered) {
    QPushButton* button = named("Average with", side_button({}));
    button->setObjectName("dropdown");
    button->setMenu(new QMenu(button));
    const auto show_count = [this, button] {
        button->setText(draft_->averaged.empty()
                            ? "No other save"
                            : qformat("Mean of %1", count_of(draft_->averaged.size() + 1, "save")));
    };
    const std::span<const Save> saves =
        session_->run() != nullptr ? session_->run()->saves : std::span<const Save>();
    std::vector<std::pair<CheckpointName, QString>> offered;
    for (const Save& save : saves | std::views::reverse) {
        if (save.state == SaveState::Complete && save.path != draft_->base.path) {
            offered.emplace_back(CheckpointName{save.path, save.name}, qstr(save.name));
        }
    }
    for (const CheckpointName& other : draft_->averaged) {
        if (std::ranges::count(saves, other.path, &Save::path) == 0) {
            offered.emplace_back(other, name_with_run(*session_, other.path));
        }
    }
    for (const auto& [save, title] : offered) {
        QAction* action = button->menu()->addAction(without_mnemonics(title));
        action->setCheckable(true);
        action->setChecked(std::ranges::count(draft_->averaged, save.path, &CheckpointName::path) > 0);
        connect(action, &QAction::toggled, this, [this, show_count, other = save](bool is_on) {
            std::erase_if(draft_->averaged,
                          [&other](const CheckpointName& each) { return each.path == other.path; });
            if (is_on) {
                draft_->averaged.push_back(other);
            }
            show_count();
            Q_EMIT changed();
        });
    }
    show_count();
    rows.add_row(
        {.title = "Average with",
         .topic = "averaging",
         .applies = [this, button,
                     is_offered] { return is_offered && !draft_->adapter && !button->menu()->isEmpty(); },
         .is_set = [this] { return !draft_->averaged.empty(); }},
        {button, kStretch});
}

}  // namespace ckptscope::ui

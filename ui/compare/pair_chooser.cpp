#include "ui/compare/pair_chooser.h"

#include <algorithm>

#include "ui/style/text.h"

namespace ckptscope::ui {

PairChooser::PairChooser(Session& session) : session_(&session) {
    const auto caption = [](const QString& text) {
        return new Label({.tone = Tone::Muted, .strong = true}, text);
    };
    set_content(this, strip({caption("A"), a_, caption("→  B"), b_}, QMargins()));

    connect(a_, &SaveChooser::chosen, this, [this](const CheckpointName& save) {
        const bool is_listed = std::ranges::count(candidates_, save.path, &Candidate::path) > 0;
        outside_a_ = is_listed ? CheckpointName() : save;
        choose_a(save.path);
    });
    connect(b_, &SaveChooser::chosen, this, &PairChooser::choose_b);
    connect(&session, &Session::failed, this, [this] {
        is_opening_b_ = false;
        list_candidates();
    });
    connect(&session, &Session::items_changed, this, &PairChooser::list_candidates);
    connect(&session, &Session::document_changed, this, &PairChooser::follow_document);
}

void PairChooser::choose_a(std::string path, std::string only_for) {
    chosen_for_ = std::move(only_for);
    chosen_a_ = std::move(path);
    list_candidates();
}

void PairChooser::choose_b(const CheckpointName& save) {
    const auto listed = std::ranges::find(candidates_, save.path, &Candidate::path);
    is_opening_b_ = true;
    listed != candidates_.end() ? session_->show(*listed->item, listed->save) : session_->open(save.path);
}

void PairChooser::follow_document() {
    const OpenItem* item = session_->item();
    const std::string path = item != nullptr ? item->path : "";
    const bool is_chosen_here = std::exchange(is_opening_b_, false);
    if (std::exchange(item_of_b_, path) != path && !is_chosen_here) {
        // A lone model has no pair of its own, so one base may stay as A for one fine-tune after another.
        const auto a = std::ranges::find(candidates_, chosen_a_, &Candidate::path);
        if (item == nullptr || item->saves().size() > 1 || a == candidates_.end() || a->item == item ||
            !a->is_lone) {
            chosen_a_.clear();
        }
    }
    twins_.clear();
    list_candidates();
}

bool PairChooser::pass_over_twin() {
    const std::optional<std::size_t> a = index_of_a();
    const Save* b = session_->save();
    const Save* twin = a && b != nullptr && candidates_[*a].item == session_->item()
                           ? session_->run()->find(candidates_[*a].save)
                           : nullptr;
    if (twin == nullptr || twin->path != path_of_a() || chosen_index()) {
        return false;
    }
    // If two numbered saves are the same, training has stalled, and the user should see that.
    const bool has_numbered_twin =
        !b->pattern.empty() || std::ranges::any_of(session_->run()->saves, [this](const Save& save) {
            return !save.pattern.empty() && is_twin_of_b(save);
        });
    if (has_numbered_twin && !twin->pattern.empty()) {
        return false;
    }
    twins_.insert(twin->name);
    list_candidates();
    return index_of_a() != a;
}

bool PairChooser::is_twin_of_b(const Save& save) const {
    const Save* b = session_->save();
    if (b == nullptr || b == &save) {
        return false;
    }
    const auto step_of = [](const Save& each) {
        return each.stored_step ? std::optional<double>(*each.stored_step) : each.position;
    };
    // A restore changes the values, and may keep the step.
    return twins_.contains(save.name) ||
           (b->origin.empty() && save.origin.empty() && step_of(*b) && step_of(*b) == step_of(save) &&
            (b->pattern.empty() || b->pattern != save.pattern));
}

QString PairChooser::title() const {
    const auto title_of = [this](const SaveChooser* box) {
        const auto listed = std::ranges::find(candidates_, box->current().path, &Candidate::path);
        return listed != candidates_.end() ? listed->title : qstr(box->current().name);
    };
    return "A: " + title_of(a_) + ", B: " + title_of(b_);
}

std::string PairChooser::likely_baseline() const {
    const std::optional<std::size_t> a = index_of_a();
    if (!a) {
        return {};
    }
    const bool is_chosen = chosen_for_.empty() && candidates_[*a].path == chosen_a_;
    return is_chosen ? chosen_a_
                     : std::ranges::find(candidates_, candidates_[*a].item, &Candidate::item)->path;
}

std::optional<std::size_t> PairChooser::index_of_b() const {
    const auto found = std::ranges::find_if(candidates_, [this](const Candidate& each) {
        return each.item == session_->item() &&
               each.save ==
                   (session_->save_or_increment() != nullptr ? session_->save_or_increment()->name : "");
    });
    return found == candidates_.end() ? std::nullopt
                                      : std::optional<std::size_t>(found - candidates_.begin());
}

std::optional<std::size_t> PairChooser::chosen_index() const {
    const bool holds =
        chosen_for_.empty() || (session_->save() != nullptr && session_->save()->name == chosen_for_);
    const auto chosen = std::ranges::find(candidates_, chosen_a_, &Candidate::path);
    return holds && chosen != candidates_.end() ? std::optional<std::size_t>(chosen - candidates_.begin())
                                                : std::nullopt;
}

std::optional<std::size_t> PairChooser::index_of_a() const {
    if (const std::optional<std::size_t> chosen = chosen_index()) {
        return chosen;
    }
    const std::optional<std::size_t> b = index_of_b();
    if (!b || candidates_.size() < 2) {
        return std::nullopt;
    }
    // A defaults to the previous full save of the same run. The run's first save is compared with its second,
    // not with another run. A twin of B is taken only if the run has nothing else.
    const auto place = static_cast<std::ptrdiff_t>(*b);
    for (const bool takes_twin : {false, true}) {
        const auto suits = [&](const Candidate& each) {
            return each.item == session_->item() && !each.is_increment &&
                   (takes_twin || !is_twin_of_b(*session_->run()->find(each.save)));
        };
        if (const auto before = std::ranges::find_if(candidates_.rend() - place, candidates_.rend(), suits);
            before != candidates_.rend()) {
            return candidates_.rend() - before - 1;
        }
        if (const auto after =
                std::ranges::find_if(candidates_.begin() + place + 1, candidates_.end(), suits);
            after != candidates_.end()) {
            return after - candidates_.begin();
        }
    }
    return *b == 0 ? 1 : *b - 1;
}

void PairChooser::list_candidates() {
    candidates_.clear();
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        if (item->is_graph) {
            continue;
        }
        const QString prefix = session_->items().size() > 1 ? qstr(item->title) + " / " : QString();
        if (!item->run) {
            candidates_.push_back({.item = item.get(),
                                   .path = item->path,
                                   .title = qstr(item->title),
                                   .short_title = qstr(item->title),
                                   .is_lone = true});
            continue;
        }
        for (const Save* save : item->run->with_increments()) {
            const Save* increment = item->run->find_increment(save->path);
            if ((save->state == SaveState::Complete && (increment == nullptr || !increment->base.empty())) ||
                save == session_->save_or_increment()) {
                candidates_.push_back(
                    {.item = item.get(),
                     .save = save->name,
                     .path = save->path,
                     .title =
                         prefix + qstr(prefix.isEmpty() && increment == nullptr ? save->name : save->label),
                     .short_title = qstr(save->label),
                     .bytes = save->bytes,
                     .is_increment = increment != nullptr,
                     .is_lone = item->run->saves.size() < 2});
            }
        }
    }
    for (const auto& [box, index] : {std::pair(a_, index_of_a()), {b_, index_of_b()}}) {
        box->set_current(index ? candidates_[*index].checkpoint() : CheckpointName());
    }
    if (!chosen_a_.empty() && chosen_a_ == outside_a_.path) {
        a_->set_current(outside_a_);
    }
    Q_EMIT a_changed();
}

}  // namespace ckptscope::ui

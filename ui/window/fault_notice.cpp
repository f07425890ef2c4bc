#include "ui/window/fault_notice.h"

#include "ui/session/changes.h"
#include "ui/session/save_status.h"
#include "ui/session/scan_results.h"
#include "ui/window/save_page.h"

namespace ckptscope::ui {

namespace {

QString short_label(const Save& save) {
    return qstr(save.label).left(24);
}

/// The save to repair: the open one if it has the fault, and else the newest that has it.
const Save* save_to_repair(const Session& session, const Fault& fault) {
    const Save* open = session.save();
    if (open != nullptr && std::ranges::count(fault.affected, open->name, &Fault::AffectedSave::name) > 0) {
        return open;
    }
    return fault.affected.empty() ? nullptr
                                  : session.run()->find_save_or_increment(fault.affected.back().name);
}

/// NaN spreads, so a later save needs more variables restored than the first. Their slots come with them.
void ask_to_repair(Session& session, const Fault& fault, const Save& base, const Save& good) {
    Restoration restoration{.source = {good.path, good.name}};
    const std::shared_ptr<const Drift> drift = session.scans().drift();
    const std::optional<std::size_t> column = drift ? drift->column_of(base.name) : std::nullopt;
    if (column && fault.kind == Fault::Kind::NotFinite) {
        for (const Drift::Track& track : drift->tracks) {
            if (track.cells[*column].not_finite > 0) {
                restoration.targets.insert(track.name);
            }
        }
    } else {
        restoration.targets.insert(fault.variables.begin(), fault.variables.end());
    }
    session.changes().ask_to_restore({base.path, base.name}, std::move(restoration));
}

void offer_to_show(Banner::Notice& notice, Session& session, SavePage& page, const Fault& fault) {
    const std::string variable = fault.variables.empty() ? "" : fault.variables.front();
    const auto show_first_save = [&session, &page, variable, save = fault.first_save](const char* view) {
        session.select_when_open(variable);
        session.show(*session.item(), save);
        page.show_view(view);
    };
    if (fault.kind == Fault::Kind::NotFinite && !variable.empty()) {
        notice.steps.push_back({"Show the rows", std::bind_front(show_first_save, "variables")});
        if (!fault.last_good.empty()) {
            notice.steps.push_back({"Compare the two", [&page, fault, variable] {
                                        page.compare(fault.last_good, fault.first_save, variable);
                                    }});
        }
    } else if (fault.kind == Fault::Kind::Damaged) {
        notice.steps.push_back({"Show the damage", std::bind_front(show_first_save, "details")});
    } else {
        const bool has_weights = fault.kind == Fault::Kind::Divergence || fault.kind == Fault::Kind::Stalled;
        notice.steps.push_back(
            {has_weights ? "Show them" : "Show the history", [&page, fault] { page.show_fault(fault); }});
    }
}

Banner::Step restore_step(Session& session, SavePage& page, const Fault& fault, const Save& base,
                          const Save& good) {
    const std::optional<RowRepair::Offer> repair =
        fault.kind == Fault::Kind::NotFinite ? page.row_repair().offer_for(base, good) : std::nullopt;
    if (!repair) {
        return {qformat("Restore from %1…", short_label(good)),
                [&session, fault, base, good] { ask_to_repair(session, fault, base, good); }};
    }
    return {
        qformat("Repair %1 from %2…", repair->rows == 1 ? "this row" : qformat("these %1 rows", repair->rows),
                short_label(good)),
        [&session, name = CheckpointName{base.path, base.name}, restoration = repair->restoration] {
            session.changes().ask_to_restore(name, restoration);
        }};
}

void offer_recovery(Banner::Notice& notice, Session& session, SavePage& page, const Diagnosis& diagnosis,
                    const Fault& fault) {
    const Save* good = session.run()->find(fault.last_good);
    const Save* base = save_to_repair(session, fault);
    // Restoring does not make a stalled weight learn, and a reset concerns every weight.
    const bool can_be_restored =
        fault.kind == Fault::Kind::NotFinite || fault.kind == Fault::Kind::Divergence;
    bool is_of_rows = false;
    if (can_be_restored && !fault.variables.empty() && good != nullptr && base != nullptr) {
        notice.steps.push_back(restore_step(session, page, fault, *base, *good));
        is_of_rows = fault.kind == Fault::Kind::NotFinite && base == session.save() &&
                     page.row_repair().offer_for(*base, *good);
    }
    const Save* resumable = session.run()->find(diagnosis.last_resumable);
    if (resumable != nullptr && session.can_change() && resumable != session.run()->resumed()) {
        notice.steps.push_back(
            {qformat("Roll back to %1…", short_label(*resumable)),
             [&session, path = resumable->path] { Q_EMIT session.changes().resume_wanted(path); }});
    }
    // In a narrow banner only the first and the last step show.
    if (is_of_rows && notice.steps.size() > 2) {
        std::swap(notice.steps.back(), notice.steps.at(notice.steps.size() - 2));
    }
}

/// Whether another notice already says the same about the open save or the run.
bool is_shown_otherwise(const Session& session, const Fault& fault) {
    const bool is_open =
        session.save_or_increment() != nullptr && session.save_or_increment()->name == fault.first_save;
    if (fault.kind == Fault::Kind::CannotResume) {
        return fault.first_save.empty();
    }
    return fault.kind == Fault::Kind::Damaged && is_open &&
           (session.failure() || has_errors(session.health().findings));
}

}  // namespace

std::optional<Banner::Notice> fault_notice(Session& session, SavePage& page) {
    const std::shared_ptr<const Diagnosis> diagnosis = session.scans().diagnosis();
    if (!diagnosis) {
        return std::nullopt;
    }
    const Save* open = session.save_or_increment();
    const Fault* own = open != nullptr ? diagnosis->fault_in(open->name) : nullptr;
    const auto fault = std::ranges::find_if(diagnosis->faults, [&](const Fault& each) {
        return (!each.is_past() || &each == own) && !is_shown_otherwise(session, each);
    });
    if (fault == diagnosis->faults.end()) {
        return std::nullopt;
    }
    Banner::Notice notice{.tone = SaveStatus::of(*fault, true).tone,
                          .headline = qstr(fault->message),
                          .detail = qstr(detail_of(*fault))};
    if (const auto others = std::ranges::count_if(diagnosis->faults, std::not_fn(&Fault::is_resolved)) - 1;
        others > 0) {
        notice.detail +=
            qformat(" History shows %1.", count_of(static_cast<std::uint64_t>(others), "more problem"));
    }
    offer_to_show(notice, session, page, *fault);
    if (!fault->is_resolved()) {
        offer_recovery(notice, session, page, *diagnosis, *fault);
    } else if (const Save* later = session.run()->find(fault->resolved_by);
               later != nullptr && later != open) {
        notice.steps.push_back({qformat("Open %1", short_label(*later)),
                                [&session, name = later->name] { session.show(*session.item(), name); }});
    }
    return notice;
}

}  // namespace ckptscope::ui

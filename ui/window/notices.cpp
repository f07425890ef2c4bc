#include "ui/window/notices.h"

#include <QCoreApplication>

#include <algorithm>

#include "core/analysis/course.h"
#include "core/analysis/summary.h"
#include "ui/history/curve.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

using Notice = Banner::Notice;

QString tr(const char* text) {
    return QCoreApplication::translate("Notices", text);
}

void offer_to_open(Notice& notice, Session& session, const Save* save) {
    if (save != nullptr && save != session.save()) {
        notice.steps.push_back(
            {.title = tr("Open %1").arg(shown(save->label).left(24)),
             .action = [&session, name = save->name] { session.show(*session.place(), name); }});
    }
}

const Save* sound_neighbour(const Session& session) {
    return session.save() != nullptr ? nearest_sound(*session.run(), *session.save()) : nullptr;
}

Notice failure_notice(Session& session, const Error& error) {
    Notice notice{.headline = tr("This save did not open."),
                  .detail = shown(Finding::error(error.problem()).message())};
    offer_to_open(notice, session, sound_neighbour(session));
    return notice;
}

Notice damage_notice(Session& session, const Finding& first, const ShowView& show_view) {
    const Health& health = session.health();
    Notice notice{.headline = tr("This save is damaged."),
                  .detail = shown(first.summary() + " " +
                                  extent_of_damage(session.document()->checkpoint, health.findings))};
    if (!health.damaged_variables.empty()) {
        notice.steps.push_back({.title = tr("Show the range"), .action = [&session, show_view] {
                                    const std::set<std::size_t>& hit = session.health().damaged_variables;
                                    if (!hit.contains(session.selected().value_or(0))) {
                                        session.select(*hit.begin());
                                    }
                                    show_view("shards");
                                }});
    } else {
        notice.steps.push_back({.title = tr("Details"), .action = [show_view] { show_view("details"); }});
    }
    offer_to_open(notice, session, sound_neighbour(session));
    return notice;
}

std::optional<Notice> divergence_notice(Session& session, const ShowView& show_view) {
    const Series* loss = find_loss(session.logged());
    const std::optional<Series::Point> start = loss != nullptr ? find_divergence(*loss) : std::nullopt;
    if (!start) {
        return std::nullopt;
    }
    const Save* before = last_sound_before(*session.run(), start->position);
    Notice notice{
        .tone = Tone::NotFinite,
        .headline = tr("The logged %1 is %2 from %3 %4 on.")
                        .arg(shown(loss->name), value_text(start->value), shown(session.run()->unit),
                             tick_text(start->position)),
        .detail = before != nullptr
                      ? tr("The last save before that is %1, which may be hit too.").arg(shown(before->label))
                      : tr("No whole save is known to be from before that."),
        .steps = {{.title = tr("Show the history"), .action = [show_view] { show_view("history"); }}}};
    offer_to_open(notice, session, before);
    return notice;
}

}  // namespace

std::vector<Notice> notices_for(Session& session, const ShowView& show_view) {
    std::vector<Notice> notices;
    const Findings& own = session.health().findings;
    if (const std::optional<Error>& failure = session.failure()) {
        notices.push_back(failure_notice(session, *failure));
    } else if (const auto error = std::ranges::find_if(own, &Finding::is_error); error != own.end()) {
        notices.push_back(damage_notice(session, *error, show_view));
    }
    if (std::optional<Notice> divergence = divergence_notice(session, show_view)) {
        notices.push_back(*std::move(divergence));
    }
    Findings others = session.run() != nullptr ? session.run()->findings : Findings();
    std::ranges::remove_copy_if(own, std::back_inserter(others), &Finding::is_error);
    if (!others.empty()) {
        notices.push_back({.headline = shown(others.front().summary()),
                           .detail = shown(others.front().hint),
                           .steps = {{.title = others.size() == 1 ? tr("Details") : tr("All findings"),
                                      .action = [show_view] { show_view("details"); }}}});
    }
    return notices;
}

Notice notice_of(const Error& error) {
    const Problem& problem = error.problem();
    Notice notice{.headline = shown(Finding::error(problem).summary()), .detail = shown(problem.hint)};
    if (problem.file.empty() && problem.variable.empty()) {
        notice.headline = capitalised(notice.headline);
    }
    return notice;
}

}  // namespace ckptscope::ui

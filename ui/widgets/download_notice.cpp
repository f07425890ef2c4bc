#include "ui/widgets/download_notice.h"

#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

std::vector<Jobs::JobPtr> shown_offers(Session& session) {
    std::vector<Jobs::JobPtr> offers = session.jobs().offers();
    std::erase_if(offers, [&session](const Jobs::JobPtr& job) {
        const std::string& run = job->title.download.run_path;
        return !run.empty() && (session.item() == nullptr || session.item()->path != run);
    });
    return offers;
}

}  // namespace

std::vector<Jobs::JobPtr> offers_for_slurm(Session& session) {
    std::vector<Jobs::JobPtr> offers = shown_offers(session);
    const bool has_slurm = session.item() != nullptr && session.location_of(session.item()->path).has_slurm;
    std::erase_if(offers, [has_slurm](const Jobs::JobPtr& job) {
        const Download& download = job->title.download;
        return !has_slurm || !download.suits_slurm || !download.is_long || download.cost.remote > 0;
    });
    return offers;
}

std::optional<Banner::Notice> download_notice(Session& session) {
    Jobs& jobs = session.jobs();
    Banner::Notice notice{.tone = Tone::Muted};
    for (const Jobs::JobPtr& job : shown_offers(session)) {
        const Download& download = job->title.download;

        if (!download.is_long) {
            notice.headline = "Remote values are downloaded only when you ask.";
        } else if (notice.headline.isEmpty()) {
            notice.headline = "Reading these values would take minutes, so it waits until you ask.";
        }
        notice.steps.push_back({download.sized_offer(), [&jobs, job] { jobs.accept(job); }});
    }
    if (!offers_for_slurm(session).empty()) {
        notice.steps.push_back({"Use Slurm…", [&session] { Q_EMIT session.slurm_wanted(); },
                                "Have the cluster's nodes do the reading"});
    }
    return notice.steps.empty() ? std::nullopt : std::optional(std::move(notice));
}

}  // namespace ckptscope::ui

#include "ui/widgets/download_notice.h"

#include "ui/style/text.h"

namespace ckptscope::ui {

std::optional<Banner::Notice> download_notice(Session& session) {
    Jobs& jobs = session.jobs();
    Banner::Notice notice{.tone = Tone::Muted};
    for (const Jobs::JobPtr& job : jobs.offers()) {
        const Download& download = job->title.download;
        if (!download.run_path.empty() &&
            (session.item() == nullptr || session.item()->path != download.run_path)) {
            continue;
        }
        const std::uint64_t bytes = download.cost.remote + (download.is_long ? download.cost.local : 0);
        if (!download.is_long) {
            notice.headline = "Remote values are downloaded only when you ask.";
        } else if (notice.headline.isEmpty()) {
            notice.headline = "Reading these values would take minutes, so it waits until you ask.";
        }
        const QString size =
            bytes > 0 ? qstr(byte_text(bytes)) : "over " + qstr(byte_text(download.allowance));
        notice.steps.push_back({download.offer + " (" + size + ")", [&jobs, job] { jobs.accept(job); }});
    }
    return notice.steps.empty() ? std::nullopt : std::optional(std::move(notice));
}

}  // namespace ckptscope::ui

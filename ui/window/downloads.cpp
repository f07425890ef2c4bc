#include "ui/window/downloads.h"

#include <QTimer>

#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

OfferBanner::OfferBanner(Session& session) : session_(&session) {
    connect(&session.jobs(), &Jobs::offers_changed, this, &OfferBanner::show_offers);
    connect(&session, &Session::document_changed, this, &OfferBanner::show_offers);
}

void OfferBanner::show_offers() {
    Jobs& jobs = session_->jobs();
    Notice notice{.tone = Tone::Muted, .headline = "Remote values are downloaded only when you ask."};
    for (const Jobs::JobPtr& job : jobs.offers()) {
        const Download& download = job->title.download;
        if (!download.place.empty() &&
            (session_->place() == nullptr || session_->place()->path != download.place)) {
            continue;
        }
        const QString size = download.bytes > 0
                                 ? shown(byte_text(download.bytes))
                                 : QString("over %1").arg(shown(byte_text(download.allowance)));
        notice.steps.push_back(
            {.title = download.offer + " (" + size + ")", .action = [&jobs, job] { jobs.accept(job); }});
    }
    notice.steps.empty() ? hide() : show_notice(notice);
}

DownloadStatus::DownloadStatus(Session& session) : Label({.tone = Tone::Muted}) {
    setAccessibleName("Downloaded");
    hide();
    auto* ticker = new QTimer(this);
    ticker->setInterval(std::chrono::milliseconds(500));
    const auto refresh = [this, &session, ticker] {
        const std::uint64_t bytes = session.backend()->downloaded();
        set_text(QString("Downloaded %1").arg(shown(byte_text(bytes))));
        setVisible(bytes > 0);
        bytes > 0 && !session.jobs().is_idle() ? ticker->start() : ticker->stop();
    };
    connect(&session.jobs(), &Jobs::changed, this, refresh);
    connect(ticker, &QTimer::timeout, this, refresh);
}

}  // namespace ckptscope::ui

#include "ui/window/save_page.h"

#include <QSignalBlocker>

#include "ui/details/details_view.h"
#include "ui/embeddings/embeddings_view.h"
#include "ui/session/changes.h"
#include "ui/session/host_connections.h"
#include "ui/session/open_graph.h"
#include "ui/session/scan_results.h"
#include "ui/shards/shards_view.h"
#include "ui/style/text.h"
#include "ui/window/notices.h"

namespace ckptscope::ui {

SavePage::SavePage(Session& session) : session_(&session) {
    const auto is_save = [&session] { return session.item() == nullptr || !session.item()->is_graph; };
    auto* shards = new ShardsView(session);
    views_ = {
        {.id = "variables", .title = "Variables", .widget = variables_, .applies = is_save},
        {.id = "shards", .title = "Shards", .widget = shards, .applies = is_save},
        {.id = "history",
         .title = "History",
         .widget = history_,
         .applies = [&session] { return session.run() != nullptr && !session.run()->saves.empty(); }},
        {.id = "compare", .title = "Compare", .widget = compare_, .applies = is_save},
        {.id = "embeddings",
         .title = "Embeddings",
         .widget = new EmbeddingsView(session),
         .applies =
             [&session] { return session.document() && !session.document()->checkpoint.tables.empty(); }},
        {.id = "graph",
         .title = "Graph",
         .widget = graph_,
         .applies = [&session] { return !session.graph().path().empty(); }},
        {.id = "details", .title = "Details", .widget = new DetailsView(session), .applies = is_save}};
    for (const View& view : views_) {
        tabs_->addTab(view.title);
        pages_->addWidget(view.widget);
    }
    stack({header_, pages_}, pages_, this);
    fill_with(this, QPalette::Base);

    connect(tabs_, &QTabBar::currentChanged, this,
            [this](int index) { show_view(views_.at(static_cast<std::size_t>(index)).id); });
    connect(shards, &ShardsView::values_wanted, this, [this] { show_view("variables"); });
    connect(history_, &HistoryView::pair_chosen, this, &SavePage::compare);
    connect(&session.scans(), &ScanResults::statistics_changed, this, &SavePage::show_notices);
    connect(&session.scans(), &ScanResults::drift_changed, this, &SavePage::show_notices);
    connect(&session.changes(), &Changes::comparison_wanted, this, &SavePage::compare_ends);
    connect(&session, &Session::document_changed, this, &SavePage::choose_wanted_pair);
    connect(&session.jobs(), &Jobs::offers_changed, this, &SavePage::show_notices);
    connect(&session, &Session::log_changed, this, &SavePage::show_notices);
    connect(&session.hosts(), &HostConnections::changed, this, &SavePage::show_notices);
    connect(&session.graph(), &OpenGraph::changed, this, &SavePage::refresh);
    connect(&session, &Session::health_changed, this, &SavePage::refresh);
    connect(&session, &Session::items_changed, this, &SavePage::refresh);
}

void SavePage::show_view(const QString& id) {
    wanted_view_ = id;
    show_wanted_view();
    Q_EMIT view_changed();
}

void SavePage::compare(const std::string& earlier, const std::string& later, const std::string& variable) {
    if (session_->run()->find(earlier) == nullptr || session_->run()->find(later) == nullptr) {
        return;  // One of them has just been rotated away.
    }
    session_->show(*session_->item(), later);
    compare_->choose_pair(session_->run()->find(earlier)->path, later, variable);
    show_view("compare");
}

void SavePage::compare_ends(const std::vector<std::string>& saves) {
    if (saves.size() < 2) {
        return;
    }
    wanted_pair_ = {saves.front(), saves.back()};
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        const std::vector<const Save*> listed = item->saves();
        if (const auto b = std::ranges::find(listed, saves.back(), &Save::path); b != listed.end()) {
            session_->show(*item, (*b)->name);
            return;
        }
    }
    session_->open(saves.back());
}

void SavePage::choose_wanted_pair() {
    const auto pair = std::exchange(wanted_pair_, std::nullopt);
    const Save* open = session_->save_or_increment();
    if (pair && session_->item() != nullptr &&
        pair->second == (open != nullptr ? open->path : session_->item()->path)) {
        compare_->choose_pair(pair->first, session_->save() != nullptr ? session_->save()->name : "", {});
        show_view("compare");
    }
}

void SavePage::show_fault(const Fault& fault) {
    if (!fault.variables.empty()) {
        session_->select_named(fault.variables.front());
    }
    show_view("history");
    history_->show_fault(fault);
}

void SavePage::set_search(const QString& text) {
    variables_->set_search(text);
    history_->set_search(text);
    compare_->set_search(text);
    graph_->set_search(text);
    if (!text.isEmpty() && !is_searched(pages_->currentWidget())) {
        show_view("variables");
    }
}

bool SavePage::is_searched(const QWidget* view) const {
    return view == variables_ || view == history_ || view == compare_ || view == graph_;
}

void SavePage::focus_list() {
    if (!is_searched(pages_->currentWidget())) {
        show_view("variables");
    }
    const auto focus_if_in_front = [this](auto* view) {
        if (pages_->currentWidget() == view) {
            view->focus_list();
        }
    };
    focus_if_in_front(variables_);
    focus_if_in_front(history_);
    focus_if_in_front(compare_);
    focus_if_in_front(graph_);
}

void SavePage::refresh() {
    show_summary();
    show_notices();
    show_wanted_view();
}

void SavePage::show_wanted_view() {
    const QSignalBlocker quiet(tabs_);
    int front = -1;
    for (int index = 0; const View& view : views_) {
        // Setting a tab's visibility to its current value makes Qt forget a pending layout.
        if (tabs_->isTabVisible(index) != view.applies()) {
            tabs_->setTabVisible(index, view.applies());
            tabs_->updateGeometry();
        }
        front = view.applies() && (front < 0 || view.id == wanted_view_) ? index : front;
        ++index;
    }
    tabs_->setCurrentIndex(front);
    pages_->setCurrentIndex(front);
}

void SavePage::show_summary() {
    const DocumentPtr& document = session_->document();
    QString title;
    QStringList facts;
    if (document) {
        facts = qstr_list(document->summary);
        const Save* increment = document->checkpoint.base_path.empty() ? nullptr : session_->increment();
        if (increment != nullptr) {
            facts.first() = qformat("Replayed on %1", increment->base);
        }
        title = qstr(increment != nullptr ? increment->name : document->checkpoint.name);
    } else if (session_->item() != nullptr && session_->item()->is_graph) {
        title = qstr(session_->item()->title);
        if (const std::shared_ptr<const GraphReport>& report = session_->graph().report()) {
            facts = qstr_list(report->coverage.summary());
        }
    } else if (session_->save_or_increment() != nullptr) {
        title = qstr(session_->save_or_increment()->name);
    }
    const QString owner = session_->item() != nullptr ? qstr(session_->item()->title) : QString();
    const bool says_it_all = title.isEmpty() || (session_->run() == nullptr && owner.endsWith(title));
    says_it_all ? header_->set_title(owner) : header_->set_title(title, owner);
    header_->set_summary(facts);

    const Health& health = session_->health();
    if (has_errors(health.findings)) {
        header_->set_state(qstr(tally(health.findings)), Icon::Warning, Tone::Warning);
    } else if (has_unread(health.findings)) {
        header_->set_state("Partly unreadable", Icon::Ring, Tone::Warning);
    } else if (document && health.is_verified) {
        header_->set_state(
            document->checkpoint.format.has_checksums ? "Checksums verified" : "Structure verified",
            Icon::Check, Tone::Muted);
    } else {
        header_->set_state(document ? "Not verified" : QString(), Icon::None, Tone::Muted);
    }
}

void SavePage::show_notices() {
    header_->set_notices(notices_for(*session_, *this));
    const std::shared_ptr<const Diagnosis> diagnosis = session_->scans().diagnosis();
    if (diagnosis && diagnosis->verdict() == Diagnosis::Verdict::Healthy) {
        header_->set_verdict(
            diagnosis->faults.empty()
                ? qformat("No problems in the %1 of this run", count_of(diagnosis->save_count, "save"))
                : qformat("%1 resolved", count_of(diagnosis->faults.size(), "problem")));
    } else {
        header_->set_verdict({});
    }
}

}  // namespace ckptscope::ui

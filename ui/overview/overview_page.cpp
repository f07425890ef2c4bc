#include "ui/overview/overview_page.h"

#include <QMenu>

#include <algorithm>
#include <array>
#include <ranges>

#include "core/base/path.h"
#include "core/model/checkpoint/source_paths.h"
#include "core/model/run/titles.h"
#include "ui/hosts/host_notices.h"
#include "ui/overview/folder_notices.h"
#include "ui/overview/runs_reviews.h"
#include "ui/session/host_connections.h"
#include "ui/session/name_search.h"
#include "ui/session/run_status.h"
#include "ui/style/text.h"
#include "ui/widgets/download_notice.h"

namespace ckptscope::ui {

OverviewPage::OverviewPage(Session& session) : session_(&session) {
    header_->tabs()->setAccessibleName("Views of the folder");
    header_->tabs()->addTab("Runs");
    header_->tabs()->addTab("Curves");
    pages_->addWidget(make_runs_tab());
    pages_->addWidget(curves_);
    stack({header_, rule(), pages_}, pages_, this);
    fill_with(this, QPalette::Base);

    const Changes* changes = &session.changes();
    connect(header_->tabs(), &QTabBar::currentChanged, this, [this](int index) {
        pages_->setCurrentIndex(index);
        show_curves();
    });
    connect(&session, &Session::document_changed, this, &OverviewPage::follow_session);
    connect(&session.jobs(), &Jobs::offers_changed, this, &OverviewPage::refresh);
    connect(&session.hosts(), &HostConnections::changed, this, &OverviewPage::refresh);
    connect(changes, &Changes::pruning_of_runs_wanted, this, [this](const std::vector<std::string>& runs) {
        review_pruning_of_runs(*session_, runs, space_->rule(), window());
    });
    connect(changes, &Changes::archiving_of_runs_wanted, this, [this](const std::vector<std::string>& runs) {
        review_archiving_of_runs(*session_, runs, window());
    });
    connect(changes, &Changes::undo_wanted, this, [this](const std::vector<ChangeName>& names) {
        if (names.size() > 1) {
            review_undo_in_runs(*session_, names, window());
        }
    });
    connect(changes, &Changes::curves_wanted, this, &OverviewPage::overlay);
    follow_session();
}

QWidget* OverviewPage::make_runs_tab() {
    for (const auto& [button, name] :
         {std::pair(check_, "verify"), {prune_, "delete"}, {archive_, "archive"}, {overlay_, "curves"}}) {
        button->setIcon(icon(name));
        button->setIconSize({px(19), px(15)});  // The extra width separates icon and label.
    }
    check_->setToolTip("Read every value of these runs, in the background");
    selected_size_->setMinimumWidth(1);
    Changes* changes = &session_->changes();
    connect(check_, &QPushButton::clicked, this, [this] { folder_->check(paths_to_act_on()); });
    connect(prune_, &QPushButton::clicked, this,
            [this, changes] { Q_EMIT changes->pruning_of_runs_wanted(paths_to_act_on()); });
    connect(archive_, &QPushButton::clicked, this,
            [this, changes] { Q_EMIT changes->archiving_of_runs_wanted(paths_to_act_on()); });
    connect(overlay_, &QPushButton::clicked, this, [this] { show_view("curves"); });
    connect(filter_, &Segments::chosen, this, &OverviewPage::apply_filter);
    connect(space_, &SpacePane::rule_chosen, this, &OverviewPage::refresh);
    connect(space_, &SpacePane::emptying_wanted, this, &OverviewPage::empty_trash);
    connect(table_, &RunsTable::run_wanted, session_, &Session::open_run);
    connect(table_, &TableView::filling_menu, this, [this](QMenu* menu) { fill_menu(*menu); });
    return stack({space_, rule(),
                  strip({filter_, kStretch, selected_, selected_size_, check_, prune_, archive_, overlay_}),
                  rule(), table_},
                 table_);
}

void OverviewPage::follow_session() {
    OpenFolder* const folder = session_->folder();
    if (folder == folder_) {
        return;
    }
    if (!folder_.isNull()) {
        folder_->disconnect(this);
    }
    folder_ = folder;
    if (folder == nullptr) {
        table_->show_runs(nullptr, {}, {});
        return;
    }
    if (std::exchange(last_path_, folder->path()) != folder->path()) {
        filter_->set_current(0);
    }
    connect(folder, &OpenFolder::changed, this, &OverviewPage::refresh);
    connect(folder, &OpenFolder::runs_removed, this, &OverviewPage::show_rows);
    connect(folder, &OpenFolder::selection_changed, this, [this] {
        table_->follow_selection();
        show_selection();
        show_curves();
    });
    refresh();
}

void OverviewPage::set_search(const QString& text) {
    search_ = text;
    apply_filter();
}

bool OverviewPage::passes(const FolderRun& run, Filter filter) {
    switch (filter) {
        case Filter::All: return true;
        case Filter::Sick: return run.needs_attention();
        case Filter::Training: return run.is_training();
        case Filter::NotChecked: return !run.is_checked();
    }
    return true;
}

void OverviewPage::refresh() {
    if (!folder_.isNull()) {
        show_heading();
        space_->show_folder(*folder_, session_->location_of(folder_->path()).can_be_changed());
        show_rows();
        show_curves();
    }
}

void OverviewPage::show_heading() {
    std::size_t models = 0;
    std::size_t archives = 0;
    std::size_t saves = 0;
    std::size_t checked = 0;
    std::uint64_t bytes = 0;
    for (const FolderRun& run : folder_->runs() | std::views::values) {
        models += run.found.is_model ? 1U : 0U;
        archives += run.found.is_archive() ? 1U : 0U;
        saves += run.found.is_model ? 0 : run.found.saves;
        checked += run.is_checked() ? 1U : 0U;
        bytes += run.found.bytes;
    }
    const std::size_t count = folder_->runs().size();
    QStringList facts;
    if (models < count || count == 0) {
        facts << qstr(count_of(count - models, "run")) << qstr(count_of(saves, "save"));
    }
    if (models > archives) {
        facts << qstr(count_of(models - archives, "model"));
    }
    if (archives > 0) {
        facts << qstr(count_of(archives, "archive"));
    }
    header_->set_title(
        qstr(with_host(folder_->path() == "/" ? "/" : base_name(folder_->path()), folder_->path())));
    header_->set_summary(facts << qstr(byte_text(bytes)));
    header_->set_state(folder_->is_searching() ? "Searching…" : qformat("%1 of %2 checked", checked, count));
    std::vector<Banner::Notice> notices = notices_for(*folder_, [this] {
        show_view("runs");
        filter_->set_current(static_cast<int>(Filter::Sick));
        apply_filter();
    });
    if (std::optional<Banner::Notice> offers = download_notice(*session_)) {
        notices.insert(notices.begin(), *std::move(offers));
    }
    const std::vector<Banner::Notice> lost = lost_host_notices(*session_);
    notices.insert(notices.begin(), lost.begin(), lost.end());
    header_->set_notices(std::move(notices));
    header_->set_verdict(count > 0 && checked == count ? "No problems in any run" : "");
}

void OverviewPage::show_rows() {
    const NameSearch search(search_.toStdString());
    const std::array titles = {"All %1", "Need attention %1", "Training %1", "Not checked %1"};
    std::array<std::size_t, titles.size()> counts{};
    std::vector<const FolderRun*> rows;
    for (const FolderRun& run : folder_->runs() | std::views::values) {
        if (!search_.isEmpty() &&
            !search.finds(
                qformat("%1 %2 %3", run.title, run.found.framework, RunStatus::of(run).text).toStdString())) {
            continue;
        }
        for (std::size_t filter = 0; filter < counts.size(); ++filter) {
            counts.at(filter) += passes(run, static_cast<Filter>(filter)) ? 1U : 0U;
        }
        if (passes(run, static_cast<Filter>(filter_->current()))) {
            rows.push_back(&run);
        }
    }
    for (std::size_t filter = 0; filter < counts.size(); ++filter) {
        filter_->set_title(static_cast<int>(filter), qformat(titles.at(filter), counts.at(filter)));
    }
    table_->set_empty_note(empty_note());
    table_->show_runs(folder_, std::move(rows), space_->rule());
    show_selection();
}

QString OverviewPage::empty_note() const {
    if (folder_->runs().empty()) {
        return folder_->is_searching() ? "Searching for runs…" : "No run or model was found in this folder.";
    }
    if (!search_.isEmpty()) {
        return qformat("No run here matches “%1”.", search_);
    }
    const std::array notes = {"", "No run is known to need attention.", "No run is training now.",
                              "Every run has been checked."};
    return notes.at(static_cast<std::size_t>(filter_->current()));
}

void OverviewPage::apply_filter() {
    if (folder_.isNull()) {
        return;
    }
    show_rows();
    if (!folder_->is_searching()) {
        const std::vector<std::string> visible =
            table_->selected_rows().isEmpty() ? std::vector<std::string>() : paths_to_act_on();
        folder_->select({visible.begin(), visible.end()});
    }
    show_curves();
}

std::vector<const FolderRun*> OverviewPage::runs_to_act_on() const {
    return table_->selected_rows().isEmpty() ? table_->runs() : table_->selected_runs();
}

std::vector<std::string> OverviewPage::paths_to_act_on() const {
    std::vector<std::string> paths;
    std::ranges::transform(runs_to_act_on(), std::back_inserter(paths),
                           [](const FolderRun* run) { return run->found.path; });
    return paths;
}

void OverviewPage::show_selection() {
    const std::vector<const FolderRun*> runs = runs_to_act_on();
    std::uint64_t bytes = 0;
    std::uint64_t prunable = 0;
    for (const FolderRun* run : runs) {
        bytes += run->found.bytes;
        prunable += prunable_in(*run, space_->rule()).bytes;
    }
    const bool can_change = !runs.empty() && session_->location_of(folder_->path()).can_be_changed();
    const bool has_selection = !table_->selected_rows().isEmpty();
    const QString for_all = runs.size() > 1 ? qformat("For all %1 listed:", runs.size()) : QString();
    selected_->set_text(has_selection ? qformat("%1 selected", count_of(runs.size(), "run")) : QString());
    const QString size = prunable > 0 && width() >= px(1180)
                             ? qformat("%1, of which %2 can be pruned", byte_text(bytes), byte_text(prunable))
                             : qstr(byte_text(bytes));
    selected_size_->set_text(has_selection ? size : for_all);
    selected_size_->setVisible(width() >= px(has_selection ? 1020 : 950));
    selected_->setVisible(width() >= px(950));
    check_->setEnabled(!runs.empty());
    overlay_->setEnabled(!runs.empty());
    archive_->setEnabled(can_change);
    prune_->setEnabled(can_change &&
                       std::ranges::any_of(runs, [](const FolderRun* run) { return !run->found.is_model; }));
}

void OverviewPage::resizeEvent(QResizeEvent* /*event*/) {
    show_selection();
}

void OverviewPage::fill_menu(QMenu& menu) {
    const std::vector<const FolderRun*> runs = table_->selected_runs();
    if (runs.size() == 1) {
        menu.addAction("&Open", this, [this, path = runs.front()->found.path] { session_->open_run(path); });
    }
    for (QPushButton* button : {check_, prune_, archive_, overlay_}) {
        menu.addAction(button->text(), button, &QPushButton::click)
            ->setEnabled(button->isEnabled() && !runs.empty());
    }
}

void OverviewPage::show_curves() {
    constexpr std::size_t kMostCurves = 100;
    if (folder_.isNull() || pages_->currentWidget() != curves_) {
        return;
    }
    std::vector<const FolderRun*> runs = runs_to_act_on();
    std::erase_if(runs, [](const FolderRun* run) { return !run->summary || run->found.is_model; });
    QString remark = qformat(
        table_->selected_rows().isEmpty() ? "%1 listed. Select some to see only those." : "%1 selected.",
        count_of(runs.size(), "run"));
    if (runs.size() > kMostCurves) {
        remark = qformat("The first %1 of %2. Select others to see them.", kMostCurves,
                         count_of(runs.size(), "run"));
        runs.resize(kMostCurves);
    }
    std::vector<std::shared_ptr<const RunSummary>> summaries;
    std::ranges::transform(runs, std::back_inserter(summaries), &FolderRun::summary);
    if (std::exchange(overlaid_, summaries) != summaries || summaries.empty()) {
        std::vector<RunCurves::Shown> shown;
        std::ranges::transform(runs, std::back_inserter(shown), [](const FolderRun* run) {
            return RunCurves::Shown{run->title, run->summary->run};
        });
        curves_->show_runs(std::move(shown), remark);
    }
}

void OverviewPage::overlay(const std::vector<std::string>& paths) {
    OpenFolder* const folder = session_->folder_of(paths.at(0));
    if (folder != nullptr && std::ranges::all_of(paths, [folder](const std::string& path) {
            return folder->find(path) != nullptr;
        })) {
        session_->show(*folder);
        filter_->set_current(0);
        show_rows();
        folder->select({paths.begin(), paths.end()});
        show_view("curves");
    } else {
        show_curves_of_runs(*session_, paths, window());
    }
}

void OverviewPage::empty_trash() {
    std::vector<std::string> paths;
    for (const auto& [path, run] : folder_->runs()) {
        if (run.summary && run.summary->trash_bytes > 0) {
            paths.push_back(path);
        }
    }
    if (!paths.empty()) {
        review_emptying_of_runs(*session_, paths, window());
    }
}

std::vector<std::string> OverviewPage::other_sources() const {
    std::vector<std::string> paths;
    for (const FolderRun* run : table_->runs()) {
        paths.push_back(run->found.path);
        if (run->summary) {
            std::ranges::move(source_paths(run->summary->run), std::back_inserter(paths));
            std::ranges::copy(run->summary->log_sources, std::back_inserter(paths));
        }
    }
    return paths;
}

}  // namespace ckptscope::ui

#include "ui/session/session.h"

#include <algorithm>
#include <string_view>

#include "core/base/path.h"
#include "core/model/checkpoint/read_cost.h"
#include "core/model/checkpoint/selection.h"
#include "core/model/checkpoint/source_paths.h"
#include "core/model/checkpoint/summary.h"
#include "core/model/results/verification.h"
#include "core/model/run/titles.h"
#include "ui/session/changes.h"
#include "ui/session/host_connections.h"
#include "ui/session/open_folder.h"
#include "ui/session/open_graph.h"
#include "ui/session/open_vocabulary.h"
#include "ui/session/run_poller.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

struct Opened {
    Browsed browsed;
    DocumentPtr document;
    /// The path of a folder of runs. Nothing else is set then.
    std::optional<std::string> folder;
};

Opened browse(const Backend& backend, const std::string& path, const std::string& fallback,
              bool may_be_a_folder_of_runs, JobContext& job) {
    if (may_be_a_folder_of_runs) {  // The user has given the path, and so expects to be asked for a password.
        backend.connect(path, Installing::No, job);
    }
    Opened opened{.folder = may_be_a_folder_of_runs ? backend.as_folder_of_runs(path, job) : std::nullopt};
    if (opened.folder) {
        return opened;
    }
    try {
        opened.browsed = backend.browse(path, job);
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::NotFound || fallback.empty()) {
            throw;
        }
        opened.browsed = backend.browse(fallback, job);
    }
    if (opened.browsed.checkpoint) {
        opened.document = std::make_shared<const Document>(opened.browsed.checkpoint);
    }
    return opened;
}

Health health_from(const Checkpoint& checkpoint, Findings findings) {
    Health health{.damaged_variables = damaged_variables(checkpoint, findings)};
    health.findings = std::move(findings);
    return health;
}

/// The last component of a path, with this many parent folders.
std::string_view tail_of(std::string_view path, std::size_t folders) {
    std::size_t slash = path.size();
    for (std::size_t part = 0; part <= folders; ++part) {
        slash = path.substr(0, slash).rfind('/');
        if (slash == std::string_view::npos) {
            return path;
        }
    }
    return path.substr(slash + 1);
}

/// Adds parent folders to equal titles until they differ. For example, two sweeps both have a `version_0`.
void disambiguate_titles(const std::vector<std::unique_ptr<OpenItem>>& items) {
    std::map<std::string, std::vector<OpenItem*>> by_name;
    for (const std::unique_ptr<OpenItem>& item : items) {
        by_name[std::string(base_name(item->title))].push_back(item.get());
    }
    for (const auto& group : by_name) {
        const std::vector<OpenItem*>& namesakes = group.second;
        if (namesakes.size() < 2) {
            continue;
        }
        for (OpenItem* item : namesakes) {
            // Full paths differ, but only two things in one folder need them.
            const bool shares_a_folder = std::ranges::any_of(namesakes, [item](const OpenItem* other) {
                return other != item && telling_part_of(other->path) == telling_part_of(item->path);
            });
            const auto path_of = [shares_a_folder](const OpenItem* each) {
                return shares_a_folder ? each->path : telling_part_of(each->path);
            };
            std::size_t folders = 0;
            const auto is_alike = [&](const OpenItem* other) {
                return other != item && tail_of(path_of(other), folders) == tail_of(path_of(item), folders);
            };
            while (std::ranges::any_of(namesakes, is_alike)) {
                ++folders;
            }
            item->title = with_host(
                tail_of(path_of(item), folders + (shares_a_folder && folders == 0 ? 1 : 0)), item->path);
        }
    }
}

}  // namespace

Session::Session(BackendPtr backend)
    : backend_(std::move(backend)),
      scans_(std::make_unique<ScanResults>(*this)),
      changes_(std::make_unique<Changes>(*this)),
      graph_(std::make_unique<OpenGraph>(*this)),
      vocabulary_(std::make_unique<OpenVocabulary>(*this)),
      poller_(std::make_unique<RunPoller>(*this)),
      hosts_(std::make_unique<HostConnections>(*this)) {
    connect(hosts_.get(), &HostConnections::reconnected, this, &Session::reopen_on);
    jobs_.set_shown_path([this] { return item_ != nullptr ? item_->path : std::string(); });
}

Session::~Session() = default;

void Session::open_all(const std::vector<std::string>& paths) {
    std::vector<Request> requests;
    std::ranges::transform(paths, std::back_inserter(requests), [](const std::string& path) {
        return Request{.path = path, .may_be_a_folder_of_runs = true};
    });
    open_in_turn(std::move(requests));
}

void Session::open_again(const std::vector<std::string>& paths, const std::vector<std::string>& folders) {
    std::vector<Request> requests;
    std::ranges::transform(paths, std::back_inserter(requests), [&](const std::string& path) {
        return Request{.path = path,
                       .may_be_a_folder_of_runs = std::ranges::count(folders, path) > 0,
                       .only_lists = &path != &paths.back()};
    });
    open_in_turn(std::move(requests));
}

void Session::open_in_turn(std::vector<Request> requests) {
    queued_ = std::move(requests);
    Q_EMIT opening();
    open_next_queued();
}

void Session::open_next_queued() {
    if (queued_.empty()) {
        return;
    }
    const Request request = queued_.front();
    queued_.erase(queued_.begin());
    opening_.start(
        qformat("Opening %1", base_name(request.path)),
        backend_call(browse, request.path, request.fallback, request.may_be_a_folder_of_runs),
        [this, only_lists = request.only_lists](Opened result) {
            if (result.folder) {
                enter_folder(*result.folder);
                open_next_queued();
                return;
            }
            Browsed& browsed = result.browsed;
            std::optional<Run>& run = browsed.run;
            const bool is_named_by_its_file =
                !run && !browsed.is_graph && browsed.checkpoint->name != base_name(browsed.path);
            std::string title =
                browsed.is_graph ? std::string(base_name(browsed.path)) : title_of_path(browsed.path);
            title =
                is_named_by_its_file && title == base_name(browsed.path) ? browsed.checkpoint->name : title;
            OpenItem& item = enter(browsed.path, title, std::move(run));
            item.is_graph = browsed.is_graph;
            item.watch = std::move(browsed.watch);
            item.listener = std::move(browsed.listener);
            item.is_only_listed = only_lists;
            if (!only_lists) {
                present(&item, browsed.save, result.document, browsed.failure);
                Q_EMIT opened(browsed.path);
            }
            open_next_queued();
        },
        [this, request](const Error& error) {
            if (request.may_be_a_folder_of_runs &&
                (error.kind() == Error::Kind::Disconnected || error.kind() == Error::Kind::NotInstalled)) {
                Q_EMIT host_failed(error, request.path);
                // Its other paths would only fail again, each after a password of its own.
                std::erase_if(queued_, [&](const Request& other) {
                    return location_of(other.path).host == location_of(request.path).host;
                });
            } else if (!request.may_be_gone || error.kind() != Error::Kind::NotFound) {
                report(error);
            } else if (const OpenItem* emptied = find_item(request.fallback)) {
                close(*emptied);
            }
            if (error.kind() != Error::Kind::Cancelled) {
                open_next_queued();
            }
        });
}

OpenItem* Session::find_item(const std::string& path) const {
    const auto found = std::ranges::find(items_, path, &OpenItem::path);
    return found != items_.end() ? found->get() : nullptr;
}

OpenItem& Session::enter(const std::string& path, std::string_view title, std::optional<Run> run) {
    OpenItem* const known = find_item(path);
    OpenItem& item = known != nullptr ? *known : *items_.emplace_back(std::make_unique<OpenItem>(jobs_));
    item.path = path;
    item.title = with_host(title, path);
    disambiguate_titles(items_);
    item.run = std::move(run);
    if (item.run) {
        item.inspecting.start(
            {qformat("Checking the saves of %1", item.title),
             Download::index("Check of all saves").of(item.path)},
            backend_call(&Backend::inspect_saves, *item.run),
            [this, &item](Run inspected) {
                // Keep any damage that verification found in the meantime.
                for (std::size_t index = 0; item.run && index < inspected.saves.size(); ++index) {
                    if (const std::optional<Finding>& damage = item.run->saves[index].damage) {
                        inspected.saves[index].damage = damage;
                    }
                }
                item.run = std::move(inspected);
                Q_EMIT items_changed();
            },
            reporter());
        const auto take_log = [this, &item](RunLog log) {
            item.log = std::move(log);
            Q_EMIT items_changed();
        };
        item.reading_log.start(
            {qformat("Reading the log of %1", item.title), Download::index("Log").of(item.path)},
            backend_call(&Backend::read_log, *item.run), take_log, [take_log](const Error& error) {
                take_log({.findings = {Finding::warning(
                              {.cause = "the log was not read: " + error.problem().cause})}});
            });
    }
    Q_EMIT items_changed();
    return item;
}

void Session::show(const OpenItem& item, const std::string& save) {
    const Save* chosen = item.run ? item.run->find_save_or_increment(save) : nullptr;
    if (chosen == nullptr || item.is_only_listed) {
        open_in_turn({{.path = chosen != nullptr ? chosen->path : item.path, .fallback = item.path}});
        return;
    }
    OpenItem* const target = find_item(item.path);
    requested_save_ = save;
    opening_.start(
        qformat("Opening %1", save),
        [backend = backend_, path = chosen->path](JobContext& job) {
            return std::make_shared<const Document>(backend->open(path, Opening::Replayed, job));
        },
        [this, target, save](DocumentPtr document) {
            present(target, save, std::move(document), std::nullopt);
        },
        [this, target, save](const Error& error) { present(target, save, nullptr, error); });
}

void Session::step_through_saves(int distance) {
    const std::vector<const Save*> all =
        run() != nullptr ? run()->with_increments() : std::vector<const Save*>();
    const auto from = std::ranges::find(all, requested_save_, &Save::name);
    if (const auto index = static_cast<std::size_t>(from - all.begin() + distance);
        from != all.end() && index < all.size()) {
        show(*item_, all[index]->name);
    }
}

void Session::reload() {
    if (folder_ != nullptr) {
        folder_->reload();
    } else if (item_ != nullptr) {
        open_in_turn({{.path = save_or_increment() != nullptr ? save_or_increment()->path : item_->path,
                       .fallback = item_->path}});
    }
}

void Session::close(const OpenItem& item) {
    opening_.drop();
    if (&item == item_) {
        present(nullptr, {}, nullptr, std::nullopt);
    }
    std::erase_if(items_, [&item](const std::unique_ptr<OpenItem>& listed) { return listed.get() == &item; });
    Q_EMIT items_changed();
    show_last();
}

void Session::present(OpenItem* item, std::string save, DocumentPtr document, std::optional<Error> failure) {
    verifying_.drop();
    item_ = item;
    folder_ = item != nullptr ? nullptr : folder_;
    save_ = std::move(save);
    document_ = std::move(document);
    requested_save_ = increment() != nullptr ? increment()->name : save_;
    failure_ = std::move(failure);
    health_ = document_ ? health_from(document_->checkpoint, document_->checkpoint.findings) : Health();
    choose_selection();
    Q_EMIT document_changed();
    Q_EMIT health_changed();
    Q_EMIT selection_changed();
    // A save that is listed as damaged must not look sound when it is opened.
    if (this->save() != nullptr && this->save()->damage && !has_errors(health_.findings)) {
        start_verifying(false);
    }
}

void Session::choose_selection() {
    if (!document_ || document_->traits.empty()) {
        return;
    }
    if (!wanted_.empty() && queued_.empty()) {
        try {
            const std::string wanted = std::exchange(wanted_, {});
            const std::optional<std::size_t> known = document_->stored_as(wanted);
            selected_ =
                document_->variable(known ? *known : find_variable(document_->checkpoint, wanted)).name;
            is_selection_chosen_ = true;
        } catch (const Error& error) {
            report(error);
        }
    }
    if (!selected()) {
        const auto weightiest =
            std::ranges::max_element(document_->model().variables, {}, [](const Variable& variable) {
                return std::pair(variable.role == Role::Weight, variable.count());
            });
        selected_ = document_->variable(document_->stored_as(weightiest->name).value()).name;
        is_selection_chosen_ = false;
    }
}

std::vector<std::string> Session::shown_sources() const {
    std::vector<std::string> paths = compared_sources_;
    if (document_) {
        std::ranges::move(source_paths(document_->checkpoint), std::back_inserter(paths));
    }
    if (run() != nullptr) {
        std::ranges::move(source_paths(*run()), std::back_inserter(paths));
    }
    if (item_ != nullptr && item_->log) {
        std::ranges::copy(item_->log->sources, std::back_inserter(paths));
    }
    return paths;
}

void Session::start_verifying(bool is_asked) {
    if (!document_) {
        return;
    }
    const ReadCost cost = read_cost(document_->checkpoint);
    verifying_.start(
        {qformat("Verifying %1", document_->checkpoint.name),
         is_asked ? Download::asked(cost) : Download::scan("Verification", cost).or_by_slurm()},
        [backend = backend_, document = document_](JobContext& job) {
            Verification result = backend->verify(document->handle, job);
            Health health = health_from(document->checkpoint, std::move(result.findings));
            health.corrupt_pieces = std::move(result.corrupt);
            health.is_verified = true;
            return health;
        },
        [this](Health health) { take_verdict(std::move(health)); }, reporter());
}

void Session::explain_failure() {
    if (!health_.is_stale && !verifying_.is_busy()) {
        start_verifying(false);
    }
}

void Session::note_damage(const std::string& folder, const std::string& save, const Finding& damage) {
    OpenItem* const item = find_item(folder);
    if (item == nullptr || !item->run || damage.is_stale) {
        return;
    }
    std::vector<Save>& saves = item->run->saves;
    if (const auto found = std::ranges::find(saves, save, &Save::name);
        found != saves.end() && !found->damage) {
        found->damage = damage;
        Q_EMIT items_changed();
    }
}

QString Session::given_shape(const std::string& variable) const {
    const auto found = item_ != nullptr ? given_shapes_.find({item_->path, variable}) : given_shapes_.end();
    return found != given_shapes_.end() ? found->second : QString();
}

void Session::give_shape(const std::string& variable, const QString& shape) {
    given_shapes_[{item_->path, variable}] = shape;
    std::erase_if(given_shapes_, [](const auto& given) { return given.second.isEmpty(); });
    Q_EMIT shape_given();
}

void Session::take_verdict(Health health) {
    if (health_.is_gone || std::ranges::any_of(health.findings, &Finding::is_stale)) {
        health_.is_stale = true;
        Q_EMIT health_changed();
        return;
    }
    health_ = std::move(health);
    if (save() != nullptr && save()->state == SaveState::Complete) {
        const auto error = std::ranges::find_if(health_.findings, &Finding::is_error);
        std::ranges::find(item_->run->saves, save_, &Save::name)->damage =
            error != health_.findings.end() ? std::optional(*error) : std::nullopt;
        Q_EMIT items_changed();
    }
    Q_EMIT health_changed();
}

const std::vector<ScalarSeries>& Session::logged() const {
    static const std::vector<ScalarSeries> nothing;
    return item_ != nullptr && item_->log ? item_->log->series : nothing;
}

Findings Session::all_findings() const {
    Findings all = failure_ ? Findings{Finding::error(failure_->problem())} : health_.findings;
    if (run() != nullptr) {
        std::ranges::copy(run()->findings, std::back_inserter(all));
    }
    if (item_ != nullptr && item_->log) {
        std::ranges::copy(item_->log->findings, std::back_inserter(all));
    }
    return all;
}

std::optional<std::size_t> Session::selected() const {
    return document_ && selected_ ? document_->checkpoint.index_of(*selected_) : std::nullopt;
}

void Session::select(std::size_t variable) {
    is_selection_chosen_ = true;
    if (document_ && variable != selected()) {
        selected_ = document_->variable(variable).name;
        Q_EMIT selection_changed();
    }
}

void Session::select_named(const std::string& name) {
    if (const std::optional<std::size_t> index = document_ ? document_->stored_as(name) : std::nullopt) {
        select(selected() && document_->model_name(*selected()) == name ? *selected() : *index);
    }
}

void Session::report(const Error& error) {
    if (error.kind() == Error::Kind::Disconnected && hosts_->is_lost(error.problem().file)) {
        return;
    }
    if (error.kind() != Error::Kind::Cancelled && !(health_.is_gone && error.problem().is_stale)) {
        Q_EMIT failed(error);
    }
}

}  // namespace ckptscope::ui

#include "core/backend/remote/remote_planning.h"

#include <fmt/format.h>

#include "core/io/local_storage.h"

namespace ckptscope {
namespace {

/// The paths in a request, by what the change does with them. Some may be empty.
struct RequestPaths {
    std::vector<std::string*> changed;
    std::vector<std::string*> checkpoints;
    std::vector<std::string*> files;
    /// Each is "@" and a path.
    std::vector<std::string*> row_lists;

    void operator()(request::Write& write) {
        Draft& draft = write.draft;
        const bool changes_base =
            write.destination.kind == Destination::Kind::InPlace || write.destination.path.empty();
        changed = {changes_base ? &draft.base.path : &write.destination.path};
        checkpoints = {&draft.base.path};
        for (Restoration& restoration : draft.restorations) {
            checkpoints.push_back(&restoration.source.path);
            RowChoice& rows = restoration.rows;
            if (rows.kind == RowChoice::Kind::ByVocabulary) {
                files.insert(files.end(), {&rows.vocabulary_from, &rows.vocabulary_to});
            } else if (rows.kind == RowChoice::Kind::Listed && rows.list.starts_with('@')) {
                row_lists.push_back(&rows.list);
            }
        }
        std::ranges::transform(draft.averaged, std::back_inserter(checkpoints),
                               [](CheckpointName& other) { return &other.path; });
        if (draft.adapter) {
            checkpoints.push_back(&draft.adapter->path);
        }
    }
    void operator()(request::Remove& remove) {
        change_all(remove.saves, remove.archive ? &*remove.archive : nullptr);
    }
    void operator()(request::Prune& prune) {
        change_all({&prune.run, 1}, prune.archive ? &*prune.archive : nullptr);
    }
    void operator()(request::ResumeFrom& resume) { changed = {&resume.save}; }
    void operator()(request::Pin& pin) { changed = {&pin.save}; }
    void operator()(request::Unpin& unpin) { changed = {&unpin.save}; }
    void operator()(request::Undo& undo) { changed = {&undo.run}; }
    void operator()(request::EmptyTrash& trash) { changed = {&trash.run}; }
    void operator()(request::Pack& pack) { change_all(pack.paths, &pack.out); }
    void operator()(request::Unpack& unpack) { *this = {.changed = {&unpack.out}, .files = {&unpack.path}}; }
    void operator()(request::ApplySavePass& pass) {
        *this = {.changed = {&pass.out}, .files = {&pass.graph}};
    }

    void change_all(std::span<std::string> paths, std::string* archive) {
        std::ranges::transform(paths, std::back_inserter(changed), [](std::string& path) { return &path; });
        if (archive != nullptr) {
            changed.push_back(archive);
        }
    }
};

/// A path on the machine that does the work. Empty if the request has none.
std::string working_path(const Hosts& hosts, const RequestPaths& paths) {
    std::string first;
    for (const std::string* path : paths.changed) {
        first = first.empty() ? *path : first;
        // The plan itself refuses to change an object store.
        if (!path->empty() && !is_in_a_store(*path) && hosts.host_of(*path) != hosts.host_of(first)) {
            throw bad_request_for(*path, fmt::format("this does not name the same host as {}", first),
                                  "Give all these paths on one machine. An archive is written where its "
                                  "saves are, and can be copied afterwards.");
        }
    }
    return first.empty() && !paths.files.empty() ? *paths.files[0] : first;
}

/// Rewrites the paths that lie on other machines than the working one, so that it can stream them.
class ForeignSources {
public:
    ForeignSources(const Hosts& hosts, const Backend& local, std::optional<HostName> worker, JobContext& job)
        : hosts_(&hosts),
          local_(&local),
          workspace_(hosts.workspace().for_job(job)),
          worker_(std::move(worker)),
          job_(&job) {}

    std::shared_ptr<const Grant> prepare(const RequestPaths& paths) {
        for (std::string* path : paths.checkpoints) {
            if (is_foreign(*path)) {
                prepare_checkpoint(*path);
            }
        }
        for (std::string* path : paths.files) {
            *path = prepared_file(*path);
        }
        for (std::string* list : paths.row_lists) {
            *list = "@" + prepared_file(list->substr(1));
        }
        return grant_;
    }

private:
    bool is_foreign(const std::string& path) const {
        return !path.empty() && hosts_->host_of(path) != worker_;
    }

    void prepare_checkpoint(std::string& path) {
        const std::shared_ptr<Connection> owner = hosts_->at(path, *job_);
        if (!owner && !worker_) {
            return;
        }
        // Only its own machine can tell which save a run resumes from, since a state file may have absolute
        // paths.
        path = (owner ? owner->call<&Backend::open>(*job_, protocol::PathArgument{&path}, Opening::Replayed)
                      : local_->open(path, Opening::Replayed, *job_))
                   ->path;
        if (worker_) {
            grant_->add_checkpoint(workspace_, path, *job_);
        }
    }

    std::string prepared_file(const std::string& path) {
        if (!is_foreign(path)) {
            return path;
        }
        std::string absolute = absolute_path(hosts_->streamed_path(path));
        if (worker_) {
            grant_->add_file(workspace_, absolute);
        }
        return absolute;
    }

    const Hosts* hosts_;
    const Backend* local_;
    Workspace workspace_;
    std::optional<HostName> worker_;
    JobContext* job_;
    std::shared_ptr<Grant> grant_ = std::make_shared<Grant>();
};

}  // namespace

HandlePtr RemotePlanning::handle_on(const std::shared_ptr<Connection>& connection, JobContext& job) {
    const std::scoped_lock lock(mutex_);
    HandlePtr& handle = on_hosts_[connection];
    if (!handle) {
        handle = connection->call<&Backend::begin_planning>(job);
    }
    return handle;
}

Preview RemotePlanning::plan(const Hosts& hosts, const Backend& local, ChangeRequest request,
                             JobContext& job) {
    std::shared_ptr<Connection> connection;
    std::shared_ptr<const Grant> grant;
    try {
        RequestPaths paths;
        std::visit(paths, request);
        const std::string path = working_path(hosts, paths);
        connection = hosts.at(path, job);
        grant = ForeignSources(hosts, local, hosts.host_of(path), job.quiet()).prepare(paths);
    } catch (const Error& refusal) {
        return {.refusal = refusal};
    }
    if (!connection) {
        return local.plan(here_, request, job);
    }
    connection->allow(grant);
    Preview preview = connection->call<&Backend::plan>(job, handle_on(connection, job), request);
    if (preview.id) {
        dynamic_cast<HostHandle&>(*preview.id).grant = std::move(grant);
    }
    return preview;
}

}  // namespace ckptscope

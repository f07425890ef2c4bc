#pragma once

#include <span>

#include "ui/session/open_folder.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

/// A run, a model or a graph that is open, or that an open folder lists. Its pointers are valid until the
/// session's items or folders change.
struct KnownRun {
    std::string path;
    QString title;
    /// Null unless it is open.
    const OpenItem* item = nullptr;
    /// Null unless an open folder lists it.
    OpenFolder* folder = nullptr;
    std::shared_ptr<const RunSummary> summary;
    /// Null for a model, a graph, and a run whose indexes have not been read.
    const Run* run = nullptr;
    std::shared_ptr<const Diagnosis> diagnosis;
    bool is_model = false;
    /// Unknown for a model or a graph that was opened by itself.
    std::optional<std::uint64_t> bytes;

    /// Nullopt if nothing open is or lists `path`.
    static std::optional<KnownRun> at(const Session& session, const std::string& path);
    /// The run that `path` is, or has as one of its saves.
    static std::optional<KnownRun> holding(const Session& session, const std::string& path);
    static KnownRun of(const Session& session, const OpenItem& item);
    static KnownRun of(const Session& session, OpenFolder& folder, const FolderRun& listed);

    bool is_graph() const { return item != nullptr && item->is_graph; }
    /// It can have saves, though they may not be known yet.
    bool is_run() const { return !is_model && !is_graph(); }
    /// Its saves and increments in order, and then those set aside and the pinned copies.
    std::vector<const Save*> all_saves() const;
    /// For a dialog's title: "step 8,000 of bert", "steps 10 and 20 of bert", "7 saves of bert".
    QString name_saves(std::span<const std::string> paths) const;
};

/// `KnownRun::name_saves` for one save of any run, or else the name of the model or the file.
QString name_with_run(const Session& session, const std::string& path);

}  // namespace ckptscope::ui

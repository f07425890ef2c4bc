#pragma once

#include <map>

#include "core/base/path.h"
#include "core/io/storage_writer.h"
#include "core/model/results/diagnosis.h"
#include "core/model/run/save_metrics.h"

namespace ckptscope {

/// A run, or a model or an archive that is in no run, as a search of a folder finds it.
struct FoundRun {
    std::string path;
    /// For a model, its format.
    std::string_view framework;
    /// True for an archive too, which is not looked into.
    bool is_model = false;
    /// Where it really is, if a link leads to it.
    std::string link_target;
    /// Not counting increments, or saves that the framework lists and that are gone.
    std::size_t saves = 0;
    std::uint64_t bytes = 0;
    /// The highest count of a complete save, in `unit`s.
    std::optional<std::uint64_t> last_step;
    std::string_view unit;
    std::optional<std::string> resume;
    /// The time of its newest save.
    std::optional<Time> time;

    bool is_archive() const { return is_model && path.ends_with(kArchiveExtension); }

    static FoundRun of(const Run& run);
};

/// What a search has seen besides runs.
struct FolderSearch {
    /// Its absolute path.
    std::string folder;
    /// One for each folder that could not be read.
    Findings unread;
    /// Folders of numbered files that hold no weights, such as a data set of `.pt` files.
    std::vector<std::string> data_folders;
    /// For what links in the folder lead to, if that is in the folder too, the path of each link.
    std::multimap<std::string, std::string> links;
    /// Of the disk that the folder is on. Zero in an object store.
    Space space;

    /// The saves that links outside the run lead to, each with the reason to keep it.
    std::map<std::string, std::string> linked_saves(const Run& run) const;
};

/// All that is known of a run without reading its values.
struct RunSummary {
    /// A save that pruning may delete.
    struct Prunable {
        /// How many sound saves of its series are newer.
        std::uint64_t newer = 0;
        std::uint64_t bytes = 0;
        /// It is the best of its series by the run's metric, or its metric is unknown.
        bool may_be_best = false;
    };
    struct Total {
        std::size_t saves = 0;
        std::uint64_t bytes = 0;
    };

    /// Inspected. A model is a run of one save.
    Run run;
    /// The training loss, thinned to a few dozen points. Empty if none is logged.
    ScalarSeries curve;
    std::optional<RunMetric> metric;
    /// From the last check, if no file has changed since. Otherwise it is not complete, and has only the
    /// faults that the indexes and the log show.
    Diagnosis diagnosis;
    /// A trainer listens, or the run is still written to at its usual pace.
    bool is_training = false;
    /// Only the numbers in its files' names make it a run, and their variables are not named as weights.
    bool may_be_data = false;
    /// Of a save or a log.
    std::optional<Time> last_written;
    std::uint64_t trash_bytes = 0;
    /// Of its disk. Zero if the run cannot be changed.
    Space space;
    /// The files that `curve` and `metric` come from.
    std::vector<std::string> log_sources;
    std::vector<Prunable> prunable;
    /// Why "keep the best save" cannot be applied to the run, as a phrase. Empty if it can, or if nothing
    /// ranks its saves.
    std::string why_best_is_unknown;

    /// What pruning would delete at most. A plan reads the values too, and may keep more.
    Total pruned_by(std::uint64_t keep_last, bool keeps_best) const;
};

}  // namespace ckptscope

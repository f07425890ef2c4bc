#pragma once

#include "core/model/results/drift.h"
#include "core/model/run/fault.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// The one verdict on a run's health, which `check`, the window and pruning all use.
struct Diagnosis {
    enum class Verdict : std::uint8_t {
        Healthy,
        Sick,
        /// No fault was found, but not everything could be read.
        Unknown,
    };

    /// Unresolved faults come first, and the earliest first among those.
    std::vector<Fault> faults;
    /// The newest save before the earliest unresolved fault, or else the newest. Empty if there is none.
    std::string last_good;
    /// The same, among the saves that the framework can resume from.
    std::string last_resumable;
    /// What could not be read.
    Findings unread;
    std::size_t save_count = 0;
    /// False while later saves are still to be read. Only damage and NaN are then reported.
    bool is_complete = false;

    /// A damaged save makes a run sick even if training has gone on from an intact one.
    Verdict verdict() const;
    /// The earliest unresolved fault, or else the first damage. Null if the run is not sick.
    const Fault* main_fault() const;
    /// The fault that this save has, resolved later or not. Damage and NaN come first. Null if it has none.
    const Fault* fault_in(std::string_view save) const;
    /// The main fault's message, or that none was found.
    std::string headline() const;
};

/// What follows a fault's message: its remark, and the last good save or the save that resolved it.
std::string detail_of(const Fault& fault);

/// "healthy", "sick" or "unknown"
std::string_view name_of(Diagnosis::Verdict verdict);

/// Whether a diagnosis reads the save that training resumes from once more. Drift may come from the cache,
/// and a failing disk changes bytes without changing file times.
enum class Verifying : std::uint8_t { Nothing, ResumedSave };

/// A diagnosis with all that it rests on.
struct RunCheck {
    Run run;
    /// One save of a run was checked, and `run` ends with it.
    bool is_one_save = false;
    Drift drift;
    RunLog log;
    Diagnosis diagnosis;
    /// The files whose permissions limit who may read a report.
    std::vector<std::string> sources;
};

}  // namespace ckptscope

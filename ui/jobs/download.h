#pragma once

#include <QObject>

#include "core/base/job_context.h"

namespace ckptscope::ui {

/// What a job may fetch from an object store. One that needs more than its allowance is put on offer, and
/// starts over when the user accepts. None of this touches a job that reads only from disks.
struct Download {
    /// What the offer is called.
    QString offer;
    /// As far as that is known beforehand.
    std::uint64_t bytes = 0;
    std::uint64_t allowance = JobTraffic::kUnlimited;
    /// The path of the open run that it is offered with. Empty for a job of the present view.
    std::string place;

    /// The user has started the job by name.
    static Download asked(std::uint64_t bytes) { return {.bytes = bytes}; }
    /// Values, of which none is fetched unasked.
    static Download scan(QString offer, std::uint64_t bytes) { return {std::move(offer), bytes, 0}; }
    /// Indexes and logs, which are small as a rule.
    static Download index(QString offer) { return {std::move(offer), 0, 2 * kLittle}; }
    /// The values of one variable. Choosing it is asking enough, unless they are many.
    static Download look(QString offer, std::uint64_t bytes, bool is_chosen) {
        return is_chosen && bytes <= kLittle ? asked(bytes) : scan(std::move(offer), bytes);
    }

    Download of(std::string path) && {
        place = std::move(path);
        return std::move(*this);
    }

    /// What a view says while it waits for the job.
    QString note(const QString& usual) const {
        return bytes > allowance ? "These values have yet to be downloaded." : usual;
    }

    static constexpr std::uint64_t kLittle = std::uint64_t{32} << 20U;
};

}  // namespace ckptscope::ui

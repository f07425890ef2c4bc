#pragma once

#include <QObject>

#include "core/base/job_context.h"

namespace ckptscope::ui {

/// How much a job may download from an object store. A job that needs more than its allowance is offered to
/// the user, and restarts when the user accepts. Jobs that read only local files are not affected.
struct Download {
    /// The label of the offer's button.
    QString offer;
    /// The expected size, as far as it is known in advance.
    std::uint64_t bytes = 0;
    std::uint64_t allowance = JobTraffic::kUnlimited;
    /// The path of the open run that the offer belongs to. Empty for a job of the current view.
    std::string run_path;

    /// For a job that the user started explicitly. It has no limit.
    static Download asked(std::uint64_t bytes) { return {.bytes = bytes}; }
    /// For reading values. Nothing is downloaded until the user accepts.
    static Download scan(QString offer, std::uint64_t bytes) { return {std::move(offer), bytes, 0}; }
    /// For indexes and logs, which are usually small.
    static Download index(QString offer) { return {std::move(offer), 0, 2 * kSmallDownload}; }
    /// For one variable's values. If the user selected it and it is small, there is no need to ask.
    static Download for_variable(QString offer, std::uint64_t bytes, bool is_chosen) {
        return is_chosen && bytes <= kSmallDownload ? asked(bytes) : scan(std::move(offer), bytes);
    }

    Download of(std::string path) && {
        run_path = std::move(path);
        return std::move(*this);
    }

    /// The text that a view shows while it waits for the job.
    QString note(const QString& usual) const {
        return bytes > allowance ? "These values are not downloaded yet." : usual;
    }

    static constexpr std::uint64_t kSmallDownload = std::uint64_t{32} << 20U;
};

}  // namespace ckptscope::ui

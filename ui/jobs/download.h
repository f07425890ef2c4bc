#pragma once

#include <QObject>

#include "core/base/job_context.h"
#include "core/base/text.h"
#include "core/model/checkpoint/read_cost.h"

namespace ckptscope::ui {

/// How much a job may read unasked. One that downloads more than its allowance, or would read a disk for
/// minutes, is offered to the user, and starts again when the user accepts.
struct Download {
    /// The label of the offer's button.
    QString offer;
    /// As far as it is known in advance.
    ReadCost cost;
    std::uint64_t allowance = JobTraffic::kUnlimited;
    /// Its local reading waits for the user.
    bool is_long = false;
    /// The path of the open run that the offer belongs to. Empty for a job of the current view.
    std::string run_path;
    /// A Slurm job array can do its reading.
    bool suits_slurm = false;

    /// For a job that the user started explicitly. It has no limit.
    static Download asked(ReadCost cost) { return {.cost = cost}; }
    /// For reading values. Nothing is downloaded until the user accepts.
    static Download scan(QString offer, ReadCost cost) {
        return {std::move(offer), cost, 0, takes_minutes(cost)};
    }
    /// For indexes and logs, which are usually small.
    static Download index(QString offer) { return {std::move(offer), {}, 2 * kSmallDownload}; }
    /// For the values of one variable of `save`. There is no need to ask if the user selected it, and it is
    /// local or small.
    static Download for_variable(QString offer, ReadCost cost, ReadCost save, bool is_chosen) {
        Download download =
            is_chosen && cost.remote <= kSmallDownload ? asked(cost) : scan(std::move(offer), cost);
        download.is_long = !is_chosen && takes_minutes(save) && cost.local > 4 * kSmallDownload;
        return download;
    }

    /// This much takes two minutes on a cluster's shared disk.
    static bool takes_minutes(ReadCost cost) { return cost.local > std::uint64_t{32} << 30U; }

    Download of(std::string path) && {
        run_path = std::move(path);
        return std::move(*this);
    }

    Download or_by_slurm() && {
        suits_slurm = true;
        return std::move(*this);
    }

    /// The offer with its size: "Drift (3.00 TiB)".
    QString sized_offer() const {
        const std::uint64_t bytes = cost.remote + (is_long ? cost.local : 0);
        return offer + QString::fromStdString(
                           " (" + (bytes > 0 ? byte_text(bytes) : "over " + byte_text(allowance)) + ")");
    }

    /// The text that a view shows while it waits for the job.
    QString note(const QString& usual) const {
        if (cost.remote > allowance) {
            return "These values are not downloaded yet.";
        }
        return is_long ? "These values are not read yet." : usual;
    }

    static constexpr std::uint64_t kSmallDownload = std::uint64_t{32} << 20U;
};

}  // namespace ckptscope::ui

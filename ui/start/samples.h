#pragma once

#include <QString>

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/job_context.h"

namespace ckptscope::ui {

/// A run that comes with the program.
struct Sample {
    std::string name;
    QString description;
    /// The id of the view that shows it best.
    QString view = "variables";
    /// A file of the save to open. Empty for the save that training resumes from.
    std::string first_file;
};

std::vector<Sample> samples();

/// `share/ckptscope/samples`, beside the folder that holds the program.
std::filesystem::path samples_folder();

/// Copies a sample into `scratch`, unless it is already there, so that edits do not touch the original.
/// Returns the path to open.
std::string copy_sample(const std::filesystem::path& from, const Sample& sample,
                        const std::filesystem::path& scratch, JobContext& job);

}  // namespace ckptscope::ui

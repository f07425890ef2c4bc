#pragma once

#include "core/edit/plan/planner.h"
#include "core/formats/format.h"
#include "core/formats/writable_format.h"
#include "core/model/edit/destination.h"

namespace ckptscope {

/// A resolved edit, and the formats that will write it.
struct WriteRequest {
    ResolvedEdit resolved;
    std::shared_ptr<const Format> format;
    /// One for each of `resolved.parts`; null for a part that is left out.
    std::vector<std::shared_ptr<const Format>> part_formats;
    /// Examples: "Restore 3 variables from model.ckpt-10", or "Save model.ckpt-20"
    std::string action;
    Remarks remarks;
    /// Known to hold no NaN or Inf.
    bool is_clean = false;
    /// Whether any part of the save has optimizer state.
    bool has_optimizer = false;
    /// The user has asked to leave the optimizer's state out, which a merge does anyway.
    bool asks_to_strip = false;
};

/// Lays out the files of a new save, and adds the steps that write and check them to a plan.
class SaveWriter {
public:
    /// All of these must outlive the writer.
    SaveWriter(const EditTarget& target, const WriteRequest& request, const Destination& destination,
               Planner& planner, JobContext& job);

    /// Returns `save` with its files. They take their permissions from those of `sibling`, if that is not
    /// null.
    Save write(Save save, const Save* sibling, bool must_be_new);
    const std::vector<NewFile>& written() const { return written_; }

private:
    using Check = decltype(Plan::check);

    std::string counterpart(const Save& sibling, const Save& save, const std::string& name) const;
    OutputFiles lay_out_around_part(const Save& save) const;
    std::vector<Check> lay_out_parts(OutputFiles& output) const;
    void require_no_hazards(OutputFiles& output) const;

    const EditTarget* target_;
    const WriteRequest* request_;
    const Checkpoint* base_;
    const Destination* destination_;
    Planner* planner_;
    JobContext* job_;
    std::vector<NewFile> written_;
    bool is_a_part_;
    /// The output format cannot store the base's plain values.
    bool is_flattened_;
};

/// A checkpoint that is changed in place, but is only a file inside a save's folder, such as an optimizer's.
bool is_a_part_of_a_save(const EditTarget& target, const Checkpoint& base);

}  // namespace ckptscope

#pragma once

#include <mutex>

#include "core/backend/changes.h"
#include "core/workspace/editor.h"

namespace ckptscope {

/// The plans behind a preview.
struct PreviewedPlans final : Handle {
    std::vector<Plan> plans;
};

/// Turns the requests of one command or dialog into plans. Any thread may use it.
class Planning final : public Handle {
public:
    explicit Planning(const Workspace& workspace) : workspace_(workspace), editor_(workspace) {}

    Preview preview(const ChangeRequest& request, JobContext& job);

private:
    std::vector<Plan> plans_for(const ChangeRequest& request, Preview& preview, JobContext& job);
    Plan plan_writing(const request::Write& write, Preview& preview, JobContext& job) const;
    Plan plan_save_pass(const request::ApplySavePass& pass, Preview& preview, JobContext& job);
    CheckpointPtr open_base(const std::string& path, const Destination& destination, JobContext& job) const;

    Workspace workspace_;
    Editor editor_;
    std::mutex mutex_;
    /// By the graph's path and the ending of the new name, which decides the encoding.
    std::map<std::pair<std::string, std::string>, std::shared_ptr<const GraphRewrite>> rewrites_;
};

}  // namespace ckptscope

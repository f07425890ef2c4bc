#pragma once

#include <mutex>

#include "core/backend/changes.h"
#include "core/edit/resolve/row_inputs.h"
#include "core/edit/retention/save_health.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// The plans behind a preview.
struct PreviewedPlans final : Handle {
    /// Whatever the plans refer to lives here.
    Workspace workspace;
    std::vector<Plan> plans;

    explicit PreviewedPlans(Workspace own) : workspace(std::move(own)) {}
};

/// Turns the requests of one command or dialog into plans. Any thread may use it.
class Planning final : public Handle {
public:
    Preview preview(const Workspace& workspace, const ChangeRequest& request, JobContext& job);

private:
    std::vector<Plan> plans_for(const Workspace& workspace, const ChangeRequest& request, Preview& preview,
                                JobContext& job);
    Plan plan_save_pass(const Workspace& workspace, const request::ApplySavePass& pass, Preview& preview,
                        JobContext& job);

    std::shared_ptr<HealthCache> health_cache_ = std::make_shared<HealthCache>();
    std::shared_ptr<RowCache> row_cache_ = std::make_shared<RowCache>();
    std::mutex mutex_;
    /// Keyed by the graph's path and the ending of the new name, which decides the encoding.
    std::map<std::pair<std::string, std::string>, std::shared_ptr<const GraphRewrite>> rewrites_;
};

}  // namespace ckptscope

#include "core/formats/structure.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "core/base/text.h"
#include "core/formats/rank_join.h"
#include "core/model/source/plain_source.h"

namespace ckptscope {
namespace {

/// What is missing from a shard.
struct Loss {
    std::uint64_t expected_size = 0;
    std::vector<std::string> variables;
    std::vector<std::uint64_t> bytes_of_variable;
};

void check_tiling(Variable& variable, const std::string& path, Findings& findings) {
    if (variable.pieces.size() == 1 && variable.pieces.front().box.shape == variable.shape) {
        return;
    }
    std::ranges::stable_sort(variable.pieces, {},
                             [](const Piece& piece) -> const Index& { return piece.box.start; });
    std::vector<const Box*> boxes;
    std::uint64_t covered = 0;
    for (const Piece& piece : variable.pieces) {
        boxes.push_back(&piece.box);
        covered += piece.box.count();
    }
    Problem problem{.file = path, .variable = variable.name};
    if (any_overlap(boxes)) {
        problem.cause = "its slices overlap, so its values are ambiguous";
        variable.pieces = {{.box = Box::whole(variable.shape), .source = lost_source(problem)}};
    } else if (covered != variable.count()) {
        problem.cause = fmt::format("no slice holds {} of its {}", grouped(variable.count() - covered),
                                    count_of(variable.count(), "value"));
    } else {
        return;
    }
    findings.push_back(Finding::error(std::move(problem)));
}

std::unordered_map<const File*, Loss> find_losses(const Checkpoint& checkpoint) {
    std::unordered_map<const File*, Loss> losses;
    const auto note = [&losses](const Variable& variable, const Extent& extent) {
        Loss& loss = losses[extent.file.get()];
        loss.expected_size = std::max(loss.expected_size, extent.end());
        if (loss.variables.empty() || loss.variables.back() != variable.name) {
            loss.variables.push_back(variable.name);
            loss.bytes_of_variable.push_back(0);
        }
        loss.bytes_of_variable.back() += extent.length - extent.present();
    };
    checkpoint.for_each_copy([&](PieceId id, const Source& copy) {
        for (const Extent& extent : copy.extents()) {
            if (!extent.is_present()) {
                note(checkpoint.variables[id.variable], extent);
            }
        }
    });
    return losses;
}

/// `reports` counts each variable's findings, since hundreds of lost ranks may each hit every variable.
void report_loss(const File& shard, const Loss& loss, std::unordered_map<std::string, std::size_t>& reports,
                 Findings& findings) {
    constexpr std::size_t kMostReports = 2;
    Problem whole =
        shard.fault() != nullptr
            ? *shard.fault()
            : Problem{.file = shard.path(),
                      .offset = shard.size(),
                      .cause = fmt::format("the file ends {} early, at {} of {}",
                                           byte_text(loss.expected_size - shard.size()),
                                           grouped(shard.size()), count_of(loss.expected_size, "byte"))};
    if (loss.variables.size() == 1) {
        whole.variable = loss.variables.front();
    } else if (!loss.variables.empty()) {
        whole.cause += ", which hits " + listed(loss.variables);
    }
    findings.push_back(Finding::error(std::move(whole)));
    for (std::size_t hit = 0; loss.variables.size() > 1 && hit < loss.variables.size(); ++hit) {
        if (++reports[loss.variables[hit]] <= kMostReports || hit == 0) {
            add_variable_error(findings, shard.path(), loss.variables[hit],
                               fmt::format("{} of it is lost", byte_text(loss.bytes_of_variable[hit])));
        }
    }
}

}  // namespace

void settle_structure(Checkpoint& checkpoint) {
    if (!std::ranges::is_sorted(checkpoint.variables, {}, &Variable::name)) {
        std::ranges::sort(checkpoint.variables, {}, &Variable::name);
    }
    // Lost files come first: they tend to be the cause of the other findings.
    Findings findings;
    std::unordered_map<const File*, Loss> losses = find_losses(checkpoint);
    std::unordered_map<std::string, std::size_t> reports;
    for (const FilePtr& shard : checkpoint.shards) {
        if (shard->fault() != nullptr || losses.contains(shard.get())) {
            report_loss(*shard, losses[shard.get()], reports, findings);
        }
    }
    std::ranges::move(checkpoint.findings, std::back_inserter(findings));
    for (Variable& variable : checkpoint.variables) {
        check_tiling(variable, checkpoint.path, findings);
    }
    checkpoint.findings = std::move(findings);
    checkpoint.is_of_a_later_rank = checkpoint.shards.size() == 1 && is_file_of_a_later_rank(checkpoint.path);
}

}  // namespace ckptscope

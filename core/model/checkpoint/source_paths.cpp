#include "core/model/checkpoint/source_paths.h"

#include <set>

#include "core/base/path.h"

namespace ckptscope {

std::vector<std::string> source_paths(const Checkpoint& checkpoint) {
    // If the path is a prefix, the index file is not among the shards, since it holds no values.
    std::vector<std::string> paths = {checkpoint.path, checkpoint.path + ".index"};
    for (const FilePtr& shard : checkpoint.shards) {
        if (const auto rank = checkpoint.ranks.find(shard->path());
            rank == checkpoint.ranks.end() || !rank->second.is_gathered) {
            paths.push_back(shard->path());
        }
    }
    return paths;
}

std::vector<std::string> source_paths(const Variable& variable) {
    std::set<std::string> paths;
    for (const Piece& piece : variable.pieces) {
        for (const Extent& extent : piece.source->extents()) {
            paths.insert(extent.file->path());
        }
    }
    return {paths.begin(), paths.end()};
}

std::vector<std::string> source_paths(const Run& run) {
    std::vector<std::string> paths;
    for (const Save* save : run.with_increments()) {
        for (const std::string& file : save->files) {
            paths.push_back(join_path(run.folder, file));
        }
    }
    return paths;
}

}  // namespace ckptscope

#pragma once

#include <map>

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// Whether the file's name, or its folder's, has a rank other than 0: `rank_1/net.ckpt`,
/// `model_world_size_8_rank_3.pt`.
bool is_file_of_a_later_rank(std::string_view path);

/// The placeholder for the file of a rank that has left none.
FilePtr missing_rank_file(std::string path, std::string cause);

/// Joins what the ranks hold of one variable. Ranks that hold the same box are replicas.
class RankJoin {
public:
    /// `whole` has the name, the dtype and the whole shape. Its pieces are dropped.
    explicit RankJoin(Variable whole);

    const Variable& whole() const { return whole_; }
    /// A sound share comes before a lost one, which is kept only to show what is missing.
    void add(const Box& box, const SourcePtr& source);
    /// Gives up: reading the variable will fail with the first such finding.
    void reject(Finding why);
    /// Samples the values, so it can miss a difference.
    bool do_replicas_differ(ReadContext& context) const;

    Variable finish(Findings& findings) &&;

private:
    Variable whole_;
    std::map<Index, Piece> pieces_;
    std::optional<Finding> obstacle_;
};

/// The bytes of a few elements from the start, the middle and the end of a piece.
std::string sample_of(DType dtype, const Box& box, const Source& source, ReadContext& context);

}  // namespace ckptscope

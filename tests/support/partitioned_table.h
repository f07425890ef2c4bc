#pragma once

#include <fmt/format.h>

#include "tests/support/builders.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {

/// A ZeRO-2 save of one float32 parameter, `table`, of 5 columns. Each rank holds 6 of its elements, so the
/// cuts fall in mid-row, and what the last rank has left over is padding. The model states have a working
/// copy.
class PartitionedTable {
public:
    static constexpr std::uint64_t kShare = 6;
    static constexpr std::uint64_t kColumns = 5;

    explicit PartitionedTable(std::uint64_t ranks) {
        const std::uint64_t rows = ranks * kShare / kColumns;
        const std::string shapes = pt::list({pickled_dict({{"table", pt::numbers({rows, kColumns})}})});
        const std::string module =
            pickled_dict({{"table", pt::tensor("0", rows * kColumns, {rows, kColumns}, {kColumns, 1})}});
        folder.write(
            "global_step1/mp_rank_00_model_states.pt",
            pt::torch_dict(
                {}, {{"module", module}, {"param_shapes", shapes}, {"dp_world_size", pt::number(ranks)}},
                {{"0", std::vector<float>(rows * kColumns, 1)}}));
        const std::string state =
            pickled_dict({{"single_partition_of_fp32_groups", pt::list({pt::flat("0", kShare)})}});
        for (std::uint64_t rank = 0; rank < ranks; ++rank) {
            folder.write(file_of(rank), pt::torch_dict({}, {{"optimizer_state_dict", state}},
                                                       {{"0", std::vector<float>(kShare, 1)}}));
        }
    }

    static std::string file_of(std::uint64_t rank) {
        return fmt::format("global_step1/zero_pp_rank_{}_mp_rank_00_optim_states.pt", rank);
    }
    std::string path() const { return folder / "global_step1"; }

    void corrupt(std::uint64_t rank) const {
        folder.flip_byte(file_of(rank),
                         read_file(folder / file_of(rank)).find(packed(std::vector<float>(kShare, 1))));
    }

    Scratch folder;
};

}  // namespace ckptscope::test

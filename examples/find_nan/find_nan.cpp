// Says whether two saves differ, and which variables of the later one hold NaN.
#include <ckptscope/ckptscope.h>

#include <iostream>

namespace ckpt = ckptscope::v1;

int main(int argc, char** argv) {
    if (argc != 3) {
        std::cerr << "usage: find_nan EARLIER LATER\n";
        return 2;
    }
    try {
        const auto earlier = ckpt::Checkpoint::open(argv[1]);
        const auto later = ckpt::Checkpoint::open(argv[2]);
        std::cout << (ckpt::compare(earlier, later).is_same() ? "The saves agree.\n" : "The saves differ.\n");
        for (const ckpt::Variable& variable : later.variables()) {
            const ckpt::Statistics figures = variable.statistics();
            if (figures.nan_count() > 0) {
                std::cout << variable.name() << ": " << figures.nan_count() << " of " << figures.count()
                          << " values are NaN\n";
            }
        }
    } catch (const ckpt::Error& error) {
        std::cerr << error.what() << '\n';
        return 2;
    }
}

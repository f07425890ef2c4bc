#include <gmock/gmock.h>

#include "core/backend/backend.h"
#include "core/codec/crc32c.h"
#include "core/model/run/loss_curve.h"
#include "tests/support/builders.h"
#include "tests/support/mindspore.h"
#include "tests/support/protobuf.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

class LiveCurves : public testing::Test {
protected:
    /// One record of a TensorBoard event file.
    static std::string scalar_event(const std::string& tag, char step, float value) {
        const auto with_crc = [](const std::string& bytes) {
            return bytes + packed<std::uint32_t>({mask_crc(crc32c(bytes_of(bytes)))});
        };
        const std::string event =
            std::string("\x10") + step + field(5, field(1, field(1, tag) + "\x15" + packed<float>({value})));
        return with_crc(packed<std::uint64_t>({event.size()})) + with_crc(event);
    }

    /// Writes a log while the run is watched, and returns the last point of the loss that a poll brings.
    std::pair<double, double> last_loss_after(const std::string& run, const std::string& log,
                                              const std::string& bytes) const {
        JobContext job;
        const BackendPtr backend = Backend::local(Backend::Caching::Off);
        const HandlePtr watch = backend->browse(folder / run, job).watch;
        folder.write(log, bytes);
        const RunLog read = backend->poll(watch, job).log.value_or(RunLog());
        const ScalarSeries* loss = UsualCurves::among(read.series).train_loss;
        return loss != nullptr ? std::pair(loss->points.back().position, loss->points.back().value)
                               : std::pair(0.0, 0.0);
    }

    Scratch folder;
};

TEST_F(LiveCurves, TheTrainersEventsContinueTheLogInItsLastSave) {
    pt::write_trainer_save(folder, 2);
    EXPECT_EQ(last_loss_after("", "runs/Jan01_node/events.out.tfevents.1.node",
                              scalar_event("train/loss", 1, 9) + scalar_event("train/loss", 5, 0.5)),
              std::pair(5.0, 0.5));
}

TEST_F(LiveCurves, LightningLogsAboveItsCheckpoints) {
    const Scratch saves;
    pt::write_lightning_save(saves, 1);
    folder.write("checkpoints/epoch=0-step=1.ckpt", read_file(saves / "epoch=0-step=1.ckpt"));
    EXPECT_EQ(last_loss_after("checkpoints", "metrics.csv", "step,train_loss,val_loss\n1,2,\n2,0.25,3\n"),
              std::pair(2.0, 0.25));
}

TEST_F(LiveCurves, MindSporeRunsFollowEventFiles) {
    folder.write("net-1_3.ckpt", ms::floats("w", {2}, {1, 2}) + ms::step(3));
    EXPECT_EQ(last_loss_after("", "events.out.tfevents.1.node", scalar_event("loss", 4, 2)),
              std::pair(4.0, 2.0));
}

}  // namespace
}  // namespace ckptscope::test

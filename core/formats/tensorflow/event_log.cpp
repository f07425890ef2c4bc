#include "core/formats/tensorflow/event_log.h"

#include <set>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/byte_cursor.h"
#include "core/codec/crc32c.h"
#include "core/codec/message.h"
#include "core/formats/series_builder.h"
#include "core/formats/tensorflow/event.pb.h"
#include "core/formats/tensorflow/tensor_wire.h"
#include "core/model/tensor/values.h"

namespace ckptscope::tensorflow {
namespace {

/// `train/` and `logs/train/`, but no deeper.
constexpr int kMostDepth = 2;

std::optional<double> scalar_in(const wire::Tensor& tensor) {
    const DType dtype = dtype_from(tensor.dtype());
    if (tensor.float_val_size() == 1) {
        return tensor.float_val(0);
    }
    if (tensor.double_val_size() == 1) {
        return tensor.double_val(0);
    }
    if (!is_numeric(dtype) || tensor.tensor_content().size() != width_of(dtype)) {
        return std::nullopt;
    }
    Values value(dtype, 1);
    std::memcpy(value.bytes(0, 1).data(), tensor.tensor_content().data(), width_of(dtype));
    return value.number(0);
}

/// Reads the event files of one folder, oldest first.
class EventReader {
public:
    explicit EventReader(std::string tag_prefix) : tag_prefix_(std::move(tag_prefix)) {}

    void read(const FilePtr& file, JobContext& job) {
        constexpr std::uint64_t kCrcBytes = 4;
        OpenFiles files;
        ByteCursor cursor(files, Extent::whole(file));
        job.expect(file->size());
        // A short last record is normal while the run is live.
        while (cursor.remaining() >= sizeof(std::uint64_t) + kCrcBytes) {
            const auto length = cursor.read_fixed<std::uint64_t>();
            require_crc(cursor, bytes_of(length));
            if (!fits_within(length, kCrcBytes, cursor.remaining())) {
                return;
            }
            if (length > limits::kLogRecordBytes) {
                cursor.skip(length + kCrcBytes);
            } else {
                const std::string payload = cursor.read_string(length);
                require_crc(cursor, bytes_of(payload));
                if (parse_binary(payload, event_)) {
                    add_event();
                }
            }
            job.advance(sizeof(length) + length + (2 * kCrcBytes));
        }
    }

    std::vector<ScalarSeries> finish() && { return std::move(builder_).finish(); }

private:
    static void require_crc(ByteCursor& cursor, Bytes bytes) {
        if (cursor.read_fixed<std::uint32_t>() != mask_crc(crc32c(bytes))) {
            throw cursor.damage("the log is not read past a record whose checksum does not match");
        }
    }

    void add_event() {
        const auto step = static_cast<double>(event_.step());
        if (event_.session_log().status() == wire::Event::SessionLog::START) {
            builder_.forget_from(step);
        }
        for (const wire::Event::Value& value : event_.summary().value()) {
            // Only a tag's first value need say which plug-in it is for.
            if (value.metadata().plugin_data().plugin_name() == "scalars") {
                scalar_tags_.insert(value.tag());
            }
            std::optional<double> number;
            if (value.has_simple_value()) {
                number = value.simple_value();
            } else if (scalar_tags_.contains(value.tag())) {
                number = scalar_in(value.tensor());
            }
            if (number) {
                builder_.add(tag_prefix_ + value.tag(), {.position = step, .value = *number});
            }
        }
    }

    std::string tag_prefix_;
    SeriesBuilder builder_;
    std::set<std::string> scalar_tags_;
    wire::Event event_;
};

struct LogFolder {
    std::string path;
    std::string tag_prefix;
    int depth = 0;
};

}  // namespace

bool is_event_file(std::string_view name) {
    return name.find(".tfevents.") != std::string_view::npos && !name.starts_with("._");
}

std::vector<ScalarSeries> read_event_scalars(const Storage& storage, const std::string& folder,
                                             Findings& findings, JobContext& job) {
    const auto warn_of_failure = [&findings](const auto& action) {
        try {
            action();
        } catch (const Error& error) {
            findings.push_back(Finding::warning(error.problem()));
        }
    };
    std::vector<ScalarSeries> all;
    std::vector<LogFolder> folders = {{.path = folder}};
    for (std::size_t next = 0; next < folders.size(); ++next) {
        const LogFolder here = folders[next];
        std::shared_ptr<const Listing> listing = std::make_shared<const Listing>();
        warn_of_failure([&] { listing = storage.list(here.path); });
        EventReader reader(here.tag_prefix);
        for (const Entry& entry : *listing) {  // A name starts with its time, so this is oldest first.
            const std::string path = join_path(here.path, entry.name);
            if (entry.is_file() && is_event_file(entry.name)) {
                warn_of_failure([&] { reader.read(storage.file(path), job); });
            } else if (entry.is_folder() && here.depth < kMostDepth && !entry.name.starts_with('.')) {
                folders.push_back({.path = path,
                                   .tag_prefix = here.tag_prefix + entry.name + "/",
                                   .depth = here.depth + 1});
            }
        }
        std::ranges::move(std::move(reader).finish(), std::back_inserter(all));
        job.throw_if_cancelled();
    }
    return all;
}

}  // namespace ckptscope::tensorflow

#include "core/codec/table_writer.h"

#include <leveldb/env.h>
#include <leveldb/table_builder.h>

#include <exception>

namespace ckptscope {
namespace {

/// LevelDB is built without exceptions, so an exception from the sink is stored and rethrown later.
class SinkFile final : public leveldb::WritableFile {
public:
    explicit SinkFile(const Sink& sink) : sink_(&sink) {}

    leveldb::Status Append(const leveldb::Slice& bytes) override {
        try {
            (*sink_)({bytes.data(), bytes.size()});
            return {};
        } catch (...) {
            failure_ = std::current_exception();
            return leveldb::Status::IOError({});
        }
    }
    leveldb::Status Close() override { return {}; }
    leveldb::Status Flush() override { return {}; }
    leveldb::Status Sync() override { return {}; }

    void rethrow() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
    }

private:
    const Sink* sink_;
    std::exception_ptr failure_;
};

}  // namespace

void write_sorted_table(const std::function<void(const TableSink&)>& produce, const Sink& sink) {
    leveldb::Options options;
    options.block_size = std::size_t{256} * 1024;
    options.compression = leveldb::kNoCompression;
    SinkFile file(sink);
    leveldb::TableBuilder builder(options, &file);
    try {
        produce([&](std::string_view key, std::string_view value) {
            builder.Add({key.data(), key.size()}, {value.data(), value.size()});
            file.rethrow();
        });
    } catch (...) {
        builder.Abandon();
        throw;
    }
    builder.Finish();
    file.rethrow();
}

}  // namespace ckptscope

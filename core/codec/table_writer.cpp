#include "core/codec/table_writer.h"

#include <leveldb/env.h>
#include <leveldb/table_builder.h>

#include <exception>

namespace ckptscope {
namespace {

leveldb::Options as_tensorflow_has_them() {
    leveldb::Options options;
    options.block_size = std::size_t{256} * 1024;
    options.compression = leveldb::kNoCompression;
    return options;
}

}  // namespace

struct TableWriter::State {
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

    explicit State(const Sink& sink) : file(sink), builder(as_tensorflow_has_them(), &file) {}

    SinkFile file;
    leveldb::TableBuilder builder;
    bool is_finished = false;
};

TableWriter::TableWriter(const Sink& sink) : state_(std::make_unique<State>(sink)) {}

TableWriter::~TableWriter() {
    if (!state_->is_finished) {
        state_->builder.Abandon();
    }
}

void TableWriter::add(std::string_view key, std::string_view value) {
    state_->builder.Add({key.data(), key.size()}, {value.data(), value.size()});
    state_->file.rethrow();
}

void TableWriter::finish() {
    state_->is_finished = true;
    state_->builder.Finish();
    state_->file.rethrow();
}

}  // namespace ckptscope

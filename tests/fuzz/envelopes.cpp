#include "tests/fuzz/envelopes.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/archive/chunk_codec.h"
#include "core/base/limits.h"
#include "core/codec/crc32c.h"
#include "core/codec/sorted_table.h"
#include "core/codec/tar.h"
#include "core/codec/wire.h"
#include "core/formats/tensorflow/object_graph.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

std::string masked_crc(const std::string& bytes) {
    return packed<std::uint32_t>({mask_crc(crc32c(bytes_of(bytes)))});
}

TableBlock only_block(const std::string& path) {
    return read_table_blocks(memory_file(path, read_file(path))).at(0);
}

std::string table_around(const std::string& entries) {
    std::string file;
    const auto add_block = [&file](const std::string& contents) {
        std::string handle;
        append_varint(handle, file.size());
        append_varint(handle, contents.size());
        file += contents + '\0' + masked_crc(contents + '\0');
        return handle;
    };
    const std::string restarts = packed<std::uint32_t>({0, 1});
    const std::string data = add_block(entries);
    std::string footer = add_block(restarts);
    footer += add_block(std::string{0, 1, static_cast<char>(data.size()), '\xFF'} + data + restarts);
    footer.resize(40);
    return file + footer + packed<std::uint64_t>({0xDB4775248B80FB57});
}

Bundle bundle_at(const std::string& prefix) {
    Bundle bundle;
    bundle.shards[0] = read_file(prefix + ".data-00000-of-00001");
    OpenFiles files;
    for (BlockCursor cursor(files, only_block(prefix + ".index").load()); cursor.next();) {
        if (!cursor.key().empty()) {
            bundle.entries[cursor.key()].ParseFromString(cursor.read_value());
        }
    }
    return bundle;
}

std::string with_tar_sums(std::string bytes) {
    constexpr std::size_t kSum = 148;
    constexpr std::size_t kMagic = 257;
    for (std::size_t at = 0; at + kTarBlockBytes <= bytes.size(); at += kTarBlockBytes) {
        if (bytes.compare(at + kMagic, 5, "ustar") == 0) {
            bytes.replace(at + kSum, 8, 8, ' ');
            unsigned sum = 0;
            for (const char byte : bytes.substr(at, kTarBlockBytes)) {
                sum += static_cast<unsigned char>(byte);
            }
            bytes.replace(at + kSum, 6, fmt::format("{:06o}", sum));
        }
    }
    return bytes;
}

}  // namespace

Varied wrapped(const Scratch& folder, const std::string& name, std::string seed,
               std::function<std::string(const std::string&)> wrap) {
    return {std::move(seed), [&folder, name, wrap = std::move(wrap)](const std::string& bytes) {
                folder.write(name, wrap(bytes));
            }};
}

Varied whole_file(const Scratch& folder, const std::string& name) {
    return wrapped(folder, name, read_file(folder / name));
}

Varied table_block(const Scratch& folder, const std::string& name) {
    return wrapped(folder, name, read_bytes(only_block(folder / name).load(), limits::kMiB), table_around);
}

Varied bundle_data(const Scratch& folder, const std::string& prefix) {
    constexpr int kStringType = 7;
    const Bundle sound = bundle_at(folder / prefix);
    return {sound.shards[0], [&folder, prefix, sound](const std::string& bytes) {
                Bundle bundle = sound;
                bundle.shards[0] = bytes;
                for (auto& [key, entry] : bundle.entries) {
                    const auto offset = static_cast<std::size_t>(entry.offset());
                    // The sum of strings is over what they decode to, so that decoder is reached anyway.
                    if (entry.dtype() != kStringType && offset <= bytes.size()) {
                        const std::string part = bytes.substr(offset, static_cast<std::size_t>(entry.size()));
                        entry.set_crc32c(mask_crc(crc32c(bytes_of(part))));
                    }
                }
                bundle.write(folder, prefix);
            }};
}

Varied object_graph(const Scratch& folder, const std::string& prefix) {
    const std::string key(tensorflow::kObjectGraphKey);
    Bundle sound = bundle_at(folder / prefix);
    sound.entries.erase(key);
    const std::string with_length = raw_bytes(variable(open(folder / prefix), key));
    return {with_length.substr(sizeof(std::uint64_t)),
            [&folder, prefix, key, sound](const std::string& bytes) {
                Bundle bundle = sound;
                bundle.add_string(key, bytes);
                bundle.write(folder, prefix);
            }};
}

Varied event_record(const Scratch& folder, const std::string& name) {
    constexpr std::size_t kHead = 12;
    constexpr std::size_t kTail = 4;
    const std::string file = read_file(folder / name);
    std::size_t last = 0;
    for (std::size_t next = 0; next < file.size();) {
        last = next;
        next += kHead + load<std::uint64_t>(bytes_of(file).subspan(next)) + kTail;
    }
    return wrapped(folder, name, file.substr(last + kHead, file.size() - last - kHead - kTail),
                   [before = file.substr(0, last)](const std::string& event) {
                       const std::string length = packed<std::uint64_t>({event.size()});
                       return before + length + masked_crc(length) + event + masked_crc(event);
                   });
}

Varied tar_file(const Scratch& folder, const std::string& name, std::string seed) {
    return wrapped(folder, name, std::move(seed), with_tar_sums);
}

Varied archive_record(const Scratch& folder, const std::string& name, archive::RecordKind kind) {
    using archive::RecordHead;
    using enum archive::RecordKind;
    const std::string file = read_file(folder / name);
    std::vector<std::pair<RecordHead, std::string>> records;
    archive::scan_records(memory_file(name, file), [&](const RecordHead& head) {
        if (kind == Index || head.kind == Catalog || head.kind == Chunk) {
            records.emplace_back(head, file.substr(head.place + RecordHead::kBytes, head.length));
        }
    });
    const auto& [chosen, stored] =
        *std::ranges::find(records, kind, [](const auto& record) { return record.first.kind; });
    return wrapped(folder, name, kind == Chunk ? stored : archive::decompressed(stored, limits::kMiB).value(),
                   [records, chosen = chosen](const std::string& bytes) {
                       const std::string varied = chosen.kind == Chunk ? bytes : archive::compressed(bytes);
                       std::string out;
                       const Sink sink = [&out](std::string_view part) { out += part; };
                       archive::RecordWriter writer(sink);
                       for (const auto& [head, payload] : records) {
                           writer.write(head.kind, bytes_of(head.place == chosen.place ? varied : payload),
                                        head.number);
                       }
                       return out;
                   });
}

}  // namespace ckptscope::test

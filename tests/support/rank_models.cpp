#include "tests/support/rank_models.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <random>

#include "core/base/limits.h"
#include "core/codec/zip.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"
#include "tests/support/values.h"

namespace ckptscope::test::sharded {

Numbers rounded(Numbers values) {
    for (float& value : values) {
        const auto bits = std::bit_cast<std::uint32_t>(value);
        value = std::isnan(value)
                    ? value
                    : std::bit_cast<float>((bits + 0x7FFFU + ((bits >> 16U) & 1U)) & 0xFFFF0000U);
    }
    return values;
}

Numbers cut(const Numbers& values, const Shape& shape, const Box& box) {
    Numbers part;
    for (std::uint64_t index = 0; index < values.size(); ++index) {
        bool is_inside = true;
        for (std::uint64_t axis = shape.size(), rest = index; axis-- > 0; rest /= shape[axis]) {
            is_inside = is_inside && (rest % shape[axis]) - box.start[axis] < box.shape[axis];
        }
        if (is_inside) {
            part.push_back(values[index]);
        }
    }
    return part;
}

Numbers padded(const Numbers& values, std::uint64_t first, std::uint64_t count) {
    Numbers part(count, kNaN);
    for (std::uint64_t index = 0; index < count && first + index < values.size(); ++index) {
        part[index] = values[first + index];
    }
    return part;
}

void append(Numbers& values, const Numbers& more) {
    values.insert(values.end(), more.begin(), more.end());
}

void Weight::set(const Numbers& values) {
    master = values;
    copy = rounded(values);
}

void Weight::take_row(const Weight& source, std::uint64_t row) {
    const std::uint64_t width = master.size() / shape[0];
    for (const auto home : {&Weight::master, &Weight::copy, &Weight::exp_avg, &Weight::exp_avg_sq}) {
        std::copy_n(&(source.*home)[row * width], width, &(this->*home)[row * width]);
    }
}

Model::Model(std::uint64_t at_step, std::vector<Weight> all)
    : weights(std::move(all)), step(at_step), updates(at_step) {
    for (Weight& weight : weights) {
        std::mt19937 random(crc_sum(Crc::Zlib, bytes_of(weight.name)) + step);
        const auto between = [&](float low, float high) {
            Numbers values(element_count(weight.shape));
            std::ranges::generate(values, [&] {
                return low + ((high - low) * static_cast<float>(random() % 999'983) / 999'983);
            });
            return values;
        };
        weight.set(between(-1, 1));
        weight.exp_avg = between(-0.1F, 0.1F);
        weight.exp_avg_sq = between(0.01F, 0.02F);
        weight.step = static_cast<float>(step);
    }
}

Weight& Model::operator[](std::string_view name) {
    const auto found = std::ranges::find(weights, name, &Weight::name);
    return weights.at(static_cast<std::size_t>(found - weights.begin()));
}

Model Model::all_nan() const {
    Model broken = *this;
    for (Weight& weight : broken.weights) {
        weight.set(Numbers(weight.master.size(), kNaN));
        weight.exp_avg = weight.exp_avg_sq = weight.master;
    }
    return broken;
}

std::string TorchSave::bytes_as(DType dtype, const Numbers& values) {
    if (dtype != DType::BFloat16) {
        return packed(values);
    }
    std::string bytes;
    for (const float value : rounded(values)) {
        bytes += packed(Numbers{value}).substr(2);
    }
    return bytes;
}

std::string TorchSave::storage(DType dtype, const Numbers& values) {
    const std::string key = std::to_string(storages_.size());
    storages_.emplace_back("archive/data/" + key, bytes_as(dtype, values));
    return fmt::format("({}ctorch\n{}Storage\n{}{}{}tQ", pickled_text("storage"),
                       dtype == DType::BFloat16 ? "BFloat16" : "Float", pickled_text(key),
                       pickled_text("cpu"), pt::number(values.size()));
}

std::string TorchSave::view(const std::string& storage, const Shape& shape, std::uint64_t offset) {
    Index strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis-- > 1;) {
        strides[axis - 1] = strides[axis] * std::max<std::uint64_t>(shape[axis], 1);
    }
    return fmt::format("ctorch._utils\n_rebuild_tensor_v2\n({}{}{}{}{}{}tR", storage, pt::number(offset),
                       pt::numbers(shape), pt::numbers(strides), boolean(false), ordered_dict({}));
}

std::string TorchSave::tensor(DType dtype, const Shape& shape, const Numbers& values) {
    return view(storage(dtype, values), shape);
}

std::string TorchSave::with_root(const std::string& value) const {
    pt::Pairs members = {{"archive/data.pkl", "\x80\x02" + value + "."}, {"archive/byteorder", "little"}};
    members.insert(members.end(), storages_.begin(), storages_.end());
    members.emplace_back("archive/version", "3\n");
    return pt::zip(members, false, 64);
}

std::string torch_size(const Shape& shape) {
    return "ctorch\nSize\n" + pt::numbers(shape) + "\x85R";
}

std::string torch_dtype(DType dtype) {
    return fmt::format("ctorch\n{}\n", name_of(dtype));
}

std::string real(double value) {
    const std::string bytes = packed<double>({value});
    return "G" + std::string(bytes.rbegin(), bytes.rend());
}

std::string boolean(bool value) {
    return value ? "\x88" : "\x89";
}

std::string ordered_dict(const pt::Pairs& entries) {
    return "ccollections\nOrderedDict\n)R" + (entries.empty() ? "" : pickled_dict(entries).substr(1));
}

std::string by_position(const std::vector<std::string>& values) {
    std::string bytes = "}(";
    for (std::uint64_t key = 0; const std::string& value : values) {
        bytes += pt::number(key++) + value;
    }
    return bytes + "u";
}

std::string safetensors_of(const std::vector<Weight>& weights) {
    std::string header = R"({"__metadata__":{"format":"pt"})";
    std::string data;
    for (const Weight& weight : weights) {
        header +=
            fmt::format(R"(,"{}":{{"dtype":"BF16","shape":[{}],"data_offsets":[{},{}]}})", weight.name,
                        fmt::join(weight.shape, ","), data.size(), data.size() + (2 * weight.copy.size()));
        data += TorchSave::bytes_as(DType::BFloat16, weight.copy);
    }
    return pt::safetensors(header + "}", data);
}

pt::Pairs members_in(const std::string& zip) {
    pt::Pairs members;
    for (const ZipMember& member : list_zip(Extent::whole(memory_file("zip", zip)), unwatched)) {
        const std::string& bytes =
            members.emplace_back(member.name, read_bytes(member.data.bytes, limits::kMiB)).second;
        if (crc_sum(Crc::Zlib, bytes_of(bytes)) != member.data.checksum.value_or(Checksum()).expected) {
            throw std::runtime_error(member.name + " has a wrong CRC");
        }
    }
    return members;
}

Tree below(const std::string& folder, const Tree& files) {
    Tree moved;
    for (const auto& [name, bytes] : files) {
        moved[fmt::format("{}/{}", folder, name)] = bytes;
    }
    return moved;
}

std::string write_tree(const Scratch& root, const std::string& folder, const Tree& files) {
    for (const auto& [name, bytes] : below(folder, files)) {
        root.write(name, bytes);
    }
    age(root / folder);
    return root / folder;
}

std::string described(DType dtype, const Shape& shape, const Numbers& values) {
    return fmt::format("{} {} {}", name_of(dtype), shape, fmt::join(values, " "));
}

Contents contents_of(const Checkpoint& checkpoint) {
    Contents contents;
    for (const Variable& each : checkpoint.variables) {
        try {
            Numbers values;
            std::ranges::transform(numbers(each), std::back_inserter(values),
                                   [](double value) { return static_cast<float>(value); });
            contents[each.name] = described(each.dtype, each.shape, values);
        } catch (const Error&) {
            contents[each.name] = "unreadable";
        }
    }
    return contents;
}

void add_moments(Contents& contents, const std::string& name, const Weight& weight) {
    contents["optimizer.state." + name + ".exp_avg"] =
        described(DType::Float32, weight.shape, weight.exp_avg);
    contents["optimizer.state." + name + ".exp_avg_sq"] =
        described(DType::Float32, weight.shape, weight.exp_avg_sq);
}

}  // namespace ckptscope::test::sharded

#include "core/model/checkpoint/decoded_weights.h"

#include <algorithm>
#include <unordered_map>

namespace ckptscope {
namespace {

class DecodedSource final : public Source {
public:
    DecodedSource(StoredEncoding encoding, OpenDecoder open)
        : encoding_(std::move(encoding)), open_(std::move(open)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return open_ ? open_(encoding_, context)
                     : throw unsupported({}, "ckptscope cannot decode " + encoding_.name);
    }
    std::vector<Extent> extents() const override { return of_all(&Source::extents); }
    std::vector<Checksum> checksums() const override { return of_all(&Source::checksums); }
    const StoredEncoding* encoding() const override { return &encoding_; }

    void check_encoding(ReadContext& context) const override {
        for (const Variable& tensor : encoding_.tensors) {
            tensor.pieces[0].source->check_encoding(context);
        }
        if (open_) {
            open(context);
        }
    }

private:
    template <typename T>
    std::vector<T> of_all(std::vector<T> (Source::*list)() const) const {
        std::vector<T> all;
        for (const Variable& tensor : encoding_.tensors) {
            std::ranges::move((*tensor.pieces[0].source.*list)(), std::back_inserter(all));
        }
        return all;
    }

    StoredEncoding encoding_;
    OpenDecoder open_;
};

/// `places` has the new index of each old one. `group_scales` finds the scales that are left.
void renumber_roles(VariableRoles& roles, const std::vector<std::size_t>& places,
                    const std::vector<Variable>& variables) {
    const auto move = [&places](std::size_t& index) { index = places[index]; };
    for (Group& group : roles.groups) {
        move(group.head);
        std::erase_if(group.members, [&](const Group::Member& member) {
            return member.kind == Group::Kind::Scale && variables[group.head].encoding() != nullptr;
        });
        std::ranges::for_each(group.members, move, &Group::Member::variable);
    }
    std::erase_if(roles.groups, [](const Group& group) { return group.members.empty(); });
    std::ranges::sort(roles.groups, {}, &Group::head);
    std::vector<std::optional<std::size_t>*> others = {&roles.step_counter, &roles.save_counter,
                                                       &roles.manifest};
    for (StatePool& pool : roles.pools) {
        std::ranges::for_each(pool.weights, move);
        for (StatePool::State& state : pool.states) {
            std::ranges::for_each(state.slots, move, &Group::Member::variable);
            others.push_back(&state.likely);
        }
    }
    for (std::optional<std::size_t>* index : others) {
        *index = *index ? std::optional(places[**index]) : std::nullopt;
    }
}

}  // namespace

Variable decoded_weight(std::string name, const Shape& shape, StoredEncoding encoding, OpenDecoder open) {
    Variable weight{.name = std::move(name), .dtype = open ? DType::Float32 : DType::Opaque, .shape = shape};
    weight.pieces = {{.box = Box::whole(shape),
                      .source = std::make_shared<DecodedSource>(std::move(encoding), std::move(open))}};
    return weight;
}

Checkpoint with_decoded_weights(Checkpoint stored, std::vector<Variable> weights) {
    if (weights.empty()) {
        return stored;
    }
    std::unordered_map<std::string, std::string> owners;
    for (const Variable& weight : weights) {
        for (const Variable& tensor : weight.encoding()->tensors) {
            owners.emplace(tensor.name, weight.name);
        }
    }
    const auto listed_as = [&owners](const std::string& name) -> const std::string& {
        const auto owner = owners.find(name);
        return owner != owners.end() ? owner->second
                                     : name;  // NOLINT(bugprone-return-const-ref-from-parameter)
    };

    Checkpoint model = stored;
    std::erase_if(model.variables,
                  [&owners](const Variable& tensor) { return owners.contains(tensor.name); });
    std::ranges::move(weights, std::back_inserter(model.variables));
    std::ranges::sort(model.variables, {}, &Variable::name);
    std::vector<std::size_t> places;
    std::ranges::transform(stored.variables, std::back_inserter(places), [&](const Variable& tensor) {
        return model.index_of(listed_as(tensor.name)).value();
    });
    renumber_roles(model, places, model.variables);
    for (Finding& finding : model.findings) {
        finding.variable = listed_as(finding.variable);
    }
    model.stored = std::make_shared<const Checkpoint>(std::move(stored));
    return model;
}

void RowDecoder::read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) {
    for (std::span left(reinterpret_cast<float*>(out.bytes(at, count).data()), count); !left.empty();) {
        const std::size_t length = std::min(left.size(), row_length_ - (first % row_length_));
        decode(first / row_length_, first % row_length_, left.first(length));
        left = left.subspan(length);
        first += length;
    }
}

}  // namespace ckptscope

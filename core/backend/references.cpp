#include "core/backend/references.h"

#include "core/model/checkpoint/pairing.h"

namespace ckptscope {

std::pair<VariableRef, VariableRef> VariableRef::side_by_side(VariableRef a, VariableRef b) {
    std::optional<std::pair<Variable, Variable>> sides = ckptscope::side_by_side(*a, *b);
    if (!sides) {
        return {};
    }
    sides->second.shape_is_known = a->shape_is_known || b->shape_is_known;
    a.variable_ = std::make_shared<const Variable>(std::move(sides->first));
    b.variable_ = std::make_shared<const Variable>(std::move(sides->second));
    return {std::move(a), std::move(b)};
}

VariableRef VariableRef::viewed_as(const Shape& shape, bool shape_is_known) const {
    VariableRef view = shape == variable_->shape ? *this : with_shape(shape);
    if (view->shape_is_known != shape_is_known) {
        Variable variable = *view;
        variable.shape_is_known = shape_is_known;
        view.variable_ = std::make_shared<const Variable>(std::move(variable));
    }
    return view;
}

VariableRef VariableRef::with_shape(const Shape& shape) const {
    VariableRef view = *this;
    view.variable_ = std::make_shared<const Variable>(reshaped(*variable_, shape));
    return view;
}

}  // namespace ckptscope

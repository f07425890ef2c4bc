#pragma once

#include <pugixml.hpp>

#include "core/model/results/diagnosis.h"

namespace ckptscope {

/// Appends a plot each of the losses, the gradient norm and the learning rate, with the faults marked.
void add_svg_curves(pugi::xml_node parent, const RunCheck& check);

}  // namespace ckptscope

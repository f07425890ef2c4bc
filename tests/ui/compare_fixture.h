#pragma once

#include <fmt/format.h>

#include <QComboBox>

#include <algorithm>

#include "tests/support/torch_files.h"
#include "tests/ui/window_fixture.h"
#include "ui/compare/layer_grid.h"
#include "ui/widgets/save_chooser.h"

namespace ckptscope::test {

/// Compares small models whose values are all 1 until a test changes them.
class ComparedModels : public WindowTest {
protected:
    using Model = std::vector<Floats>;

    static Floats ones(std::string name, const Shape& shape) {
        return {
            .name = std::move(name), .shape = shape, .values = std::vector<float>(element_count(shape), 1)};
    }

    static Model transformer(int layers) {
        Model model = {ones("model.embed_tokens.weight", {8, 4}), ones("lm_head.weight", {8, 4})};
        for (int layer = 0; layer < layers; ++layer) {
            for (const char* module :
                 {"self_attn.q_proj", "self_attn.o_proj", "mlp.up_proj", "mlp.down_proj"}) {
                model.push_back(ones(fmt::format("model.layers.{}.{}.weight", layer, module), {4, 4}));
            }
            for (const char* norm : {"input_layernorm", "post_attention_layernorm"}) {
                model.push_back(ones(fmt::format("model.layers.{}.{}.weight", layer, norm), {4}));
            }
        }
        return model;
    }

    static std::vector<float>& values_in(Model& model, const std::string& name) {
        return std::ranges::find(model, name, &Floats::name)->values;
    }

    /// Sets all values of the variables whose names contain `part`.
    static Model with(Model model, const std::string& part, float value) {
        for (Floats& each : model) {
            if (each.name.find(part) != std::string::npos) {
                std::ranges::fill(each.values, value);
            }
        }
        return model;
    }

    std::string write(int step, const Model& model, const std::string& run = "run") const {
        return folder.write(fmt::format("{}/checkpoint-{}/model.safetensors", run, step),
                            pt::safetensors(model));
    }

    void compare(const Model& a, const Model& b) {
        write(1, a);
        write(2, b);
        open(folder / "run");
        go_to_tab("Compare");
    }

    ui::LayerGrid& grid() { return find<ui::LayerGrid>("Changes by layer"); }
    std::string headline() { return grid().accessibleDescription().toStdString(); }
    std::string tooltip(const QString& cell) {
        return grid().describe(grid().point_of(cell).value()).toStdString();
    }
    void click_cell(const QString& cell) { click(grid(), grid().point_of(cell).value()); }
    std::string shown() { return label("Compared variable"); }
    std::string side(const QString& name) { return find<ui::SaveChooser>(name).current().name; }
    std::string member() { return find<QComboBox>("Variable in the cell").currentText().toStdString(); }

    void next_choice(const QString& box) {
        find(box).setFocus();
        key(Qt::Key_Down);
    }

    Scratch folder;
};

}  // namespace ckptscope::test

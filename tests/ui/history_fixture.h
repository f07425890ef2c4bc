#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <QComboBox>

#include <cmath>
#include <limits>

#include "tests/support/torch_files.h"
#include "tests/ui/change_fixture.h"
#include "ui/history/drift_map.h"
#include "ui/history/drift_text.h"
#include "ui/history/timeline.h"

namespace ckptscope::test {

/// A Trainer's run whose weights all turn at a steady pace, which is proportional to its learning rate.
struct SteadyRun {
    std::vector<int> steps = {10, 20, 30};
    int layers = 3;
    double rate = 0.001;
    /// From this step on, a buffer of layer 1 holds NaN.
    int nan_from = std::numeric_limits<int>::max();

    static std::string weight(int layer) { return fmt::format("model.layers.{}.mlp.weight", layer); }

    void write(const Scratch& folder) const {
        std::vector<std::string> log;
        for (const int step : steps) {
            std::vector<Floats> tensors;
            for (int layer = 0; layer < layers; ++layer) {
                const auto angle = static_cast<float>(step * rate * (1 + (layer % 3)) / 10);
                tensors.push_back(
                    {.name = weight(layer), .shape = {1, 2}, .values = {std::cos(angle), std::sin(angle)}});
            }
            tensors.push_back({.name = "model.layers.1.norm.running_var",
                               .shape = {1},
                               .values = {step >= nan_from ? NAN : 1}});
            log.push_back(
                fmt::format(R"({{"loss": {}, "learning_rate": {}, "step": {}}})", 30.0 / step, rate, step));
            const std::string save = fmt::format("checkpoint-{}/", step);
            folder.write(save + "config.json", fmt::format(R"({{"layers": {}, "rate": {}}})", layers, rate));
            folder.write(save + "model.safetensors", pt::safetensors(tensors));
            folder.write(
                save + "trainer_state.json",
                fmt::format(R"({{"global_step": {}, "log_history": [{}]}})", step, fmt::join(log, ", ")));
        }
    }
};

class HistoryTest : public ChangeWindowTest {
protected:
    void open_history(const std::string& path) {
        open(path);
        go_to_tab("History");
    }

    ui::Timeline& timeline() { return find<ui::Timeline>("Timeline"); }
    ui::DriftMap& map() { return find<ui::DriftMap>("Drift map"); }

    /// The tooltip of a chart, above a save.
    std::string describe(std::size_t chart, std::size_t save) {
        return timeline()
            .describe({timeline().point_of(save).x(), timeline().field_of(chart).center().y()})
            .toStdString();
    }

    /// The titles of the map's rows, with their marks.
    std::vector<std::string> map_rows() {
        std::vector<std::string> titles;
        for (const ui::DriftRow* row : map().rows()) {
            const QString mark = ui::RowMark::of(*map().grid(), *row).text;
            titles.push_back(row->title + (mark.isEmpty() ? "" : " | " + mark.toStdString()));
        }
        return titles;
    }

    /// The text of all visible labels of this name.
    std::vector<std::string> labels(const QString& name) {
        std::vector<std::string> texts;
        for (const QLabel* each : window.findChildren<QLabel*>()) {
            if (each->isVisible() && each->accessibleName() == name) {
                texts.push_back(each->text().toStdString());
            }
        }
        return texts;
    }

    void add_curve(const QString& title) {
        press("Add a curve…");
        pick(title);
    }
};

}  // namespace ckptscope::test

#include "core/export/html_report.h"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <cmath>
#include <set>

#include "core/base/path.h"
#include "core/export/svg_curves.h"
#include "core/model/results/pace.h"
#include "core/model/run/loss_curve.h"

namespace ckptscope {

namespace {

constexpr const char* kReportStyle = R"(
body { font: 14px/1.45 system-ui, sans-serif; color: #1d2330; background: #fff; max-width: 1100px; margin: 24px auto; padding: 0 16px }
h1 { font-size: 22px; margin-bottom: 2px; overflow-wrap: anywhere } h2 { font-size: 16px; margin: 28px 0 6px }
.note { color: #5b6474; margin: 2px 0 8px } summary { cursor: pointer }
.verdict { border: 1px solid #c9ced8; border-radius: 6px; padding: 10px 14px; margin: 10px 0; background: #f4f6f9; overflow-wrap: anywhere }
.verdict.sick { border-color: #d9a441; background: #fdf4e0 } .verdict p { margin: 2px 0 }
.wide { overflow-x: auto } table { border-collapse: collapse; font-size: 12px; font-variant-numeric: tabular-nums }
th, td { padding: 2px 8px; text-align: left; white-space: nowrap } th { font-weight: 500 } thead th { color: #5b6474 }
.map { width: 100% } .map td, .map thead th { text-align: center; padding: 2px 4px } .map td { border: 1px solid #fff }
.map tbody th { width: 1% } th.hit { color: #a15c00; font-weight: 700 } td.hit { font-weight: 700; box-shadow: inset 0 0 0 2px #e08a00 }
.map td.nan { background: #d6249f; color: #fff } .saves tbody tr { border-top: 1px solid #e3e6ec }
svg { width: 100%; display: block } svg text { font-size: 12px; fill: #5b6474 }
td, .verdict { print-color-adjust: exact })";

using Element = pugi::xml_node;

/// All text goes through here, and the serializer escapes it, so a name can never become markup.
Element add_element(Element parent, const char* tag, std::string_view text = {},
                    const char* style_class = "") {
    Element node = parent.append_child(tag);
    if (*style_class != '\0') {
        node.append_attribute("class") = style_class;
    }
    if (!text.empty()) {
        node.text() = printable(text).c_str();
    }
    return node;
}

/// From dark blue through teal to pale yellow, as in the window.
std::string cell_style(double share) {
    constexpr std::array<std::array<double, 3>, 4> kStops = {
        {{30, 42, 68}, {38, 110, 135}, {110, 180, 160}, {232, 240, 178}}};
    const double at = std::clamp(share, 0.0, 0.999) * (kStops.size() - 1);
    const auto stop = static_cast<std::size_t>(at);
    const auto mixed = [&](std::size_t part) {
        return static_cast<int>(
            std::lerp(kStops.at(stop).at(part), kStops.at(stop + 1).at(part), at - std::floor(at)));
    };
    return fmt::format("background:#{:02x}{:02x}{:02x};color:{}", mixed(0), mixed(1), mixed(2),
                       share > 0.55 ? "#111" : "#fff");
}

class HtmlReport {
public:
    explicit HtmlReport(const RunCheck& check)
        : check_(&check), drift_(&check.drift), spacing_(check.run, check.drift) {
        for (const Fault& fault : check.diagnosis.faults) {
            for (const std::string& variable : fault.variables) {
                hit_.emplace(variable, fault.first_save);
            }
        }
    }

    void add_to(Element body) const {
        const Run& run = check_->run;
        add_element(body, "h1", base_name(run.folder));
        add_element(
            body, "p",
            fmt::format("{} · {} · {}{}", run.framework, count_of(run.saves.size(), "save"),
                        byte_text(run.bytes()), run.resume ? " · training resumes from " + *run.resume : ""),
            "note");
        add_verdict(body);
        if (!check_->log.series.empty()) {
            add_element(body, "h2", "Curves");
            add_svg_curves(body, *check_);
        }
        if (drift_->columns.size() > 1) {
            add_map(body, "Change by layer", group_tracks(*drift_, GroupBy::Layer));
            add_map(body, "Change by module", group_tracks(*drift_, GroupBy::Module));
            add_map(body, "Change of the affected variables", affected_tracks());
        }
        add_saves(body);
    }

private:
    void add_verdict(Element body) const {
        const Diagnosis& diagnosis = check_->diagnosis;
        if (diagnosis.main_fault() == nullptr) {
            add_element(add_element(body, "div", {}, "verdict"), "strong", diagnosis.headline());
        }
        for (const Fault& fault : diagnosis.faults) {
            const Element box = add_element(body, "div", {}, fault.is_past() ? "verdict" : "verdict sick");
            add_element(box, "strong", (fault.is_past() ? "Resolved: " : "") + fault.message);
            add_element(box, "p", detail_of(fault));
            if (!fault.variables.empty()) {
                const Element list = add_element(box, "details");
                add_element(list, "summary", count_of(fault.variables.size(), "variable") + ", worst first");
                add_element(list, "p", listed(fault.variables, 200));
            }
        }
        for (const Findings* findings : {&diagnosis.unread, &check_->run.findings}) {
            for (const Finding& finding : *findings) {
                add_element(body, "p", finding.summary(), "note");
            }
        }
    }

    std::vector<TrackGroup> affected_tracks() const {
        constexpr std::size_t kMostRows = 30;
        std::vector<TrackGroup> rows;
        const Fault* fault = check_->diagnosis.main_fault();
        for (const std::string& name : fault != nullptr && fault->kind != Fault::Kind::OptimizerReset
                                           ? fault->variables
                                           : std::vector<std::string>()) {
            if (const Drift::Track* track = drift_->track(name);
                track != nullptr && rows.size() < kMostRows) {
                rows.push_back({.title = track->display_name, .tracks = {track}});
            }
        }
        return rows;
    }

    void add_map(Element body, std::string_view title, const std::vector<TrackGroup>& groups) const {
        std::vector<std::vector<double>> changes;
        double least = HUGE_VAL;
        double most = 0;
        for (const TrackGroup& group : groups) {
            changes.emplace_back();
            for (std::size_t column = 0; column < drift_->columns.size(); ++column) {
                const double change = changes.back().emplace_back(
                    figure_of(DriftFigure::Change, group.tracks, column, *drift_, spacing_));
                least = change > 0 ? std::min(least, change) : least;
                most = std::isfinite(change) ? std::max(most, change) : most;
            }
        }
        if (groups.empty()) {
            return;
        }
        least = std::clamp(least, most / 1e4, most / 2);
        add_element(body, "h2", title);
        add_element(body, "p",
                    "Relative L2 change since the previous save, coloured on a log scale. Framed cells are "
                    "where a problem begins.",
                    "note");
        const Element table = add_element(add_element(body, "div", {}, "wide"), "table", {}, "map");
        const Element head = add_element(add_element(table, "thead"), "tr");
        add_element(head, "th");
        for (std::size_t column = 0; column < drift_->columns.size(); ++column) {
            add_element(head, "th", spacing_.save(column).label);
        }
        const Element rows = add_element(table, "tbody");
        for (std::size_t row = 0; row < groups.size(); ++row) {
            add_map_row(add_element(rows, "tr"), groups[row], changes[row], least, most);
        }
    }

    void add_map_row(Element row, const TrackGroup& group, const std::vector<double>& changes, double least,
                     double most) const {
        Element title = add_element(row, "th", group.title);
        for (std::size_t column = 0; column < changes.size(); ++column) {
            const bool has_nan = std::ranges::any_of(group.tracks, [column](const Drift::Track* track) {
                return track->cells[column].not_finite > 0;
            });
            const bool is_hit = std::ranges::any_of(group.tracks, [&](const Drift::Track* track) {
                return hit_.contains({track->name, drift_->columns[column].save});
            });
            if (is_hit && title.attribute("class").empty()) {
                title.append_attribute("class") = "hit";
            }
            Element cell = has_nan
                               ? add_element(row, "td", "NaN", "nan")
                               : add_element(row, "td", percent_text(changes[column]), is_hit ? "hit" : "");
            if (!has_nan && changes[column] > 0 && least > 0) {
                cell.append_attribute("style") =
                    cell_style(std::log(changes[column] / least) / std::log(most / least)).c_str();
            }
        }
    }

    std::string state_of(const Save& save) const {
        if (const Fault* fault = check_->diagnosis.fault_in(save.name)) {
            return fault->first_save == save.name || !fault->needs_history() ? fault->label : "affected";
        }
        return save.name == check_->diagnosis.last_good ? "last good" : std::string(name_of(save.state));
    }

    void add_saves(Element body) const {
        add_element(body, "h2", "Saves");
        const Element table = add_element(add_element(body, "div", {}, "wide"), "table", {}, "saves");
        const Element head = add_element(add_element(table, "thead"), "tr");
        for (const char* title : {"Save", "State", "Size", "Time", "Remark"}) {
            add_element(head, "th", title);
        }
        const Element rows = add_element(table, "tbody");
        for (const Save& save : check_->run.saves) {
            const Element row = add_element(rows, "tr");
            for (const std::string& text :
                 {save.name, state_of(save), byte_text(save.bytes), save.time ? time_text(*save.time) : "",
                  save.remark.empty() ? save.origin : save.remark}) {
                add_element(row, "td", text);
            }
        }
    }

    const RunCheck* check_;
    const Drift* drift_;
    SaveSpacing spacing_;
    /// Each variable of a fault, with the fault's first save.
    std::set<std::pair<std::string, std::string>> hit_;
};

struct SinkWriter final : pugi::xml_writer {
    explicit SinkWriter(const Sink& target) : sink(&target) {}

    void write(const void* data, std::size_t size) override {
        (*sink)({static_cast<const char*>(data), size});
    }

    const Sink* sink;
};

}  // namespace

void write_html_report(const RunCheck& check, const Sink& sink) {
    pugi::xml_document page;
    const Element body = add_element(page, "body");
    HtmlReport(check).add_to(body);
    pugi::xml_document title;
    add_element(title, "title",
                fmt::format("{}: {}", base_name(check.run.folder), name_of(check.diagnosis.verdict())));
    // HTML has no self-closing `<td/>`.
    constexpr unsigned kFormat = pugi::format_raw | pugi::format_no_empty_element_tags;
    SinkWriter writer(sink);
    sink(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">)");
    title.print(writer, "", kFormat, pugi::encoding_utf8);
    sink(fmt::format("<style>{}</style></head>\n", kReportStyle));
    body.print(writer, "", kFormat, pugi::encoding_utf8);
    sink("</html>\n");
}

}  // namespace ckptscope

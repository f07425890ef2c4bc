#include "ui/embeddings/table_plots.h"

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

QString counts_text(std::uint64_t admitted, std::uint64_t filtered) {
    return qstr(count_of(admitted, "key")) + (filtered > 0 ? qformat(", and %1 filtered", filtered) : "");
}

/// "512", "4 k", "2 M"
QString short_power(std::uint64_t power_of_two) {
    constexpr std::array kUnits = {"", " k", " M", " G", " T", " P", " E"};
    const auto unit =
        static_cast<std::size_t>(std::max<int>(static_cast<int>(std::bit_width(power_of_two)), 1) - 1) / 10;
    return QString::number(power_of_two >> (10 * unit)) + kUnits.at(unit);
}

}  // namespace

TablePlots::TablePlots(Session& session)
    : parts_(new BarPlot(session, "Keys by part")),
      frequencies_(new BarPlot(session, "Keys by frequency")),
      ages_(new BarPlot(session, "Keys by age")) {
    frequencies_->set_logarithmic(true);
    const auto titled = [](const QString& title, Label* caption, BarPlot* plot) {
        return stack({strip({heading(title), caption, kStretch}, 8, 0), plot}, plot);
    };
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(0);
    for (QWidget* pane : {titled("Parts", skew_, parts_), titled("Times seen", seen_, frequencies_),
                          titled("Steps idle", idle_, ages_)}) {
        pane->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        row->addWidget(pane, 1);
    }
    setMinimumHeight(px(130));
}

void TablePlots::show_table(const KeyedTable& table, std::size_t scope) {
    scope_ = scope;
    std::vector<BarPlot::Bar> bars;
    for (std::size_t part = 0; part < table.parts.size(); ++part) {
        const QString number = qstr(table.parts[part].number);
        bars.push_back(
            {.label = number,
             .solid = table.admitted.rows_in(part),
             .pale = table.filtered.rows_in(part),
             .description = qformat("Part %1\n%2", number,
                                    counts_text(table.admitted.rows_in(part), table.filtered.rows_in(part))),
             .scope = scope});
    }
    parts_->show_bars(std::move(bars));
    skew_->set_text(table.parts.size() > 1 && table.imbalance()
                        ? QString("the fullest has %1× the mean").arg(*table.imbalance(), 0, 'f', 2)
                        : QString());
}

void TablePlots::show_note(const QString& why) {
    frequencies_->show_note(why);
    ages_->show_note(why);
    seen_->set_text({});
    idle_->set_text({});
}

void TablePlots::show_frequencies(const TableSurvey& survey) {
    if (!survey.admitted && !survey.filtered) {
        frequencies_->show_note("No frequencies are recorded.");
        return;
    }
    std::vector<std::uint64_t> admitted = survey.admitted.value_or(Frequencies()).bins;
    std::vector<std::uint64_t> filtered = survey.filtered.value_or(Frequencies()).bins;
    admitted.resize(std::max(admitted.size(), filtered.size()));
    filtered.resize(admitted.size());
    std::vector<BarPlot::Bar> bars;
    for (std::size_t bin = 0; bin < admitted.size(); ++bin) {
        const std::uint64_t least = Frequencies::least_in(bin);
        if (!bars.empty() || admitted[bin] + filtered[bin] > 0) {
            const QString range = least > 1 ? qformat("%1 to %2", least, (2 * least) - 1) : qstr(least);
            bars.push_back({.label = short_power(least),
                            .solid = admitted[bin],
                            .pale = filtered[bin],
                            .description = qformat("Times seen: %1\n%2", range,
                                                   counts_text(admitted[bin], filtered[bin])),
                            .scope = scope_});
        }
    }
    frequencies_->show_bars(std::move(bars));
    seen_->set_text(survey.filtered ? "log scale; pale keys are filtered" : "log scale");
}

void TablePlots::show_ages(const TableSurvey& survey) {
    if (!survey.ages) {
        ages_->show_note("No update times are recorded.");
        return;
    }
    std::vector<BarPlot::Bar> bars;
    for (std::size_t bin = 0; bin < survey.ages->counts.size(); ++bin) {
        const QString from = tick_text(survey.ages->edge(bin));
        bars.push_back({.label = from,
                        .solid = survey.ages->counts[bin],
                        .description = qformat("Last updated %1 to %2 steps ago\n%3", from,
                                               tick_text(survey.ages->edge(bin + 1) - 1),
                                               counts_text(survey.ages->counts[bin], 0)),
                        .scope = scope_});
    }
    ages_->show_bars(std::move(bars));
    idle_->set_text(survey.unknown_ages > 0 ? qformat("unknown for %1", count_of(survey.unknown_ages, "key"))
                                            : "since the last update");
}

}  // namespace ckptscope::ui

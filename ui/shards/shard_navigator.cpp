#include "ui/shards/shard_navigator.h"

#include <QToolTip>

#include "core/model/checkpoint/shard_names.h"
#include "ui/plots/colours.h"
#include "ui/shards/shard_text.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

/// So many bars fit in the smallest window. A file in trouble must never be out of sight.
constexpr std::size_t kFilesInSight = 10;
/// A few more sound files are easier to scroll through than to find in an overview.
constexpr std::size_t kMostFilesWithoutOverview = 16;

/// A number is the file's rank or, if it has none, the first number in its name. Other text is searched for.
bool shard_matches(const Shard& shard, const std::string& wanted) {
    if (const std::optional<std::uint64_t> number = parse_number<std::uint64_t>(wanted)) {
        const auto first = std::ranges::find_if(shard.short_name, is_digit);
        const std::string digits(first, std::find_if_not(first, shard.short_name.end(), is_digit));
        return number == (shard.rank_number() ? shard.rank_number() : parse_number<std::uint64_t>(digits));
    }
    const std::string label =
        QString(shard_label(shard) + " " + shard_label_note(shard)).remove(" ·").toStdString();
    return lower_case(shard.name + '\n' + label + '\n' + shard.rank.text()).find(wanted) != std::string::npos;
}

}  // namespace

ShardNavigator::ShardNavigator(const ShardStates& states) : states_(&states) {
    auto* legend = new Legend(
        [] {
            return std::vector<Legend::Entry>{
                {.title = "selected variable", .colour = ShardOverview::holder_colour()}};
        },
        Qt::AlignRight);
    stack({strip({headline_, next_, legend, search_}, 8, 2), overview_, rule()}, overview_, this);
    hide();
    next_->setToolTip("Go to the next file that is missing or damaged");
    search_->setToolTip("A rank's number, or part of a file's label or name. Enter goes to the next match.");
    connect(overview_, &ShardOverview::chosen, this, &ShardNavigator::chosen);
    connect(next_, &QPushButton::clicked, this, &ShardNavigator::go_to_next_trouble);
    connect(search_, &QLineEdit::textEdited, this, [this] { find_from(0); });
    connect(search_, &QLineEdit::returnPressed, this, [this] { find_from(current_ + 1); });
    connect(&states, &ShardStates::troubles_changed, this, &ShardNavigator::take_troubles);
    connect(&states.session(), &Session::document_changed, this, [this] {
        current_ = 0;
        search_->clear();
    });
}

void ShardNavigator::set_current(std::size_t shard) {
    current_ = shard;
    overview_->set_current(shard);
}

void ShardNavigator::take_troubles() {
    const DocumentPtr& document = states_->session().document();
    const bool has_trouble = !states_->troubles().empty();
    setVisible(document &&
               document->layout.shards.size() > (has_trouble ? kFilesInSight : kMostFilesWithoutOverview));
    next_->setVisible(has_trouble);
    if (!document) {
        return;
    }
    const ShardLayout& files = document->layout;
    if (!has_trouble) {
        const QString ranks = qstr(rank_counts_text(files.shards));
        headline_->set_state(
            qformat("%1%2", count_of(files.shards.size(), "file"), ranks.isEmpty() ? ranks : " of " + ranks),
            Icon::None, Tone::Plain);
        return;
    }
    std::map<ShardStates::Trouble, std::vector<std::size_t>> by_trouble;
    for (const auto& [shard, trouble] : states_->troubles()) {
        by_trouble[trouble].push_back(shard);
    }
    QStringList sentences;
    for (const auto& [trouble, shards] : by_trouble) {
        sentences << qformat("%1: %2.", trouble_text(trouble), shards_text(files, shards));
    }
    headline_->set_state(sentences.join(' '), Icon::Warning, Tone::Warning);
}

void ShardNavigator::go_to_next_trouble() {
    const auto& troubles = states_->troubles();
    if (const auto next = troubles.upper_bound(current_); !troubles.empty()) {
        Q_EMIT chosen((next != troubles.end() ? next : troubles.begin())->first);
    }
}

void ShardNavigator::find_from(std::size_t start) {
    const std::string wanted = lower_case(search_->text().simplified().toStdString());
    const std::vector<Shard>& shards = states_->session().document()->layout.shards;
    for (std::size_t step = 0; step < shards.size() && !wanted.empty(); ++step) {
        if (const std::size_t shard = (start + step) % shards.size(); shard_matches(shards[shard], wanted)) {
            QToolTip::hideText();
            Q_EMIT chosen(shard);
            return;
        }
    }
    QToolTip::showText(search_->mapToGlobal(QPoint(0, search_->height() / 2)),
                       wanted.empty() ? "" : "No rank or file matches.", search_);
}

}  // namespace ckptscope::ui

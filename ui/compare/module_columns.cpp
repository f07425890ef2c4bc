#include "ui/compare/module_columns.h"

#include <QRegularExpression>

#include <algorithm>
#include <map>

#include "core/base/natural_order.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

QRegularExpression module_pattern(const QString& pattern) {
    return QRegularExpression(pattern, QRegularExpression::CaseInsensitiveOption);
}

/// Pairs of a pattern and the title of the names that match it.
using UsualTitles = std::vector<std::pair<QRegularExpression, QString>>;

QString usual_title(const UsualTitles& titles, const QString& name) {
    const auto found =
        std::ranges::find_if(titles, [&name](const auto& each) { return name.contains(each.first); });
    return found != titles.end() ? found->second : name;
}

/// Leaves out the words that tell no module from another.
QString short_module_title(QStringList words) {
    static const QRegularExpression filler = module_pattern(R"(^(self|dense|default|experts|\*)$)");
    static const QRegularExpression affix = module_pattern("^(c|lora)_|_proj$");
    const QString last = words.last();
    words.removeIf([](const QString& word) { return word.contains(filler); });
    return words.isEmpty() ? last : words.replaceInStrings(affix, "").join(' ');
}

ModuleColumn column_of_module(const std::string& module) {
    static const QRegularExpression separator("[./]");
    static const QRegularExpression numbered_list(R"(^layers?\.\d+\.)");
    QStringList words = qstr(module).remove(numbered_list).split(separator);
    const QString scope = words.size() > 1 ? words.takeFirst() : QString();
    return {.module = module, .title = short_module_title(words), .scope = scope};
}

std::tuple<int, QString, qsizetype> place_in_layer(const ModuleColumn& column) {
    static const QStringList scopes = {"Attention", "Cross-attention"};
    // The empty word stands for all others.
    static const QStringList words = {"q",  "query", "k", "key", "v",      "value", "gate",
                                      "up", "",      "o", "out", "output", "proj",  "down"};
    const auto scope = static_cast<int>(scopes.indexOf(scope_title(column.scope)));
    const qsizetype word = words.indexOf(column.title.section(' ', 0, 0));
    return {scope < 0 ? 2 : scope, column.scope, word < 0 ? words.indexOf("") : word};
}

}  // namespace

std::vector<ModuleColumn> module_columns(const std::vector<std::string>& modules) {
    std::vector<ModuleColumn> columns;
    std::map<QString, int> in_scope;
    for (const std::string& module : modules) {
        ++in_scope[columns.emplace_back(column_of_module(module)).scope];
    }
    std::ranges::sort(columns, natural_less, &ModuleColumn::module);
    std::ranges::stable_sort(columns, {}, place_in_layer);
    std::map<std::pair<QString, QString>, int> namesakes;
    for (ModuleColumn& column : columns) {
        // `intermediate.dense` is known by its scope.
        if (!column.scope.isEmpty() && in_scope[column.scope] == 1) {
            column.title = scope_title(std::exchange(column.scope, {}));
        }
        ++namesakes[{column.scope, column.title}];
    }
    for (ModuleColumn& column : columns) {
        if (namesakes[{column.scope, column.title}] > 1) {
            column.title = qstr(column.module);
        }
    }
    return columns;
}

QString scope_title(const QString& scope) {
    static const UsualTitles titles = {
        {module_pattern("(cross|encdec|encoder)_?att(n|ention)$"), "Cross-attention"},
        {module_pattern("^(self_?)?att(n|ention)$"), "Attention"},
        {module_pattern("^(mlp|ffn?|feed_?forward|dense.eludense)$"), "MLP"},
        {module_pattern("moe$"), "MoE"}};
    return usual_title(titles, scope);
}

QString vectors_title(const std::vector<std::string>& names) {
    static const QRegularExpression norm = module_pattern(R"(norm|gamma|beta|(\b|_)(ln|bn|gn)(\b|_|\d))");
    static const QRegularExpression bias = module_pattern(R"(\b(bias(es)?|b)(\b|_))");
    const auto count = [&names](const QRegularExpression& pattern) {
        return std::ranges::count_if(
            names, [&pattern](const std::string& name) { return qstr(name).contains(pattern); });
    };
    // A ResNet's `downsample.1` is a norm too, though its name does not say so.
    if (count(norm) * 4 >= std::ssize(names) * 3) {
        return "norms";
    }
    return count(bias) == std::ssize(names) ? "biases" : "vectors";
}

QString outside_title(const std::string& module) {
    static const UsualTitles titles = {
        {module_pattern(R"(\b(embed_tokens|wte|word_embeddings|tok_embeddings)$)"), "Token embeddings"},
        {module_pattern(R"(\b(embed_positions|wpe|position_embeddings)$)"), "Position embeddings"},
        {module_pattern(R"(\blm_head$)"), "Output head"},
        {module_pattern(R"(^model\.norm$|\b(ln_f|final_layer_?norm)$)"), "Final norm"}};
    return usual_title(titles, qstr(module));
}

}  // namespace ckptscope::ui

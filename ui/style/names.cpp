#include "ui/style/names.h"

#include <QRegularExpression>

#include <map>

#include "ui/style/text.h"

namespace ckptscope::ui {

QString wrappable(const QString& text) {
    static const QRegularExpression too_long(R"([^\s/-]{40,})");
    static const QRegularExpression piece(R"((.{0,19}?[._]|.{20})(?=.))");
    QString result;
    qsizetype done = 0;
    for (const QRegularExpressionMatch& match : too_long.globalMatch(text)) {
        result += text.mid(done, match.capturedStart() - done) + match.captured().replace(piece, "\\1\u200B");
        done = match.capturedEnd();
    }
    return result + text.mid(done);
}

QString as_sentence(const Problem& problem, std::string_view text) {
    return problem.file.empty() && problem.variable.empty() ? capitalised(qstr(text)) : qstr(text);
}

QString hint_text(const Hint& hint) {
    static const std::map<Remedy, std::string> controls = {
        {Remedy::Force, "Go ahead all the same"},
        {Remedy::Out, "New checkpoint elsewhere"},
        {Remedy::Into, "Next save of the run"},
        {Remedy::InPlace, "Replace it in place"},
        {Remedy::Exclude, "Leave out"},
        {Remedy::StripOptimizer, "Leave out the optimizer's state"},
        {Remedy::Overlap, "Copy the overlap"},
        {Remedy::AllRows, "Rows: All"},
        {Remedy::RowWidth, "Row width"},
        {Remedy::ByVocabulary, "By vocabulary"},
        {Remedy::KeepSlots, "Keep as is"},
        {Remedy::ZeroSlots, "Set to zero"},
        {Remedy::IdsByMod, "By mod"},
        {Remedy::IdsByDiv, "By div"},
        {Remedy::Rename, "Rename in the source"},
        {Remedy::KeepCounter, "Keep the stored step counter"},
        {Remedy::Format, "Format"},
        {Remedy::Cast, "Floats"},
        {Remedy::Shards, "Shards"},
        {Remedy::ResumeFrom, "Roll back to this save"},
        {Remedy::PinWithCopy, "Pin"},
        {Remedy::Remove, "Delete"},
        {Remedy::Recover, "Recover"},
        {Remedy::ShowTrash, "Trash"},
        {Remedy::Verify, "Verify"},
        {Remedy::ShowHistory, "History"},
        {Remedy::Install, "Install"},
    };
    // Here the command line names a variable or excludes it, and the Restore dialog asks a question.
    if (hint.offers(Remedy::Match)) {
        return "Choose “It follows the vocabulary” if it has values for each word, or else “It is "
               "unrelated”.";
    }
    return qstr(hint.text([](Remedy remedy, const std::string& argument) {
        const auto control = controls.find(remedy);
        const bool names_a_choice = remedy == Remedy::Format && !argument.empty();
        return control == controls.end()
                   ? ""
                   : "“" + control->second + (names_a_choice ? ": " + argument : "") + "”";
    }));
}

QString message_text(const Finding& finding) {
    return (qstr(finding.summary()) + " " + hint_text(finding.hint)).trimmed();
}

QString as_sentence(const Error& error) {
    return as_sentence(error.problem(), Finding::error(error.problem()).summary());
}

QString no_match_note(std::string_view search, const char* noun) {
    return qformat("No %1 matches “%2”.", QString(noun), trimmed(search));
}

QString failure_note(const Error& error) {
    return error.kind() == Error::Kind::Cancelled ? "The reading was cancelled."
                                                  : capitalised(qstr(error.problem().cause)) + ".";
}

}  // namespace ckptscope::ui

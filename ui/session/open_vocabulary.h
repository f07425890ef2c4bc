#pragma once

#include <QObject>

#include <map>

#include "core/model/checkpoint/vocabulary.h"
#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Session;

/// The words that label rows: those of the tokenizer beside the open save, and those that the user attaches.
class OpenVocabulary : public QObject {
    Q_OBJECT

public:
    explicit OpenVocabulary(Session& session);

    /// The vocabulary that labels this variable's rows, or null.
    VocabularyPtr of(const Variable& variable) const;
    /// Reads a file, and uses it for this variable and for all others that it fits, until the run is closed.
    void attach(const std::string& path, const std::string& variable);

Q_SIGNALS:
    void changed();

private:
    void follow_session();

    Session* session_;
    VocabularyPtr beside_;
    /// By the path of the open item, and then by variable.
    std::map<std::string, std::map<std::string, VocabularyPtr>> attached_;
    JobSlot finding_;
    JobSlot attaching_;
};

/// A token as it is shown. A leading space, which tokenizers spell in several ways, becomes "␣".
QString token_text(std::string_view token);

}  // namespace ckptscope::ui

#include "ui/session/open_vocabulary.h"

#include "core/base/path.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

OpenVocabulary::OpenVocabulary(Session& session)
    : session_(&session), finding_(session.jobs()), attaching_(session.jobs()) {
    connect(&session, &Session::document_changed, this, &OpenVocabulary::follow_session);
}

VocabularyPtr OpenVocabulary::of(const Variable& variable) const {
    if (const auto own =
            session_->item() != nullptr ? attached_.find(session_->item()->path) : attached_.end();
        own != attached_.end()) {
        if (own->second.contains(variable.name)) {
            return own->second.at(variable.name);
        }
        for (const auto& [name, vocabulary] : own->second) {
            if (vocabulary->fits(variable)) {
                return vocabulary;
            }
        }
    }
    return beside_ && beside_->fits(variable) ? beside_ : nullptr;
}

void OpenVocabulary::attach(const std::string& path, const std::string& variable) {
    attaching_.start(
        qformat("Reading %1", base_name(path)), session_->backend_call(&Backend::read_vocabulary, path),
        [this, item = session_->item()->path, variable](VocabularyPtr vocabulary) {
            attached_[item][variable] = std::move(vocabulary);
            Q_EMIT changed();
        },
        session_->reporter());
}

void OpenVocabulary::follow_session() {
    std::erase_if(attached_, [this](const auto& own) { return session_->find_item(own.first) == nullptr; });
    const DocumentPtr& document = session_->document();
    const VocabularyPtr known = std::exchange(beside_, nullptr);
    finding_.drop();
    // A tokenizer can take tens of megabytes, so one in an object store is read only if it is attached.
    if (!document || session_->location_of(document->checkpoint.path).is_remote) {
        return;
    }
    finding_.start(
        "Looking for a tokenizer",
        [backend = session_->backend(), checkpoint = document->handle,
         known](JobContext& job) -> VocabularyPtr {
            const std::string path = backend->find_vocabulary(checkpoint, job);
            if (path.empty()) {
                return nullptr;
            }
            return known && known->path == path ? known : backend->read_vocabulary(path, job);
        },
        [this](VocabularyPtr vocabulary) {
            beside_ = std::move(vocabulary);
            Q_EMIT changed();
        },
        // Rows then go by their numbers. Attaching the file shows what is wrong with it.
        [](const Error& /*error*/) {});
}

QString token_text(std::string_view token) {
    QString text = qstr(token);
    return !text.isEmpty() && QString(" Ġ▁").contains(text.front()) ? text.replace(0, 1, "␣") : text;
}

}  // namespace ckptscope::ui

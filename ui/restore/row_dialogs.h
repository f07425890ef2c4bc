#pragma once

#include "ui/restore/restore_choices.h"
#include "ui/session/session.h"

// The small dialogs that ask which rows to restore. Each is open when the call returns.
namespace ckptscope::ui {

/// Asks for a list of ids or keys, and gives it to `items`.
void ask_for_listed_rows(QWidget* parent, RestoreChoices& choices, const Items& items);

/// Asks for the old and the new vocabulary. All of `items` must have the same source.
void ask_for_vocabularies(QWidget* parent, Session& session, RestoreChoices& choices, const Items& items);

/// A choice by the vocabularies that lie beside the two checkpoints. A path is empty if there is none.
RowChoice carried_vocabularies(const Backend& backend, const std::string& source, const CheckpointPtr& base,
                               JobContext& job);

}  // namespace ckptscope::ui

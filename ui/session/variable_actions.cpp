#include "ui/session/variable_actions.h"

#include <algorithm>

#include "ui/session/changes.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

namespace {

/// Skips the names that the checkpoint does not have.
VariableNames with_their_slots(const Document& document, const VariableNames& names) {
    const Checkpoint& checkpoint = document.checkpoint;
    VariableNames all;
    for (const std::string& name : names) {
        const std::optional<std::size_t> stored = document.stored_as(name);
        if (!stored) {
            continue;
        }
        all.insert(name);
        if (const Document::Traits& traits = document.traits[*stored]; traits.table) {
            for (const TablePtr& slot : slots_of(checkpoint, *checkpoint.tables[*traits.table])) {
                all.insert(slot->name.text());
            }
        } else if (traits.group) {
            for (const Group::Member& slot : checkpoint.groups[*traits.group].members) {
                all.insert(document.variable(slot.variable).name);
            }
        }
    }
    return all;
}

void edit_with_slots(Session& session, const VariableNames& names,
                     const std::function<void(Draft&, const VariableNames&)>& change) {
    if (const VariableNames all =
            session.document() ? with_their_slots(*session.document(), names) : VariableNames();
        !all.empty()) {
        session.changes().edit([&](Draft& draft) { change(draft, all); });
    }
}

void include_again(Session& session, const VariableNames& names) {
    edit_with_slots(session, names, [](Draft& draft, const VariableNames& all) {
        std::erase_if(draft.dropped, [&all](const std::string& name) { return all.contains(name); });
    });
}

}  // namespace

void leave_out(Session& session, const VariableNames& names) {
    edit_with_slots(session, names, [](Draft& draft, const VariableNames& all) {
        draft.dropped.insert(all.begin(), all.end());
    });
}

void keep_only(Session& session, const VariableNames& names) {
    edit_with_slots(session, names, [&session](Draft& draft, const VariableNames& all) {
        for (const Variable& other : session.document()->model().variables) {
            if (!all.contains(other.name)) {
                draft.dropped.insert(other.name);
            }
        }
    });
}

void add_draft_actions(QMenu& menu, Session& session, const VariableNames& names) {
    if (names.empty() || !session.document()) {
        return;
    }
    const auto add = [&](const char* title, decltype(leave_out)* action) {
        menu.addAction(title, &session, [&session, names, action] { action(session, names); });
    };
    if (const Draft* draft = session.changes().draft();
        draft != nullptr &&
        std::ranges::includes(draft->dropped, with_their_slots(*session.document(), names))) {
        add("&Include again", include_again);
    } else {
        add("&Leave out", leave_out);
    }
    add(names.size() > 1 ? "&Keep only these" : "&Keep only this", keep_only);
}

}  // namespace ckptscope::ui

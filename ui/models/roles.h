#pragma once

#include <Qt>

namespace lscope {

// What CostDelegate draws beside an item's text.
enum Role : int {           // NOLINT(performance-enum-size): Qt's roles are ints
    BarRole = Qt::UserRole, // 0 to 1
    BarStartRole,           // 0 to 1, for a bar that is a span
    BarMarkRole,            // 0 to 1: a line across it
    BarColorRole,
    BackwardShareRole, // 0 to 1: the part of the bar, at its end, that has the colour of backward
    NoteRole,          // a quieter text after the main one
    IsNoteWarningRole,
    IsBoldRole,
    IndentRole, // levels
    ElideRole,  // a Qt::TextElideMode
};

} // namespace lscope

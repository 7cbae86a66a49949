#pragma once

#include <Qt>

namespace lscope {

// What CostDelegate draws beside an item's text.
enum Role : int {           // NOLINT(performance-enum-size): Qt's roles are ints
    BarRole = Qt::UserRole, // 0 to 1
    BarColorRole,
    NoteRole,   // a quieter text after the main one
    IndentRole, // levels
    ElideRole,  // a Qt::TextElideMode
};

} // namespace lscope

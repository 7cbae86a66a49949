#pragma once

class QWidget;

namespace lscope {

// Moves the focus in reading order. Qt's own order is that of creation, and many widgets here are made late.
bool focusNeighbour(QWidget &window, bool isForward);

} // namespace lscope

#pragma once

class QWidget;

namespace lscope {

// Lets waiting clicks and keys in before the window's next paint. Qt paints first, so that after long work
// the user would wait for both.
void answerInputBeforePainting(QWidget &window);

} // namespace lscope

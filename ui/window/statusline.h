#pragma once

#include "document/document.h"

#include <QStatusBar>

class QLabel;
class QProgressBar;

namespace lscope {

// What the worker is doing; otherwise, how the profile on show was measured.
class StatusLine : public QStatusBar
{
    Q_OBJECT

public:
    explicit StatusLine(Document &document);

private:
    void showProgress(const Progress &progress);
    void refresh();

    Document &m_document;
    QLabel *m_text;
    QProgressBar *m_bar;
};

} // namespace lscope

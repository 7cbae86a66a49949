#pragma once

#include "document/document.h"

#include <QTextBrowser>

namespace lscope {

// Every figure of what is selected; of the whole run while nothing is.
class DetailsPane : public QTextBrowser
{
    Q_OBJECT

public:
    explicit DetailsPane(Document &document);

private:
    void refresh();

    Document &m_document;
    std::shared_ptr<std::atomic<int>> m_lastRequest = std::make_shared<std::atomic<int>>(); // the background reads it
};

} // namespace lscope

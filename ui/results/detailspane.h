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
};

} // namespace lscope

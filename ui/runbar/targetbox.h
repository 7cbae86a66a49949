#pragma once

#include "document/document.h"

#include <QComboBox>

namespace lscope {

// "Run on": this process, a separate one, or one of the remembered launchers.
class TargetBox : public QComboBox
{
    Q_OBJECT

public:
    explicit TargetBox(Document &document);

private:
    void refill();
    void choose(int index);
    void askForLauncher();

    Document &m_document;
    std::vector<Target> m_targets; // one for each item but the last two
};

} // namespace lscope

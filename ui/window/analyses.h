#pragma once

#include "document/document.h"

namespace lscope {

class ResultsPage;
class RunBar;
struct Actions;

// Gives the Analyse menu its effects.
class Analyses : public QObject
{
    Q_OBJECT

public:
    Analyses(Document &document, const Actions &actions, RunBar &runBar, ResultsPage &results);

    // The model's file has been saved anew: profiles it against the profile of the old one.
    void reloadAndCompare();
    void tuneAnew(); // even if there is an earlier tuning to show

private:
    void fillWhatIfMenu();
    void tryChange(const std::string &change);
    void tune();
    void pinUnlessPinned();
    void enableActions();

    Document &m_document;
    const Actions &m_actions;
    RunBar &m_runBar;
};

} // namespace lscope

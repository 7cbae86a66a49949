#pragma once

#include <QAction>
#include <QList>

class QMainWindow;
class QMenu;

namespace lscope {

// The menus and their keys. MainWindow gives the actions their effects.
struct Actions
{
    explicit Actions(QMainWindow &window);

    void showRecentFiles(const QStringList &files) const;

    QAction *open, *openLast, *clearRecent, *save, *exportReport, *exportReportWithSource, *exportTable,
        *exportCommaTable, *exportCharts, *exportTrace, *copyRows, *quit;
    QAction *profile, *cancel, *forceStop, *addLibrary, *scriptOutput;
    QAction *filter, *clearSelection, *zoomIn, *zoomOut, *showAllSteps, *previousIteration, *nextIteration,
        *switchWidth, *resetLayout;
    QAction *fold, *narrow, *widen;
    QAction *findings, *peak, *flame, *roofline, *ranks, *tune, *pinBaseline, *openBaseline, *unpinBaseline, *sweep;
    QAction *diagnose, *about;
    QList<QAction *> exportOneChart; // by ChartKind
    QList<QAction *> views;          // each has its View as its data
    QList<QAction *> themes;         // by Theme::Choice
    QList<QAction *> needingProfile;
    QMenu *recentMenu;    // a file's action holds its path as data
    QMenu *earlierMenu;   // the same, for the last profile of each window
    QMenu *samplesMenu;   // an action for each of samples()
    QMenu *librariesMenu; // to remove one; its action holds its path as data
    QMenu *exportMenu;
    QMenu *analyseMenu;
    QMenu *sortMenu;   // TablePanel fills it
    QMenu *whatIfMenu; // Analyses fills it
};

} // namespace lscope

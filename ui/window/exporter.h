#pragma once

#include "charts/chartexport.h"
#include "document/document.h"
#include "report/dataframewriters.h"

namespace lscope {

class ResultsPage;

// Asks where to, and writes the profile, the report, the table, the trace or the charts there.
class Exporter : public QObject
{
    Q_OBJECT

public:
    Exporter(Document &document, ResultsPage &results);

    void saveProfile();
    void exportTable(DecimalMark mark); // or the sweep, if that is in its place
    void exportReport(bool withSource); // of the ranks, the tuning, the sweep or the comparison, if that is on show
    void exportTrace();
    void exportCharts(const std::vector<ChartKind> &kinds);
    void exportWhatIsOnShow(); // the sweep or the flame graph; else the three charts

signals:
    void started(const QString &file); // Document says when it is written
    void failed(const lscope::Problem &problem);

private:
    void exportImage(const QString &title, const QString &name, const std::function<Drawing()> &draw);
    void ask(const QString &title, const QStringList &filters, const QString &nameEnding,
             const std::function<void(const QString &)> &write);

    Document &m_document;
    ResultsPage &m_results;
};

} // namespace lscope

#include "results/headline.h"

#include "analysis/query.h"
#include "base/strings.h"
#include "controls/actions.h"
#include "controls/parts.h"
#include "style/text.h"

namespace lscope {
namespace {

QLabel *caption(const QString &text)
{
    auto *label = new ElidedLabel("muted");
    label->setText(text);
    return label;
}

// Cut at a dot, where there is one.
std::string shortenedPath(const std::string &path, std::size_t length)
{
    const std::size_t dot = path.size() > length ? path.find('.', path.size() - length) : std::string::npos;
    return dot == std::string::npos ? shortenedAtStart(path, length) : "…" + path.substr(dot + 1);
}

QString shown(Figure value, Unit unit)
{
    return value ? toQt(displayText(toCell(value), unit)) : "–";
}

} // namespace

Headline::Headline(Document &document, const Actions &actions)
    : m_document(document)
    , m_actions(actions)
    , m_row(makeLayout<QHBoxLayout>(nullptr, {}, 18))
    , m_findings(new QPushButton)
{
    setObjectName("headline");
    m_findings->setObjectName("findingsButton");
    m_findings->setCheckable(true);
    m_findings->setToolTip(tr("Where to look first (Ctrl+L)"));
    auto *analyse = new QPushButton(tr("Analyse"));
    analyse->setObjectName("analyse");
    analyse->setToolTip(tr("Memory at the peak, the flame graph, comparisons and sweeps"));
    analyse->setProperty("hasMenu", true);
    analyse->setMenu(actions.analyseMenu);
    auto *layout = makeLayout<QHBoxLayout>(this, {16, 7, 10, 7}, 6);
    layout->addLayout(m_row, 1);
    layout->addWidget(m_findings);
    layout->addWidget(analyse);
    connect(m_findings, &QPushButton::clicked, actions.findings, &QAction::setChecked);
    connect(actions.findings, &QAction::toggled, m_findings, &QPushButton::setChecked);
    connect(&document, &Document::resultsChanged, this, &Headline::refresh);
}

void Headline::addFigure(const char *name, const QString &value, QWidget *caption, const QString &help)
{
    if (m_row->count() > 0) {
        auto *divider = new QFrame;
        divider->setObjectName("divider");
        divider->setFixedWidth(1);
        m_row->addWidget(divider);
    }
    QLabel *figure = makeHeading(value, 1.55);
    figure->setObjectName(name);
    auto *tile = new QWidget;
    tile->setToolTip(plainTooltip(help));
    tile->setAccessibleDescription(help);
    auto *layout = makeLayout<QVBoxLayout>(tile, {}, 0);
    layout->addWidget(figure);
    layout->addWidget(caption, 0, Qt::AlignLeft);
    m_row->addWidget(tile);
}

void Headline::refresh()
{
    clearLayout(m_row);
    const auto &views = m_document.views();
    const Summary summary = views ? summaryOf(*views) : Summary();

    const auto &spread = summary.plainPass.spreadPct;
    const bool isRecording = views && views->profile().run.isRecording;
    const QString per = isRecording ? tr("per iteration") : tr("per pass");
    addFigure("headlineTime", shown(summary.plainPass.median, Unit::Nanoseconds),
              caption(summary.wasBusy ? tr("busy machine")
                      : spread        ? tr("%1, ±%2%").arg(per).arg(*spread, 0, 'f', 1)
                                      : per),
              isRecording
                  ? tr("The median time of an iteration as it was recorded, and the median absolute deviation.")
                  : tr("The median time of a pass without hooks, and the median absolute deviation between passes."));
    if (!summary.whyRowsDiffer.empty()) {
        addFigure("headlineRows", shown(summary.rowsTimeNs, Unit::Nanoseconds), caption(tr("rows' sum")),
                  toQt(summary.whyRowsDiffer));
    }
    if (const Figure optimized = views ? statisticOf(views->profile().optimizedPassNs).median : Figure()) {
        addFigure("headlineOptimized", shown(optimized, Unit::Nanoseconds), caption(tr("TorchScript optimised")),
                  tr("The median time of a pass with TorchScript's optimiser on, as a shipped model usually runs."));
    }

    QWidget *where = nullptr;
    if (views && summary.peakStep >= 0) {
        const Row &peak = views->table(View::Calls)->rows[summary.peakStep + 1];
        QPushButton *link =
            makeLink(plainCaption(tr("peak at %1").arg(toQt(printable(shortenedPath(labelOf(peak), 36))))));
        link->setObjectName("peakLink");
        link->setStyleSheet("padding: 0; border-width: 0; min-height: 0");
        connect(link, &QPushButton::clicked, this, [this, subject = peak.subject] {
            m_document.selection().select(subject);
            m_actions.peak->trigger();
        });
        where = link;
    }
    addFigure("headlinePeak", shown(summary.peakBytes, Unit::Bytes),
              where ? where : caption(views && !summary.peakBytes ? tr("peak not measured") : tr("peak memory")),
              tr("The most tensor memory alive at one time, weights and inputs included. Click the link to see what it "
                 "holds."));

    addFigure("headlineMacs", summary.macs ? toQt(macsText(*summary.macs, summary.hasUncountedMacs)) : "–",
              caption(views && views->profile().run.mode == Mode::Training ? tr("in the forward pass")
                                                                           : tr("multiply-accumulates")),
              tr("Multiply-accumulates of convolutions and matrix products, for the whole batch. One is two FLOPs."));

    const Row &root = m_document.moduleTable()->rows.front();
    if (root.params) {
        addFigure("headlineParams", shown(root.params, Unit::Count),
                  caption(tr("parameters, %1").arg(shown(root.paramBytes, Unit::Bytes))),
                  tr("Learnable values. A shared tensor counts once; buffers don't count."));
    }
    if (summary.idlePct) {
        addFigure("headlineIdle", toQt(formatted(Unit::Percent, *summary.idlePct)), caption(tr("GPU idle")),
                  tr("The share of an iteration in which the GPU ran nothing. The column GPU idle tells where."));
    }

    const bool isNoise = summary.overheadPct && summary.isOverheadNoise;
    if (!isRecording) {
        addFigure("headlineHooks", summary.overheadPct ? toQt(formatted(Unit::Change, *summary.overheadPct)) : "–",
                  caption(isNoise ? tr("hooks, within the noise") : tr("added by hooks")),
                  tr("How much longer a pass takes with the hooks than without. The layers' times include it."));
    }
    m_row->addStretch(1);

    const std::size_t findings = m_document.findings().size();
    m_findings->setVisible(views != nullptr);
    m_findings->setText(findings == 0 ? tr("No findings") : toQt(counted(findings, "finding")));
}

} // namespace lscope

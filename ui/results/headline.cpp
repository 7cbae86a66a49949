#include "results/headline.h"

#include "analysis/tables/query.h"
#include "base/strings.h"
#include "controls/actions.h"
#include "controls/parts.h"
#include "controls/splitbar.h"
#include "style/text.h"
#include "style/theme.h"

namespace lscope {
namespace {

QLabel *caption(const QString &text)
{
    auto *label = new ElidedLabel("muted");
    label->setText(text);
    return label;
}

QString figureText(Figure value, Unit unit)
{
    return value ? toQt(displayText(toCell(value), unit)) : "–";
}

} // namespace

Headline::Headline(Document &document, const Actions &actions)
    : m_document(document)
    , m_actions(actions)
    , m_row(makeLayout<QHBoxLayout>(nullptr, {}, 12))
    , m_stretch(new QPushButton)
    , m_findings(new QPushButton)
{
    setObjectName("headline");
    m_stretch->setObjectName("stretch");
    m_stretch->setIcon(Theme::icon("close", &Colors::muted));
    m_stretch->setToolTip(
        tr("The figures, the tree and the tables sum only these calls. Click to sum all again (Ctrl+Shift+N)"));
    m_findings->setObjectName("findingsButton");
    m_findings->setCheckable(true);
    m_findings->setToolTip(tr("Where to look first (Ctrl+L)"));
    auto *analyse = new QPushButton(tr("Analyse"));
    analyse->setObjectName("analyse");
    analyse->setToolTip(tr("Memory at the peak, the flame graph, comparisons and sweeps"));
    analyse->setProperty("hasMenu", true);
    analyse->setMenu(actions.analyseMenu);
    auto *layout = makeLayout<QHBoxLayout>(this, {16, 5, 10, 5}, 6);
    layout->addLayout(m_row, 1);
    layout->addWidget(m_stretch);
    layout->addWidget(m_findings);
    layout->addWidget(analyse);
    connect(m_findings, &QPushButton::clicked, actions.findings, &QAction::setChecked);
    connect(actions.findings, &QAction::toggled, m_findings, &QPushButton::setChecked);
    connect(m_stretch, &QPushButton::clicked, actions.widen, &QAction::trigger);
    connect(&document.results(), &ShownResults::tablesChanged, this, &Headline::refresh);
    connect(&Theme::instance(), &Theme::changed, this, &Headline::refresh);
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

void Headline::addBar(SplitBar *bar)
{
    m_row->addWidget(bar, 0, Qt::AlignVCenter);
    bar->setVisible(bar->hasSeveralParts());
}

void Headline::addTime(const FocusedViews &shown)
{
    const Summary &summary = shown.summary;
    const Profile &profile = shown.views.profile();
    if (profile.run.dryRun) {
        const bool isWhole = profile.run.outcome == Outcome::Done || shown.views.steps();
        return addFigure("headlineTime",
                         isWhole && summary.leastTimeNs ? "≥ " + figureText(summary.leastTimeNs, Unit::Nanoseconds)
                                                        : "–",
                         caption(tr("least possible time")),
                         tr("A dry run measures no time. This is what the GPU's published peak compute and memory "
                            "bandwidth would allow, and a real run takes longer."));
    }
    QString per = shown.views.steps()       ? tr("these calls")
                  : profile.run.isRecording ? tr("per iteration")
                                            : tr("per pass");
    QString help = tr("The sum of the calls' times.");
    if (const auto iterations = summary.iterationNs) {
        per = tr("mean iteration");
        help = tr("The mean time of the recorded iterations, which took from %1 to %2. The rows add up to it.")
                   .arg(figureText(iterations->first, Unit::Nanoseconds),
                        figureText(iterations->second, Unit::Nanoseconds));
    } else if (!profile.run.isRecording && !shown.views.steps()) {
        if (const auto spread = summary.plainPass.spreadPct)
            per = tr("%1, ±%2%").arg(per).arg(*spread, 0, 'f', 1);
        help = tr("The median time of a pass without hooks, and the median absolute deviation between passes.");
    }
    if (summary.wasBusy) {
        per = tr("%1, busy machine").arg(per.section(',', 0, 0));
        help += ' ' + toQt(summary.warnings.front());
    }
    addFigure("headlineTime", figureText(summary.timeNs, Unit::Nanoseconds), caption(per), help);
    const Colors &colors = Theme::colors();
    const PhaseTimes &times = shown.phases;
    const auto ns = [](Figure time) { return static_cast<double>(time.value_or(0)); };
    addBar(new SplitBar("phasesBar",
                        {{tr("data"), ns(times.dataNs), colors.of(Phase::Data)},
                         {tr("forward"), ns(times.forwardNs), colors.of(Phase::Forward)},
                         {tr("backward"), ns(times.backwardNs), colors.of(Phase::Backward)},
                         {tr("communication"), ns(times.communicationNs), colors.macs},
                         {tr("optimiser"), ns(times.optimizerNs), colors.of(Phase::Optimizer)},
                         {tr("other"), ns(times.otherNs), colors.of(Phase::Other)}},
                        Unit::Nanoseconds));

    // Only a repeated pass has a time without hooks, which the rows can differ from.
    if (!summary.whyRowsDiffer.empty()) {
        addFigure("headlineRows",
                  toQt(formatted(Unit::Change, changePct(summary.timeNs, summary.rowsTimeNs).value_or(0))),
                  caption(tr("the rows' sum differs")), toQt(summary.whyRowsDiffer));
    }
    if (const Figure optimized = statisticOf(profile.optimizedPassNs).median) {
        addFigure("headlineOptimized", figureText(optimized, Unit::Nanoseconds), caption(tr("TorchScript optimised")),
                  tr("The median time of a pass with TorchScript's optimiser on, as a shipped model usually runs."));
    }
    if (summary.idlePct) {
        addFigure("headlineIdle", toQt(formatted(Unit::Percent, *summary.idlePct)), caption(tr("GPU idle")),
                  tr("The share of an iteration in which the GPU ran nothing. The column GPU idle tells where."));
    }
}

void Headline::addPeak(const FocusedViews &shown)
{
    const Summary &summary = shown.summary;
    QWidget *where = nullptr;
    if (summary.peakStep >= 0) {
        const Row &peak = shown.views.table(View::Calls)->rows[summary.peakStep + 1];
        QPushButton *link = makeLink(
            plainCaption(tr("peak at %1").arg(toQt(printable(shortenedPath(labelOf({.path = peak.path}), 16))))));
        link->setObjectName("peakLink");
        link->setToolTip(plainTooltip(toQt(labelOf(peak))));
        link->setStyleSheet("padding: 0; border-width: 0; min-height: 0");
        connect(link, &QPushButton::clicked, this, [this, subject = peak.subject] {
            m_document.selection().select(subject);
            m_actions.peak->trigger();
        });
        where = link;
    }
    const Run &run = shown.views.profile().run;
    const QString peakText = figureText(summary.peakBytes, Unit::Bytes);
    addFigure("headlinePeak",
              run.dryRun ? tr("%1 of %2").arg(peakText, figureText(run.dryRun->capacityBytes, Unit::Bytes)) : peakText,
              where ? where : caption(summary.peakBytes ? tr("peak memory") : tr("peak not measured")),
              tr("The most tensor memory alive at one time, weights and inputs included. Click the link to see what it "
                 "holds."));
    QList<SplitBar::Part> parts;
    for (const BlockKind kind : kindsByLifetime) {
        parts.append({toQt(pluralOf(kind)).section('\'', 0, 0),
                      static_cast<double>(shown.peakByKind.at(static_cast<std::size_t>(kind))),
                      Theme::colors().of(kind)});
    }
    if (run.dryRun && summary.peakBytes && !shown.views.steps()) { // the bar is then the whole GPU
        const std::int64_t takenBytes = std::max(run.reservedBytes, *summary.peakBytes);
        parts.append(
            {tr("cache and gaps"), static_cast<double>(takenBytes - *summary.peakBytes), Theme::colors().control});
        parts.append({tr("free"), static_cast<double>(run.dryRun->capacityBytes - takenBytes), Theme::colors().border});
    }
    // Shares of the GPU would pass for shares of the peak.
    addBar(new SplitBar("kindsBar", parts, Unit::Bytes,
                        run.dryRun ? SplitBar::Legend::Amounts : SplitBar::Legend::Shares));
}

void Headline::addSize(const FocusedViews &shown)
{
    const Figure params = m_document.results().moduleTable()->rows.front().params;
    const std::optional<HeadlineMacs> macs = headlineMacsOf(shown.views, shown.summary);
    const QString size = params ? tr("%1 parameters").arg(figureText(params, Unit::Count)) : QString();
    addFigure(
        "headlineMacs", macs ? toQt(macs->amount) : "–",
        caption(!macs                  ? tr("MACs not counted")
                : !macs->scope.empty() ? toQt(macs->scope)
                : params               ? size
                                       : tr("in matrix multiplications")),
        tr("Multiply-accumulates of convolutions and matrix multiplications, for the whole batch. One is two FLOPs.")
            + (params ? tr(" The model has %1.").arg(size) : QString()));
}

void Headline::refresh()
{
    clearLayout(m_row);
    const std::shared_ptr<const FocusedViews> &shown = m_document.results().focused();
    if (shown) {
        addTime(*shown);
        addPeak(*shown);
        addSize(*shown);
        m_findings->setText(shown->findings.empty() ? tr("No findings")
                                                    : toQt(counted(shown->findings.size(), "finding")));
    } else {
        addFigure("headlineTime", "–", caption(tr("time")), {});
        addFigure("headlinePeak", "–", caption(tr("peak memory")), {});
    }
    if (!shown && m_document.results().moduleTable()) {
        const Row &root = m_document.results().moduleTable()->rows.front();
        addFigure("headlineParams", figureText(root.params, Unit::Count),
                  caption(tr("parameters, %1").arg(figureText(root.paramBytes, Unit::Bytes))),
                  tr("The number of parameters. A shared tensor counts once; buffers don't count."));
    }
    m_row->addStretch(1);
    m_findings->setVisible(shown != nullptr);
    const std::optional<StepSpan> &steps = m_document.results().current().focus.steps;
    m_stretch->setVisible(steps.has_value());
    m_stretch->setText(steps ? tr("Calls %1–%2").arg(steps->first + 1).arg(steps->end) : "");
}

} // namespace lscope

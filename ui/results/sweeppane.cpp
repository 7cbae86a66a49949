#include "results/sweeppane.h"

#include "base/repeats.h"
#include "base/strings.h"
#include "charts/sweepchart.h"
#include "controls/parts.h"
#include "engine/sweeping.h"
#include "launch/childprocess.h"
#include "profile/dimension.h"
#include "report/textsections.h"
#include "style/text.h"

#include <QComboBox>
#include <QFileInfo>
#include <QHeaderView>
#include <QLineEdit>
#include <QPainter>
#include <QRegularExpression>

namespace lscope {
namespace {

constexpr const char *dimension = "N";
constexpr int listedFields = 4; // of the data frame: the value, and what the charts show

} // namespace

SweepPane::SweepPane(Document &document)
    : Pane(tr("Sweep"))
    , m_document(document)
    , m_size(new QComboBox)
    , m_goal(new QComboBox)
    , m_amount(new QLineEdit)
    , m_start(new QPushButton(tr("Start")))
    , m_inputRows(makeLayout<QGridLayout>(nullptr, {12, 0, 8, 4}, 6))
    , m_points(new FrameList("sweepPoints", tr("Points of the sweep")))
    , m_results(makeResults())
    , m_conclusion(new ElidedLabel)
{
    m_size->setObjectName("sweepSize");
    m_size->setAccessibleName(tr("The size that varies"));
    m_size->setToolTip(tr("The export's dynamic sizes"));
    m_size->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_size->hide();
    m_goal->setObjectName("sweepGoal");
    m_goal->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_goal->setAccessibleName(tr("What to find"));
    m_goal->addItems(
        {tr("Try these values of N"), tr("Largest N within this memory"), tr("Largest N within this time")});
    m_amount->setObjectName("sweepAmount");
    m_amount->setMaximumWidth(fontMetrics().averageCharWidth() * 32);
    m_start->setProperty("primary", true);
    m_start->setAutoDefault(true);
    m_start->setToolTip(tr("Profile at each size, with the device, mode and settings above"));
    for (QWidget *control : std::initializer_list<QWidget *>{m_size, m_goal, m_amount, m_start})
        controls()->addWidget(control);
    controls()->addStretch();
    m_conclusion->setObjectName("sweepConclusion");
    m_conclusion->setContentsMargins(12, 4, 8, 4);
    body()->addLayout(m_inputRows);
    body()->addWidget(m_conclusion);
    body()->addWidget(m_results, 100);
    body()->addStretch(1);
    setFocusProxy(m_goal);

    connect(m_goal, &QComboBox::currentIndexChanged, this, &SweepPane::showGoal);
    connect(m_amount, &QLineEdit::returnPressed, this, &SweepPane::start);
    connect(m_start, &QPushButton::clicked, this, &SweepPane::start);
    connect(&document.worker(), &Worker::busyChanged, m_start, &QWidget::setDisabled);
    connect(&document.worker(), &Worker::failed, this, &SweepPane::showSweep);
    connect(&document.experiments(), &Experiments::sweepChanged, this, &SweepPane::showSweep);
    connect(&document.results(), &ShownResults::changed, this, &SweepPane::showSweep);
    connect(&document.source(), &Source::dryRunChanged, this, &SweepPane::offerGoals);
    showGoal();
    showSweep();
}

void SweepPane::offerGoals()
{
    constexpr auto last = static_cast<int>(Goal::Gpu);
    const std::optional<DryRun> dryRun = m_document.source().dryRun();
    if (!dryRun && m_goal->currentIndex() == last)
        m_goal->setCurrentIndex(0);
    m_goal->removeItem(last);
    if (dryRun) {
        m_goal->addItem(tr("Largest N that fits the %1").arg(toQt(dryRun->gpu)));
        m_goal->setCurrentIndex(last);
    }
}

QWidget *SweepPane::makeResults()
{
    m_points->header()->setStretchLastSection(false);
    m_points->setSizeAdjustPolicy(QAbstractScrollArea::AdjustToContents);
    m_points->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Ignored);
    connect(m_points, &FrameList::rowChosen, this, &SweepPane::openPoint);
    auto *results = new QWidget;
    auto *row = makeLayout<QHBoxLayout>(results, {}, 0);
    row->addWidget(m_points);
    for (const auto kind : {SweepChart::Kind::Time, SweepChart::Kind::Throughput, SweepChart::Kind::Peak}) {
        m_charts.append(new SweepChart(kind));
        connect(m_charts.back(), &SweepChart::pointPicked, this, &SweepPane::openPoint);
        row->addWidget(m_charts.back(), 1);
    }
    return results;
}

void SweepPane::offer(const std::vector<Input> &inputs, const std::optional<DynamicSizes> &dynamic,
                      QString scriptArguments)
{
    static const QRegularExpression batchOption(R"((?<!\S)(--?(?:[\w.-]*batch[\w-]*|bs|b)[ =]+|^(?=\d+\s*$))\d+\b)");
    const bool isScript = m_document.source().isScript();
    m_dynamic = isScript ? std::nullopt : dynamic;
    m_exportInputs = inputs;
    const QString chosen = m_size->currentText();
    m_size->clear();
    for (const NamedSize &size : m_dynamic ? m_dynamic->sizes : std::vector<NamedSize>())
        m_size->addItem(tr("N is %1").arg(toQt(size.name)), toQt(size.name));
    m_size->setCurrentText(chosen);
    m_size->setVisible(m_size->count() > 0);
    showSweep();

    QStringList offered;
    for (const Input &input : dynamic || isScript ? std::span<const Input>() : inputs)
        offered << toQt(input.name) << toQt(withBatchNamed(input.text, dimension));
    if (isScript)
        offered << tr("Arguments") << scriptArguments.replace(batchOption, "\\1{N}");
    if (std::exchange(m_offered, offered) == offered)
        return;
    clearLayout(m_inputRows);
    m_inputs.clear();
    for (int index = 0; 2 * index < offered.size(); ++index) {
        const QString &name = offered[2 * index];
        auto *edit = new QLineEdit(offered[2 * index + 1]);
        edit->setObjectName("sweepInput:" + name);
        edit->setAccessibleName(tr("Input %1").arg(name));
        edit->setToolTip(
            isScript
                ? tr("{N} stands for the value that varies, as in --batch {N}.")
                : tr("N stands for the size that varies. Move it to sweep a sequence length or image size instead."));
        edit->setProperty("argument", name);
        connect(edit, &QLineEdit::returnPressed, this, &SweepPane::start);
        m_inputRows->addWidget(makeLabel(fontMetrics().elidedText(name, Qt::ElideRight, 140), "muted"), index / 2,
                               index % 2 * 2);
        m_inputRows->addWidget(edit, index / 2, index % 2 * 2 + 1);
        m_inputs.append(edit);
    }
}

void SweepPane::showGoal()
{
    const auto goal = static_cast<Goal>(m_goal->currentIndex());
    m_amount->setVisible(goal != Goal::Gpu);
    m_amount->setText(goal == Goal::Values ? "1, 2, 4, 8, 16" : goal == Goal::Memory ? "4 GiB" : "100 ms");
    m_amount->setAccessibleName(goal == Goal::Values ? tr("Values") : tr("Budget"));
    m_amount->setToolTip(goal == Goal::Values ? tr("Whole numbers, with commas between them")
                         : goal == Goal::Memory
                             ? tr("The limit on peak tensor memory, including weights and any optimiser step")
                             : tr("The time limit for one pass without hooks"));
}

std::vector<std::string> SweepPane::inputTexts() const
{
    if (m_document.source().isScript())
        return m_inputs.empty() ? std::vector<std::string>() : splitWords(m_inputs.front()->text().toStdString());
    std::vector<std::string> texts;
    for (const QLineEdit *edit : std::as_const(m_inputs))
        texts.push_back((edit->property("argument").toString() + '=' + edit->text()).toStdString());
    if (!m_dynamic)
        return texts;
    if (m_dynamic->sizes.empty())
        throw Error("This export fixed all of its sizes.", "Export it again with dynamic_shapes.");
    const std::string name = m_size->currentData().toString().toStdString();
    for (std::size_t index = 0; index < std::min(m_exportInputs.size(), m_dynamic->dimensions.size()); ++index) {
        std::vector<std::string> sizes = m_dynamic->dimensions[index];
        for (std::string &size : sizes)
            size = withDimension(size, name, 1) ? size.replace(size.find(name), name.size(), dimension) : "";
        texts.push_back(m_exportInputs[index].name + '=' + withDimensionsNamed(m_exportInputs[index].text, sizes));
    }
    return texts;
}

Drawing SweepPane::drawing() const
{
    constexpr int chartHeight = 210;
    const Sweep &sweep = m_document.experiments().lastSweep();
    QStringList caption{toQt(conclusionOf(sweep)),
                        QFileInfo(m_document.source().file()).fileName() + " · " + m_sweptInputs};
    if (const auto timed =
            std::ranges::find_if(sweep.points, [](const SweepPoint &point) { return point.profile != nullptr; });
        timed != sweep.points.end())
        caption << toQt(runText(*timed->profile, ", "));
    const auto paint = [charts = sweep.request.dryRun ? m_charts.last(1) : m_charts](QPainter &painter, Canvas canvas) {
        canvas.size.rwidth() /= static_cast<double>(charts.size());
        for (const SweepChart *chart : charts) {
            painter.save();
            chart->paint(painter, canvas, false);
            painter.restore();
            painter.translate(canvas.size.width(), 0);
        }
    };
    return {chartHeight, paint, caption};
}

void SweepPane::start()
{
    if (m_document.worker().isBusy())
        return;
    try {
        const std::string amount = m_amount->text().toStdString();
        const auto goal = static_cast<Goal>(m_goal->currentIndex());
        const SweepRequest request{dimension,
                                   goal == Goal::Values ? parseDimensionValues(amount) : std::vector<std::int64_t>(),
                                   goal == Goal::Memory ? parseSize(amount) : Figure(),
                                   goal == Goal::Time ? parseMilliseconds(amount) : Figure(),
                                   true,
                                   m_document.source().dryRun()};
        const std::vector<std::string> texts = inputTexts();
        const bool isScript = m_document.source().isScript();
        checkSweep(request);
        checkHasSize(isScript ? WorkloadSource(ScriptRun{.arguments = texts}) : Settings{.inputs = texts}, dimension);
        m_sweptInputs = toQt(withRepeatsCounted(joined(texts, isScript ? " " : ", ")));
        say(tr("Measuring… Esc cancels, and keeps the points so far."), false);
        emit sweepWanted(texts, request);
    } catch (const Error &error) {
        say(toQt(error.problem().message + ' ' + error.problem().hint), true);
    }
}

void SweepPane::say(const QString &text, bool isError)
{
    m_conclusion->setText(text);
    m_conclusion->setToolTip(plainTooltip(text));
    setStyleProperty(m_conclusion, "role", isError ? "error" : "");
}

void SweepPane::showSweep()
{
    const Sweep &sweep = m_document.experiments().lastSweep();
    const QSignalBlocker quiet(m_points);
    m_points->showRows(dataFrameOf(sweep), listedFields);
    m_points->setHeaderLabels({dimension, tr("Time"), tr("Throughput"), tr("Peak")});
    int current = -1;
    for (int row = 0; row < std::ssize(sweep.points); ++row) {
        const SweepPoint &point = sweep.points[row];
        QTreeWidgetItem *item = m_points->topLevelItem(row);
        item->setToolTip(listedFields - 1, plainTooltip(toQt(point.failure)));
        if (!point.failure.empty())
            item->setText(listedFields - 1, toQt(outcomeOf(point)));
        if (point.profile && point.profile.get() == m_document.results().profile())
            current = row;
    }
    m_points->setCurrentItem(m_points->topLevelItem(current));
    for (SweepChart *chart : std::as_const(m_charts))
        chart->showSweep(sweep, current);
    for (const int timed : {0, 1}) { // the time and the throughput
        m_charts[timed]->setHidden(sweep.request.dryRun.has_value());
        m_points->setColumnHidden(timed + 1, sweep.request.dryRun.has_value());
    }
    m_results->setVisible(!sweep.points.empty());
    say(!sweep.points.empty() ? toQt(conclusionOf(sweep))
        : m_dynamic && m_dynamic->sizes.empty()
            ? tr("This export has no dynamic size to vary. Export it again with dynamic_shapes.")
            : tr("N stands for the size that varies. Choose what to find, and click Start."),
        false);
}

void SweepPane::openPoint(int index)
{
    if (index >= 0 && index < std::ssize(m_document.experiments().lastSweep().points))
        m_document.experiments().showSweepPoint(index);
}

} // namespace lscope

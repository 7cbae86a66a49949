#include "results/tuningpane.h"

#include "controls/parts.h"
#include "style/text.h"

namespace lscope {

TuningPane::TuningPane(Document &document)
    : Pane(tr("Tune"))
    , m_document(document)
    , m_conclusion(makeLabel())
    , m_list(new FrameList("tuningRows", tr("The changes that were tried")))
    , m_code(new CodeBox)
{
    QPushButton *again = makeLink(tr("Try again"));
    again->setToolTip(tr("With the inputs and settings above"));
    m_conclusion->setObjectName("tuningConclusion");
    m_conclusion->setWordWrap(true);
    controls()->addWidget(m_conclusion, 1);
    controls()->addWidget(again);

    m_list->setStatusTip(tr("Click a row, or press Enter, to compare it with the original by layer and by line."));
    m_code->setObjectName("tuningCode");
    m_code->setContentsMargins(12, 6, 8, 6);
    m_code->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Maximum);
    body()->addWidget(m_list, 1);
    body()->addWidget(m_code);
    setFocusProxy(m_list);

    connect(again, &QPushButton::clicked, this, &TuningPane::tuningWanted);
    connect(m_list, &QTreeWidget::currentItemChanged, this, &TuningPane::showCode);
    connect(m_list, &QTreeWidget::itemClicked, this, &TuningPane::compareCurrent);
    connect(m_list, &QTreeWidget::itemActivated, this, &TuningPane::compareCurrent);
    connect(&document.worker(), &Worker::busyChanged, again, &QWidget::setDisabled);
    connect(&document.worker(), &Worker::busyChanged, this, &TuningPane::refresh);
    connect(&document.experiments(), &Experiments::tuningChanged, this, &TuningPane::refresh);
    refresh();
}

void TuningPane::refresh()
{
    const Tuning &tuning = m_document.experiments().lastTuning();
    const std::string chosen =
        currentRow() && currentRow()->after && currentRow()->after.get() == m_document.results().profile()
            ? currentRow()->name
        : bestOf(tuning) ? bestOf(tuning)->name
                         : "";
    const DataFrame figures = figuresOf(tuning);
    const auto note = static_cast<int>(figures.fields.size());
    m_list->setColumnCount(note + 1);
    m_list->showRows(figures, note);
    m_list->headerItem()->setText(note, tr("Note"));
    m_rows = rankedRows(tuning);
    for (std::size_t row = 0; row < m_rows.size(); ++row) {
        QTreeWidgetItem *item = m_list->topLevelItem(static_cast<int>(row));
        item->setText(note, toQt(m_rows[row].outcome));
        item->setToolTip(note, plainTooltip(toQt(m_rows[row].outcome)));
        if (m_rows[row].name == chosen)
            m_list->setCurrentItem(item);
    }
    m_conclusion->setText(
        !tuning.rows.empty() ? toQt(conclusionOf(tuning))
        : m_document.worker().isBusy()
            ? tr("Measuring the original… The trials take at most %1. Esc stops, and keeps the results so far.")
                  .arg(m_document.source().isScript() ? tr("five minutes") : tr("a minute"))
            : tr("Nothing has been tried."));
    showCode();
}

const TuningRow *TuningPane::currentRow() const
{
    const int index = m_list->indexOfTopLevelItem(m_list->currentItem());
    return index >= 0 && index < std::ssize(m_rows) ? &m_rows[index] : nullptr;
}

void TuningPane::showCode()
{
    // A statement to a line, so that none is cut off.
    const QString code = currentRow() ? toQt(currentRow()->code).replace("; ", "\n") : QString();
    m_code->setCode(code);
    m_code->setVisible(!code.isEmpty());
}

void TuningPane::compareCurrent()
{
    if (const TuningRow *row = currentRow(); row != nullptr && row->after)
        m_document.experiments().showPair(row->before, row->after);
}

} // namespace lscope

#include "results/momentbar.h"

#include "analysis/figures/blocks.h"
#include "base/strings.h"
#include "controls/parts.h"
#include "style/text.h"

#include <QComboBox>

namespace lscope {

MomentBar::MomentBar()
    : m_when(new QComboBox)
    , m_step(new ElidedLabel)
    , m_toPeak(makeLink(tr("Go to the model's peak")))
{
    m_when->setObjectName("moment");
    m_when->setAccessibleName(tr("When in the call"));
    m_when->setToolTip(
        tr("The cumulative chart's bars show each call's peak, and its line shows what is alive at the call's end"));
    m_when->addItems({tr("Alive at the peak of"), tr("Alive at the end of")});
    m_step->setObjectName("momentStep");
    auto *row = makeLayout<QHBoxLayout>(this, {8, 4, 8, 4}, 8);
    row->addWidget(m_when);
    row->addWidget(m_step, 1);
    row->addWidget(m_toPeak);
    connect(m_when, &QComboBox::activated, this, [this] { goToStep(m_number); });
    connect(m_toPeak, &QPushButton::clicked, this, &MomentBar::goToPeak);
}

void MomentBar::showResults(const Results &results)
{
    const bool isSame = results.views == m_results.views && results.focus.steps == m_results.focus.steps;
    m_results = results;
    const QSignalBlocker quiet(this);
    if (!isSame)
        goToPeak();
}

void MomentBar::goToPeak()
{
    const Moment peak = m_results.focused ? m_results.focused->views.table(View::Peak)->moment : Moment();
    m_when->setCurrentIndex(peak.isEnd ? 1 : 0);
    goToStep(peak.number);
}

void MomentBar::goToStep(std::int32_t number)
{
    m_number = number;
    refresh();
    emit changed();
}

Moment MomentBar::moment() const
{
    return {m_number, m_when->currentIndex() == 1};
}

std::shared_ptr<const Table> MomentBar::owners() const
{
    return m_results.focused->views.ownersAt(moment());
}

void MomentBar::refresh()
{
    if (!m_results.focused)
        return;
    const bool isPeak = moment() == m_results.focused->views.table(View::Peak)->moment;
    const QString step = tr("call %1, %2")
                             .arg(m_number)
                             .arg(toQt(printable(labelOf(m_results.views->table(View::Calls)->rows[m_number]))));
    const QString what = moment().isEnd          ? tr("Memory ran out here")
                         : m_results.focus.steps ? tr("This is the peak of these calls")
                                                 : tr("This is the model's peak");
    m_step->setText(isPeak ? tr("%1. %2; click the cumulative chart for another call.").arg(step, what) : step);
    m_toPeak->setVisible(!isPeak);
}

} // namespace lscope

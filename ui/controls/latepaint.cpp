#include "controls/latepaint.h"

#include <QCoreApplication>
#include <QTimer>
#include <QWidget>

namespace lscope {
namespace {

class PaintHolder final : public QObject
{
public:
    using QObject::QObject;

    bool eventFilter(QObject *window, QEvent *event) override
    {
        if (event->type() != QEvent::UpdateRequest)
            return false;
        window->removeEventFilter(this);
        // Not 0 ms, which Qt turns into an event that goes before input again.
        QTimer::singleShot(std::chrono::milliseconds(1), Qt::PreciseTimer, this, [this, window] {
            QCoreApplication::postEvent(window, new QEvent(QEvent::UpdateRequest));
            deleteLater();
        });
        return true;
    }
};

} // namespace

void answerInputBeforePainting(QWidget &window)
{
    window.installEventFilter(new PaintHolder(&window));
}

} // namespace lscope

#pragma once

#include "base/units.h"
#include "profile/palette.h"

#include <QColor>
#include <QIcon>
#include <QObject>

namespace lscope {

// Every colour of the window and the charts.
struct Colors
{
    QColor window, base, stripe, hover, border, control;
    QColor text, muted, faint;
    QColor accent, onAccent, selection, related;
    QColor warning, warningBack, error, errorBack;
    std::span<const std::uint32_t> hues;
    QColor time = of(Hue::Time), memory = of(Hue::Memory), live = of(Hue::Live), macs = of(Hue::Macs);

    static const Colors &light();
    static const Colors &dark();

    QColor of(Unit unit) const;
    QColor of(Hue hue) const { return {hues[static_cast<std::size_t>(hue)]}; }
    QColor of(BlockKind kind) const { return of(hueOf(kind)); }
    QColor of(Phase phase) const { return of(hueOf(phase)); }
};

QColor withOpacity(QColor color, double opacity);

class Theme : public QObject
{
    Q_OBJECT

public:
    enum class Choice : std::uint8_t { System, Light, Dark };

    static Theme &instance();
    static const Colors &colors() { return *instance().m_colors; }

    // A one-colour icon that follows the theme.
    static QIcon icon(const QString &name, QColor Colors::*color = &Colors::text);

    // Styles the whole application.
    void choose(Choice choice);

signals:
    void changed();

private:
    Theme();
    void apply();

    Choice m_choice = Choice::System;
    const Colors *m_colors = &Colors::light();
};

} // namespace lscope

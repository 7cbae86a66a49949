#include "style/theme.h"

#include <QApplication>
#include <QFile>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QRegularExpression>
#include <QStyleHints>
#include <QSvgRenderer>

namespace lscope {
namespace {

QByteArray resource(const QString &path)
{
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

class TintedIcon final : public QIconEngine
{
public:
    TintedIcon(const QString &name, QColor Colors::*color)
        : m_svg(resource(":/icons/" + name + ".svg"))
        , m_color(color)
    {}

    QIconEngine *clone() const override { return new TintedIcon(*this); }

    void paint(QPainter *painter, const QRect &rect, QIcon::Mode mode, QIcon::State /*state*/) override
    {
        const QColor color = mode == QIcon::Disabled ? Theme::colors().faint : Theme::colors().*m_color;
        // At the left of a wider box, which gives a button's text some room.
        const QRectF square(rect.topLeft(), QSizeF(rect.height(), rect.height()));
        QSvgRenderer(QByteArray(m_svg).replace("currentColor", color.name().toLatin1())).render(painter, square);
    }

    QPixmap pixmap(const QSize &size, QIcon::Mode mode, QIcon::State state) override
    {
        QPixmap result(size);
        result.fill(Qt::transparent);
        QPainter painter(&result);
        paint(&painter, result.rect(), mode, state);
        return result;
    }

private:
    QByteArray m_svg;
    QColor Colors::*m_color;
};

QPalette paletteOf(const Colors &colors)
{
    QPalette palette(colors.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText,
                            QPalette::ToolTipText}) {
        palette.setColor(role, colors.text);
        palette.setColor(QPalette::Disabled, role, colors.faint);
    }
    palette.setColor(QPalette::Base, colors.base);
    palette.setColor(QPalette::ToolTipBase, colors.base);
    palette.setColor(QPalette::AlternateBase, colors.stripe);
    palette.setColor(QPalette::Highlight, colors.selection);
    palette.setColor(QPalette::Accent, colors.accent);
    palette.setColor(QPalette::Link, colors.accent);
    palette.setColor(QPalette::PlaceholderText, colors.faint);
    return palette;
}

QString styleSheetOf(const Colors &colors)
{
    const std::initializer_list<std::pair<const char *, QColor>> names{
        {"window", colors.window},       {"base", colors.base},
        {"hover", colors.hover},         {"border", colors.border},
        {"control", colors.control},     {"text", colors.text},
        {"muted", colors.muted},         {"faint", colors.faint},
        {"accent", colors.accent},       {"onAccent", colors.onAccent},
        {"selection", colors.selection}, {"related", colors.related},
        {"warning", colors.warning},     {"warningBack", colors.warningBack},
        {"error", colors.error},         {"errorBack", colors.errorBack},
    };
    QString frame = resource(":/layerscope.qss");
    for (const auto &[name, color] : names)
        frame.replace(QRegularExpression(QString("@%1\\b").arg(name)), color.name());
    return frame;
}

} // namespace

// clang-format off
const Colors &Colors::light()
{
    static const Colors colors{
        .window = 0xf5f6f8, .base = 0xffffff, .stripe = 0xfafbfc, .hover = 0xeceff3, .border = 0xdfe3e8, .control = 0xc6ccd5,
        .text = 0x1c2430, .muted = 0x5a6472, .faint = 0x949ca8,
        .accent = 0x0b66c2, .onAccent = 0xffffff, .selection = 0xcbe1f8, .related = 0xeaf3fc,
        .warning = 0x855400, .warningBack = 0xfff3d6, .error = 0xbb2d1e, .errorBack = 0xfdecea,
        .hues = lightHues};
    return colors;
}

const Colors &Colors::dark()
{
    static const Colors colors{
        .window = 0x23272e, .base = 0x1a1d23, .stripe = 0x1e2127, .hover = 0x30353e, .border = 0x343a43, .control = 0x49515d,
        .text = 0xe4e8ee, .muted = 0xa0a9b6, .faint = 0x6d7683,
        .accent = 0x5aaaf5, .onAccent = 0x0c1725, .selection = 0x274b72, .related = 0x1f2e40,
        .warning = 0xf0c060, .warningBack = 0x3a3019, .error = 0xff8a7a, .errorBack = 0x3f2424,
        .hues = darkHues};
    return colors;
}
// clang-format on

QColor Colors::of(Unit unit) const
{
    return unit == Unit::Nanoseconds ? time : unit == Unit::Bytes ? memory : macs;
}

QColor withOpacity(QColor color, double opacity)
{
    color.setAlphaF(static_cast<float>(opacity));
    return color;
}

Theme::Theme()
{
    connect(QGuiApplication::styleHints(), &QStyleHints::colorSchemeChanged, this, &Theme::apply);
}

Theme &Theme::instance()
{
    static Theme theme;
    return theme;
}

QIcon Theme::icon(const QString &name, QColor Colors::*color)
{
    return QIcon(new TintedIcon(name, color));
}

void Theme::choose(Choice choice)
{
    m_choice = choice;
    apply();
}

void Theme::apply()
{
    const bool isSystemDark = QGuiApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark;
    const bool isDark = m_choice == Choice::System ? isSystemDark : m_choice == Choice::Dark;
    m_colors = isDark ? &Colors::dark() : &Colors::light();
    if (qApp->styleSheet().isEmpty())
        QApplication::setStyle("Fusion");
    QApplication::setPalette(paletteOf(*m_colors));
    qApp->setStyleSheet(styleSheetOf(*m_colors));
    emit changed();
}

} // namespace lscope

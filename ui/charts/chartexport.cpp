#include "charts/chartexport.h"

#include "base/error.h"
#include "base/strings.h"
#include "charts/stepchart.h"
#include "report/textsections.h"
#include "style/filename.h"
#include "style/text.h"

#include <QApplication>
#include <QBuffer>
#include <QFileInfo>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgGenerator>

#include <format>

namespace lscope {
namespace {

// In CSS pixels, 96 to the inch.
constexpr int pixelsPerInch = 96;
constexpr int figureWidth = 7 * pixelsPerInch;
constexpr int chartHeight = 224;
constexpr int captionHeight = 40;
constexpr double pngDotsPerInch = 300;

QSize figureSize(std::span<const ChartKind> kinds)
{
    return {figureWidth, static_cast<int>(kinds.size()) * chartHeight + captionHeight};
}

QStringList captionOf(const ChartState &state)
{
    const Profile &profile = *state.calls()->profile;
    const Run &run = profile.run;
    const std::string inputs =
        joined(run.inputs, ", ", [](const Input &input) { return input.name + ": " + input.text; });
    return {QFileInfo(toQt(run.modelFile)).fileName() + (inputs.empty() ? "" : " · " + toQt(inputs)),
            toQt(std::format("{}{}{}", runText(profile, ", "), run.isRecording ? "" : " · medians",
                             state.matching().empty() ? "" : " · grey steps are filtered out"))};
}

void paintFigure(QPainter &painter, const ChartState &state, std::span<const ChartKind> kinds)
{
    const Colors &colors = Colors::light();
    QFont font = QApplication::font();
    font.setPixelSize(13);
    font.setHintingPreference(QFont::PreferNoHinting);
    painter.fillRect(QRect(QPoint(), figureSize(kinds)), colors.base);
    for (const ChartKind kind : kinds) {
        StepChart().paint(painter, state.data(kind), state.matching(),
                          {QSizeF(figureWidth, chartHeight), state.range(), &colors, font, 2});
        painter.translate(0, chartHeight);
    }
    font.setPixelSize(10);
    painter.setFont(font);
    painter.setPen(colors.muted);
    for (int baseline = 15; const QString &line : captionOf(state)) {
        painter.drawText(
            13, baseline,
            QFontMetrics(font).elidedText(toQt(printable(line.toStdString())), Qt::ElideRight, figureWidth - 26));
        baseline += 14;
    }
}

void writeSvg(QIODevice &out, const ChartState &state, std::span<const ChartKind> kinds)
{
    QSvgGenerator svg(QSvgGenerator::SvgVersion::Svg11); // the default, SVG Tiny, cannot clip
    svg.setOutputDevice(&out);
    svg.setResolution(pixelsPerInch);
    svg.setSize(figureSize(kinds));
    svg.setViewBox(QRect(QPoint(), figureSize(kinds)));
    svg.setTitle("Layerscope profile");
    svg.setDescription("Memory and time for each step of a model");
    QPainter painter(&svg);
    paintFigure(painter, state, kinds);
}

void writePdf(QIODevice &out, const ChartState &state, std::span<const ChartKind> kinds)
{
    QPdfWriter pdf(&out);
    pdf.setCreator("Layerscope");
    pdf.setResolution(pixelsPerInch);
    pdf.setPageSize(QPageSize(QSizeF(figureSize(kinds)) / pixelsPerInch, QPageSize::Inch, {}, QPageSize::ExactMatch));
    pdf.setPageMargins({});
    QPainter painter(&pdf);
    paintFigure(painter, state, kinds);
}

} // namespace

QImage chartImage(const ChartState &state, std::span<const ChartKind> kinds)
{
    constexpr double scale = pngDotsPerInch / pixelsPerInch;
    QImage image(figureSize(kinds) * scale, QImage::Format_RGB32);
    image.fill(Qt::white);
    QPainter painter(&image);
    painter.scale(scale, scale);
    paintFigure(painter, state, kinds);
    painter.end();
    image.setDotsPerMeterX(qRound(pngDotsPerInch / 0.0254));
    image.setDotsPerMeterY(image.dotsPerMeterX());
    return image;
}

std::string chartFileContent(const ChartState &state, std::span<const ChartKind> kinds, const QString &file)
{
    const QString ending = QFileInfo(file).suffix().toLower();
    QBuffer bytes;
    bytes.open(QIODevice::WriteOnly);
    if (ending == "png") {
        chartImage(state, kinds).save(&bytes, "PNG");
    } else if (ending == "svg") {
        writeSvg(bytes, state, kinds);
    } else if (ending == "pdf") {
        writePdf(bytes, state, kinds);
    } else {
        throw Error::usage(std::format("Cannot tell an image format from the name {}.", inQuotes(nameForSystem(file))),
                           "End it in .png, .svg or .pdf.");
    }
    return bytes.data().toStdString();
}

} // namespace lscope

#include "charts/chartexport.h"

#include "analysis/charts/bandcells.h"
#include "analysis/findings/verdict.h"
#include "analysis/tables/costliest.h"
#include "base/error.h"
#include "base/strings.h"
#include "charts/chartpainter.h"
#include "profile/inputs.h"
#include "report/textsections.h"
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

constexpr int pixelsPerInch = 96;
constexpr int figureWidth = 7 * pixelsPerInch;
constexpr int captionLineHeight = 14;
constexpr double pngDotsPerInch = 300;

QSize figureSize(const Drawing &drawing)
{
    return {figureWidth, drawing.height + static_cast<int>(drawing.caption.size() + 1) * captionLineHeight};
}

std::string totalsOf(const Results &results)
{
    const Summary &summary = results.focused->summary;
    const auto &steps = results.focus.steps;
    std::vector<std::string> totals;
    if (summary.timeNs)
        totals.push_back("time " + formattedTime(*summary.timeNs));
    if (summary.leastTimeNs && results.views->profile().run.outcome == Outcome::Done)
        totals.push_back("least possible time " + formattedTime(*summary.leastTimeNs));
    if (summary.peakBytes)
        totals.push_back("peak memory " + formattedBytes(*summary.peakBytes));
    if (const std::optional<HeadlineMacs> macs = headlineMacsOf(results.focused->views, summary))
        totals.emplace_back(trimmed(std::format("{} {}", macs->amount, macs->scope)));
    const std::string what = steps ? std::format("Calls {} to {}", steps->first + 1, steps->end)
                             : results.views->profile().run.isRecording ? "The mean iteration"
                                                                        : "One pass";
    return what + ": " + joined(totals, " · ");
}

void paintFigure(QPainter &painter, const Drawing &drawing)
{
    const Colors &colors = Colors::light();
    QFont font = QApplication::font();
    font.setPixelSize(13);
    font.setHintingPreference(QFont::PreferNoHinting);
    painter.fillRect(QRect(QPoint(), figureSize(drawing)), colors.base);
    painter.save();
    drawing.paint(painter, {QSizeF(figureWidth, drawing.height), font, &colors});
    painter.restore();
    font.setPixelSize(10);
    painter.setFont(font);
    painter.setPen(colors.muted);
    for (int baseline = drawing.height; const QString &line : drawing.caption) {
        painter.drawText(
            13, baseline += captionLineHeight,
            QFontMetrics(font).elidedText(toQt(printable(line.toStdString())), Qt::ElideRight, figureWidth - 26));
    }
}

void writeSvg(QIODevice &out, const Drawing &drawing)
{
    QSvgGenerator svg(QSvgGenerator::SvgVersion::Svg11); // the default, SVG Tiny, cannot clip
    svg.setOutputDevice(&out);
    svg.setResolution(pixelsPerInch);
    svg.setSize(figureSize(drawing));
    svg.setViewBox(QRect(QPoint(), figureSize(drawing)));
    svg.setTitle("Layerscope profile");
    svg.setDescription("Time and memory of a PyTorch model");
    QPainter painter(&svg);
    paintFigure(painter, drawing);
}

void writePdf(QIODevice &out, const Drawing &drawing)
{
    QPdfWriter pdf(&out);
    pdf.setCreator("Layerscope");
    pdf.setResolution(pixelsPerInch);
    pdf.setPageSize(QPageSize(QSizeF(figureSize(drawing)) / pixelsPerInch, QPageSize::Inch, {}, QPageSize::ExactMatch));
    pdf.setPageMargins({});
    QPainter painter(&pdf);
    paintFigure(painter, drawing);
}

} // namespace

QStringList captionOf(const Results &results)
{
    const Profile &profile = results.views->profile();
    const Run &run = profile.run;
    const Views &views = results.focused->views;
    QStringList lines{
        toQt(totalsOf(results)),
        toQt(run.dryRun ? "Dry run: " + fitText(run)
                        : "Costliest: "
                              + costliestText(*views.folded().table(View::Tree), FlameMetric::Time, Naming::ByPath))};
    if (const std::string holders =
            costliestText(*views.folded().table(View::Tree), FlameMetric::Memory, Naming::ByPath);
        !holders.empty())
        lines << toQt("Held at the peak: " + holders);
    lines.removeAll("Costliest: ");
    if (const std::vector<std::string> &warnings = results.focused->summary.warnings; !warnings.empty())
        lines << toQt(warnings.front());
    if (results.comparison)
        lines << QObject::tr("Baseline: %1. %2")
                     .arg(fileAndDateOf(results.baseline->profile().run),
                          toQt(joined(results.comparison->differences, "; ")))
              << toQt(resultText(*results.comparison));
    return lines << QFileInfo(toQt(run.modelFile)).fileName()
                        + (run.inputs.empty() ? "" : " · " + toQt(inputsText(run.inputs)))
                 << toQt(runText(profile, ", ") + (run.isRecording || run.dryRun ? "" : " · medians"));
}

Drawing drawingOf(const ChartState &state, std::span<const ChartKind> kinds)
{
    constexpr int chartHeight = 224;
    const auto paint = [&state, kinds](QPainter &painter, Canvas canvas) {
        canvas.size.setHeight(chartHeight);
        for (const ChartKind kind : kinds) {
            paintChart(painter, {state, kind, canvas}, state);
            painter.translate(0, chartHeight);
        }
    };
    Drawing drawing{static_cast<int>(kinds.size()) * chartHeight, paint, captionOf(state.results())};
    if (const std::string rounds = roundsInSightText(state.series(), state.axis(), state.range()); !rounds.empty())
        drawing.caption.prepend(toQt(rounds) + '.');
    if (!state.matching().empty())
        drawing.caption.back() += QObject::tr(" · grey calls are filtered out");
    return drawing;
}

QImage imageOf(const Drawing &drawing)
{
    constexpr double scale = pngDotsPerInch / pixelsPerInch;
    QImage image(figureSize(drawing) * scale, QImage::Format_RGB32);
    image.fill(Qt::white);
    QPainter painter(&image);
    painter.scale(scale, scale);
    paintFigure(painter, drawing);
    painter.end();
    image.setDotsPerMeterX(qRound(pngDotsPerInch / 0.0254));
    image.setDotsPerMeterY(image.dotsPerMeterX());
    return image;
}

std::string imageFileContent(const Drawing &drawing, const QString &file)
{
    const QString ending = QFileInfo(file).suffix().toLower();
    QBuffer bytes;
    bytes.open(QIODevice::WriteOnly);
    if (ending == "png") {
        imageOf(drawing).save(&bytes, "PNG");
    } else if (ending == "svg") {
        writeSvg(bytes, drawing);
    } else if (ending == "pdf") {
        writePdf(bytes, drawing);
    } else {
        throw Error::usage(std::format("Cannot tell an image format from the name {}.", inQuotes(file.toStdString())),
                           "End it in .png, .svg or .pdf.");
    }
    return bytes.data().toStdString();
}

} // namespace lscope

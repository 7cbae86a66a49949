#pragma once

#include "analysis/charts/stepseries.h"
#include "analysis/tables/views.h"
#include "base/units.h"
#include "profile/palette.h"

#include <functional>

// The one description of the three linked charts. The window, its exports and plot() only draw it.
namespace lscope {

enum class ChartKind : std::uint8_t { LayerMemory, CumulativeMemory, Time };

inline constexpr std::array allChartKinds{ChartKind::LayerMemory, ChartKind::CumulativeMemory, ChartKind::Time};

// Another profile's figures, against this one's steps.
struct ChartBaseline
{
    std::shared_ptr<const StepSeries> series;
    std::vector<std::int32_t> numbers; // by this profile's step number: the same step's in the baseline, or -1
};

// What the charts are drawn from. It takes long to make, and then serves for any zoom.
struct ChartSource
{
    // The shares and the peak are those of the views, which may sum only some steps.
    ChartSource(std::shared_ptr<const StepSeries> stepSeries, const Views &views);

    std::shared_ptr<const StepSeries> series;
    std::shared_ptr<const Table> tree, foldedTree;
    std::string costliestInTime;
    std::int32_t peakNumber = -1;
};

struct ChartRequest
{
    Width width = Width::Order;
    AxisRange range;
    double plotWidth = 0; // these three in pixels
    double plotHeight = 0;
    double lineHeight = 13;
    std::function<double(std::string_view)> textWidth; // of a label; estimated if there is none
    const Mask *marked = nullptr;                      // by a filter; the other steps are grey
    const ChartBaseline *baseline = nullptr;

    double widthOf(std::string_view text) const;
    double pixel() const { return range.length() / plotWidth; }
};

struct Tick
{
    double at = 0;
    std::string text;
};

// A layer, a block or one step. Of several that share a pixel, it is the tallest.
struct Bar
{
    AxisRange range;
    ModuleRun run;
    Figure value;
    Figure before; // in the baseline
    Figure live;   // in the cumulative chart: the least at the end of a step

    bool isStep() const { return run.steps.end == run.steps.first + 1; }
};

// One colour of all bars, from the bottom up to its tops. Later fills cover earlier ones.
struct Fill
{
    Hue hue = Hue::Memory;
    bool isPale = false;
    std::vector<double> tops; // by bar
};

// A text whose bottom is centred on (x, y). A line leads from there down to what it names.
struct ChartLabel
{
    std::string text;
    double x = 0, y = 0;
    double pointX = 0, pointY = 0;
};

struct LegendItem
{
    std::string text;
    std::optional<Hue> hue; // of its swatch
    bool isPale = false;

    double opacity() const { return isPale ? paleOpacity : 1; }
};

// Heights are in the unit itself, such as bytes.
struct Chart
{
    std::string title;
    Unit unit = Unit::Bytes;
    std::string unitText; // of the ticks; it also says if they start above zero
    double low = 0, high = 1;
    std::vector<Tick> ticks;
    std::vector<LegendItem> legend; // the most telling first, since only the first few may fit
    std::vector<Bar> bars;          // none if nothing was measured
    std::vector<Fill> fills;
    std::vector<ChartLabel> labels;
    std::int32_t peakNumber = -1; // in the cumulative chart, if that is in sight
};

// A named range under the axis.
struct BandCell
{
    enum class Kind : std::uint8_t { Module, Phase, Round };

    Kind kind = Kind::Module;
    int row = 0;
    StepSpan steps;
    AxisRange range;
    std::int32_t id = 0; // the module, the phase, or the round's index
    Hue hue = Hue::Faint;
    double opacity = 1;
    std::string text; // as much of its name as fits
};

struct Charts
{
    AxisRange range;
    std::string_view axisUnit; // "step", or a unit of time
    std::vector<Tick> ticks;
    std::vector<BandCell> bands;
    std::array<Chart, allChartKinds.size()> charts;

    const Chart &operator[](ChartKind kind) const { return charts.at(static_cast<std::size_t>(kind)); }
};

std::string titleOf(ChartKind kind, const Profile &profile);

Charts describeCharts(const ChartSource &source, const ChartRequest &request);

} // namespace lscope

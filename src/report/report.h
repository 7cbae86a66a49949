#pragma once

#include "analysis/experiments/comparison.h"
#include "report/dataframe.h"

// What the command line prints, and the library too.
namespace lscope {

enum class Format : std::uint8_t { Text, Csv, Json, Trace, Html };

template<>
struct Names<Format>
{
    static constexpr std::array all{"text", "csv", "json", "trace", "html"};
};

// By the endings .html, .csv and .json.
std::optional<Format> formatOfFile(std::string_view file);

struct StepNumbers
{
    std::int64_t first = 0;
    std::int64_t last = 0; // included
};

// "12..40", "12..", "..40" or "12". Throws a usage error.
StepNumbers parseStepNumbers(std::string_view text);

struct ReportOptions
{
    std::string view; // empty: in text an overview, otherwise `calls`
    Format format = Format::Text;
    Values values = Values::Pass;
    Query query;
    std::vector<std::string> columns; // empty: in text the main ones, otherwise all
    std::optional<StepNumbers> steps;
    bool fold = false;
    std::size_t width = 0;   // of the terminal; 0: any
    bool withSource = false; // an HTML page then has the text of the costliest lines
};

std::vector<std::string> viewNames();

// Throws what report() would throw about the options, so that a typo need not wait for a long run.
void checkReportOptions(const ReportOptions &options);
void checkComparisonOptions(const ReportOptions &options);

// For the table under the headline: the costliest layers.
ReportOptions overviewOptions(const Views &views, ReportOptions options);

Columns chosenColumns(const Table &table, const ReportOptions &options);
DataFrame dataFrameFor(const Views &views, const ReportOptions &options);
std::string report(const Views &views, const ReportOptions &options);

std::string report(const Comparison &comparison, const ReportOptions &options);
std::string report(const Sweep &sweep, const ReportOptions &options);
std::string report(const std::vector<Rank> &ranks, const ReportOptions &options);
std::string report(const Tuning &tuning, const ReportOptions &options);
std::string reportOfGpus(const ReportOptions &options);

// The views `tree` and `inputs` of a model that has not run.
std::string report(const std::shared_ptr<const ModelDescription> &model, const std::string &method,
                   const ReportOptions &options);

} // namespace lscope

#pragma once

#include "report/html.h"
#include "report/report.h"

// What goes into the HTML page of each kind of result.
namespace lscope {

// The options choose the first tab. Source text is left out unless they ask for it.
Page pageOf(const Views &given, const ReportOptions &options);
Page pageOf(const Comparison &comparison, const ReportOptions &options);
Page pageOf(const Tuning &tuning, const ReportOptions &options);

} // namespace lscope

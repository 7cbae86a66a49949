#pragma once

#include "report/dataframe.h"

// The parts of a text report that are no table. Each wraps at `width`, unless that is 0.
namespace lscope {

std::string headlineText(const Views &views, std::size_t width);
std::string summaryText(const DataFrame &frame, std::size_t width);
std::string findingsText(const std::vector<Finding> &findings, std::size_t width);
std::string methodsText(const ModelDescription &model, std::size_t width);

} // namespace lscope

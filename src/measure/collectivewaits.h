#pragma once

#include "measure/capture.h"

namespace lscope {

inline constexpr std::string_view collectiveWait = "c10d::wait";

// The name of the range in which one of gloo's threads runs a collective.
bool isGlooRange(std::string_view name);

// On the host, waiting for a collective is no operator. So wherever the user's thread is silent while gloo works,
// this gives it one. It drops what gloo's own threads do, which goes on beside the model.
void addCollectiveWaits(Capture &capture);

} // namespace lscope

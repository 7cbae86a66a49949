#include "profile/settings.h"

#include "base/error.h"
#include "base/strings.h"
#include "profile/inputspec.h"
#include "profile/limits.h"

#include <format>
#include <regex>

namespace lscope {
namespace {

void checkRange(std::string_view what, std::optional<int> value, int lowest, int highest)
{
    if (value && (*value < lowest || *value > highest)) {
        throw Error::usage(std::format("The number of {} cannot be {}.", what, *value),
                           std::format("Give a number from {} to {}.", lowest, withThousands(highest)));
    }
}

} // namespace

std::string_view titleOf(Optimizer optimizer)
{
    return std::array{"None", "SGD", "SGD with momentum", "Adam", "AdamW"}.at(static_cast<std::size_t>(optimizer));
}

void checkSettings(const Settings &settings)
{
    if (settings.optimizer != Optimizer::None && settings.mode != Mode::Training)
        throw Error::usage("An optimiser step runs only in training mode.", "Add --mode training.");
    checkRange("threads", settings.threads, 1, maxThreads);
    checkRange("warm-up passes", settings.warmup, 0, maxPasses);
    checkRange("iterations", settings.iterations, 1, maxPasses);
    static const std::regex device("auto|cpu|cuda(:[0-9]{1,4})?");
    if (settings.device.size() > 16 || !std::regex_match(settings.device, device)) {
        throw Error::usage(std::format("{} is not a device.", inQuotes(settings.device)),
                           "Use auto, cpu, cuda, or cuda:N for one of several GPUs.");
    }
    const std::string dtype = canonicalDtype(settings.dtype).value_or("");
    if (!settings.dtype.empty() && dtype != "float16" && dtype != "bfloat16" && dtype != "float32"
        && dtype != "float64") {
        throw Error::usage(
            std::format("A model cannot be converted to {}.", inQuotes(settings.dtype)),
            "Use bf16, fp16, fp32 or fp64. For int8, quantise the model in Python and compare the two files.");
    }
}

} // namespace lscope

#include "profile/peakrates.h"

#include "base/strings.h"

#include <algorithm>
#include <array>

namespace lscope {
namespace {

// The makers' figures for dense products, in 10¹² operations or bytes a second. 0: it has no such unit.
struct DataSheet
{
    std::string_view words; // that the driver's name has
    std::string_view name;
    double float64, float32, tf32, float16, bfloat16, int8, float8, bytes;
};

// The first that matches counts.
constexpr auto dataSheets = std::to_array<DataSheet>({
    {"b200", "B200", 40, 80, 1125, 2250, 2250, 4500, 4500, 8},
    {"h200 nvl", "H200 NVL", 60, 60, 417, 835, 835, 1670, 1670, 4.8},
    {"h200", "H200 SXM", 67, 67, 495, 989, 989, 1979, 1979, 4.8},
    {"h100 pcie", "H100 PCIe", 51, 51, 378, 756, 756, 1513, 1513, 2},
    {"h100 nvl", "H100 NVL", 60, 60, 417, 835, 835, 1670, 1670, 3.9},
    {"h100", "H100 SXM", 67, 67, 495, 989, 989, 1979, 1979, 3.35},
    {"a100 80gb pcie", "A100 80 GB PCIe", 19.5, 19.5, 156, 312, 312, 624, 0, 1.935},
    {"a100 80gb", "A100 80 GB SXM", 19.5, 19.5, 156, 312, 312, 624, 0, 2.039},
    {"a100 40gb", "A100 40 GB", 19.5, 19.5, 156, 312, 312, 624, 0, 1.555},
    {"a10", "A10", 1, 31.2, 62.5, 125, 125, 250, 0, 0.6},
    {"l40s", "L40S", 1.4, 91.6, 183, 362, 362, 733, 733, 0.864},
    {"l4", "L4", 0.5, 30.3, 60, 121, 121, 242, 242, 0.3},
    {"t4", "T4", 0.25, 8.1, 0, 65, 0, 130, 0, 0.32},
    {"v100 sxm2", "V100 SXM2", 7.8, 15.7, 0, 125, 0, 0, 0, 0.9},
    {"v100 pcie", "V100 PCIe", 7, 14, 0, 112, 0, 0, 0, 0.9},
    {"mi325x", "MI325X", 163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9, 6},
    {"mi300x", "MI300X", 163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9, 5.3},
    {"mi210", "MI210", 45.3, 45.3, 0, 181, 181, 181, 0, 1.638},
});

} // namespace

const ProductRate *PeakRates::rateOf(std::string_view type) const
{
    const auto found = std::ranges::find(products, type, &ProductRate::type);
    return found == products.end() ? nullptr : &*found;
}

double PeakRates::bytesPerSecondFor(std::int64_t dataBytes) const
{
    const auto larger = std::ranges::upper_bound(bandwidths, dataBytes, {}, &Bandwidth::dataBytes);
    return (larger == bandwidths.begin() ? larger : larger - 1)->bytesPerSecond;
}

PeakRates publishedPeakRates(std::string_view deviceName, Tf32Use tf32)
{
    constexpr double tera = 1e12;
    std::string name = lowered(deviceName);
    std::ranges::replace(name, '-', ' ');
    const auto *sheet = std::ranges::find_if(dataSheets, [&](const DataSheet &listed) {
        return std::ranges::all_of(split(listed.words, ' '), [&](auto word) { return isOneOf(word, name); });
    });
    if (sheet == dataSheets.end() || isOneOf("mig", name)) // a slice has only a part of its GPU
        return {};
    PeakRates rates{.bandwidths = {{0, sheet->bytes * tera}}, .publishedFor = std::string(sheet->name)};
    const auto float32MacsWith = [&](bool usesTf32) {
        return std::max(sheet->float32, usesTf32 ? sheet->tf32 : 0) * tera / 2;
    };
    rates.products.push_back({"float32", float32MacsWith(tf32.inMatrices), float32MacsWith(tf32.inConvolutions)});
    for (const auto &[type, operations] : {std::pair("float64", sheet->float64),
                                           {"float16", sheet->float16},
                                           {"bfloat16", sheet->bfloat16},
                                           {"int8", sheet->int8},
                                           {"float8", sheet->float8}}) {
        if (const double macs = operations * tera / 2; macs > 0)
            rates.products.push_back({type, macs, macs});
    }
    return rates;
}

} // namespace lscope

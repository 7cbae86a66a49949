#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lscope {

// Libraries have other kernels for convolutions than for matrices, and a GPU may use TF32 for one of them alone.
struct ProductRate
{
    std::string type; // "bfloat16"
    double matrixMacsPerSecond = 0;
    double convolutionMacsPerSecond = 0; // 0 if the model has none

    double best() const { return std::max(matrixMacsPerSecond, convolutionMacsPerSecond); }
};

// Less data comes from a faster cache.
struct Bandwidth
{
    std::int64_t dataBytes = 0;
    double bytesPerSecond = 0;
};

// The most that a device does, with the threads of the run. All empty if it is not known.
struct PeakRates
{
    std::vector<ProductRate> products;
    std::vector<Bandwidth> bandwidths; // by rising size
    std::string publishedFor;          // the GPU whose data sheet they are from; empty if they were measured

    bool areKnown() const { return !bandwidths.empty(); }
    const ProductRate *rateOf(std::string_view type) const; // null if there is none
    // Of the largest size that is no larger.
    double bytesPerSecondFor(std::int64_t dataBytes) const;
};

struct Tf32Use
{
    bool inMatrices = false;
    bool inConvolutions = false;
};

// By the name that the driver gives the GPU. Empty for one that is not listed.
PeakRates publishedPeakRates(std::string_view deviceName, Tf32Use tf32 = {});

} // namespace lscope

#pragma once

#include "profile/profile.h"

#include <functional>

// Finds a device's peak rates by timing large, plain operators on it.
namespace lscope {

struct Workload
{
    enum class Kind : std::uint8_t {
        Product,     // linear(first, second); with integers, first times second
        Convolution, // conv2d(first, second), channels-last
        // These work on the start of one float32 buffer, and ask for its largest size first.
        Sum,           // of `first` elements
        Copy,          // of `first` elements, to those that follow
        VectorProduct, // of a matrix of the shape `first`
    };

    Kind kind = Kind::Product;
    std::string type = "float32";
    std::vector<std::int64_t> first, second;
};

template<>
struct Names<Workload::Kind>
{
    static constexpr std::array all{"product", "convolution", "sum", "copy", "vector_product"};
};

// Runs it so many times, and waits for the device.
using RunWorkload = std::function<void(int count)>;
// Gives nothing where the device cannot run it, or has no room for it.
using PrepareWorkload = std::function<RunWorkload(const Workload &)>;

// Those that the profile's operators need. Each is measured once in a process.
PeakRates measurePeakRates(const Profile &profile, const PrepareWorkload &prepare, bool withHalfTypes = false);

// For a run that cannot be measured on. Its kernels' names tell whether it used TF32.
PeakRates publishedPeakRatesOf(const Profile &profile);

} // namespace lscope

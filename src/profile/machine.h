#pragma once

#include <string>
#include <vector>

namespace lscope {

struct DeviceInfo
{
    std::string id; // as --device takes it
    std::string name;
};

struct Machine
{
    std::vector<DeviceInfo> devices; // the first is what `auto` means
    std::string note;                // why there is no GPU, if there is none
    std::string libraries;           // "libtorch 2.13.0, CUDA 13.0, cuDNN 9.1.0"
    int cores = 0;                   // that the process may use; 0 if an older far side does not say
};

} // namespace lscope

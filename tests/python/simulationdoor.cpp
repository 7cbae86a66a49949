// Lets Python's ctypes reach the simulated device.
#include "runtime/simulateddevice.h"

// Registers the device at the first call.
extern "C" __attribute__((visibility("default"))) int simulationWaits()
{
    return lscope::test::simulation().waits;
}

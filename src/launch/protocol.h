#pragma once

#include "engine/engine.h"
#include "launch/script.h"
#include "profile/profilejson.h"

// What an engine in another process and its client say to each other; docs/dev/protocol.md describes it.
// Each message is one line of text, because launchers buffer by line and some are not 8-bit clean.
namespace lscope {

// The server's first message. The client talks only to one that says the same.
inline Json greeting()
{
    return {{"protocol", 2}, {"version", LAYERSCOPE_VERSION}};
}

struct Message
{
    Json body;
    std::string data; // any bytes
};

std::string encodeMessage(const Message &message);

// Finds the messages in a stream that also holds login banners and the like.
class MessageReader
{
public:
    void add(std::string_view bytes);

    // Throws std::invalid_argument for a message that arrived damaged.
    std::optional<Message> next();

    // The end of whatever was no message, a line that is still open included.
    std::string noise() const;

    // Whether a message has begun, and its end is yet to come.
    bool isInMessage() const;

private:
    std::string m_buffer;
    std::size_t m_searched = 0; // this much of the buffer has no line end
    std::string m_noise;
};

// The digest that names a file in the far side's cache, in hexadecimal.
class Sha256
{
public:
    Sha256();
    void add(std::string_view bytes);
    std::string finish();

private:
    std::shared_ptr<void> m_context;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Problem, kind, cause, message, hint, python, details)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, stage, fraction)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, id, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Machine, devices, note, libraries, cores)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Check, passed, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelSource, file, libraries, memoryLimit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, method, inputs, device, mode, threads, warmup, iterations, tf32,
                                   cudnnBenchmark, dtype, channelsLast, optimized, optimizer, kernels, int8Weights,
                                   ratesHalfTypes, compiles, isTimed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InTurn, before, after, laterFile, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScriptRun, folder, file, python, arguments, warmup, iterations, memoryLimit,
                                   keepsLast, dryRun, worldSize, trial, isInSeries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Module, parent, name, type, settings, params, paramBytes, ownParams, ownParamBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArgumentType, kind, elements)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Argument, type, proposal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NamedSize, name, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DynamicSizes, sizes, dimensions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Method, name, arguments, dynamicSizes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelDescription, file, modules, methods, warnings)

} // namespace lscope

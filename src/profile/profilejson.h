#pragma once

#include "base/json.h"
#include "profile/profile.h"

// How the plain values of a profile are written as JSON. The keys are part of the profile format.
namespace lscope {

// A key that is missing takes its default, so that a new one leaves every stored profile readable.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Input, name, text, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ProductRate, type, matrixMacsPerSecond, convolutionMacsPerSecond)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Bandwidth, dataBytes, bytesPerSecond)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PeakRates, products, bandwidths, publishedFor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CompilerEvent, isRecompile, module, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DryRun, gpu, capacityBytes, contextBytes, coverage, isExact,
                                                failedSource)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SourceFile, path, bytes, crc32)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Location, line, lineFunction, source, function, definition, transform)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(
    Run, modelFile, method, inputs, device, deviceName, mode, threads, warmup, date, libraries, layerscopeVersion,
    initialBytes, reservedBytes, tf32, cudnnBenchmark, dtype, channelsLast, gradientBytes, outputShapes, warnings,
    optimizer, optimizerBytes, origin, isRecording, outcome, failedPath, requestedBytes, rank, hasShapes, devices,
    peakRates, pairing, compilerEvents, worldSize, processSeconds, allocatedBytes, fragmentedBytes, dryRun, hasSyncs,
    loaderWorkers, hasWorkerSamples, processors, sourceFiles, transformLines, turnsNs, turnStarts, tookTurnsTogether)

} // namespace lscope

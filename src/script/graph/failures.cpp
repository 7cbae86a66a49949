#include "script/graph/failures.h"

#include "base/files.h"
#include "base/strings.h"
#include "modelfile/foreignnames.h"
#include "script/graph/memoryguard.h"

namespace lscope {
namespace {

struct Caught
{
    std::string reason; // one line
    std::string details;
    bool isOutOfMemory = false;
    bool isMissingOperator = false;
};

template<typename Kind>
bool isA(const std::exception &error)
{
    return dynamic_cast<const Kind *>(&error) != nullptr;
}

// Only the caching allocator has a type for it. The driver, cuBLAS, cuDNN and their kin allocate for themselves too.
bool saysOutOfMemory(std::string_view line)
{
    return contains(line, "can't allocate memory") || contains(line, "error: out of memory")
           || contains(line, "_ALLOC_FAILED") || contains(line, "_ALLOCATION_FAILED");
}

// An Error already says what it should, so it passes.
Caught caught()
{
    try {
        throw;
    } catch (const Error &) {
        throw;
    } catch (const MissingOperator &error) {
        return {.reason = shortened(error.what(), 200), .isMissingOperator = true};
    } catch (const c10::Error &error) {
        const std::string_view text = error.what_without_backtrace();
        const bool isOutOfMemory = isA<c10::OutOfMemoryError>(error) || saysOutOfMemory(firstLine(text));
        return {std::string(firstLine(text)), std::string(text), isOutOfMemory};
    } catch (const std::exception &error) {
        const std::string_view text = trimmed(error.what());
        // After a TorchScript traceback, the useful line is the last.
        const std::size_t start = contains(text, "Traceback of TorchScript") ? text.rfind('\n') + 1 : 0;
        const bool isOutOfMemory = isA<std::bad_alloc>(error) || isA<OverLimit>(error);
        return {std::string(firstLine(text.substr(start))), std::string(text), isOutOfMemory};
    }
}

std::string sentence(std::string_view reason)
{
    const std::string text = printable(shortened(reason.empty() ? "it gave no reason" : reason, 320));
    return text.ends_with('.') || text.ends_with('!') || text.ends_with('?') ? text : text + '.';
}

// libtorch goes on for a paragraph after "Tried to allocate 20.00 GiB".
std::string_view amountAsked(std::string_view reason)
{
    const std::size_t start = std::min(reason.find("Tried to allocate"), reason.find("you tried to allocate"));
    return start == std::string_view::npos ? reason : reason.substr(start, reason.find(". ", start) - start);
}

std::string_view wordAfter(std::string_view text, std::string_view phrase)
{
    const std::size_t at = text.find(phrase);
    if (at == std::string_view::npos)
        return {};
    text.remove_prefix(at + phrase.size());
    text = text.substr(0, text.find_first_of(" '\n"));
    return text.substr(0, text.find_last_not_of('.') + 1);
}

// The loader trips over whichever it meets first: one of the backend's operators, or the class of its weights.
std::string_view mobileBackendIn(std::string_view complaint, const std::string &file)
{
    // Of a flatbuffer's missing class it says only that an assertion failed.
    const std::string evidence =
        complaint.starts_with("type_ INTERNAL ASSERT") ? readFile(file) : std::string(firstLine(complaint));
    constexpr auto backends = std::to_array<std::array<std::string_view, 3>>({
        {"XNNPACK", " prepacked::", "torch.classes.xnnpack."},
        {"Vulkan", " vulkan_prepack::", "torch.classes.vulkan."},
        {"Metal", " metal_prepack::", "torch.classes.metal."},
    });
    for (const auto &[name, operators, classes] : backends) {
        if (contains(evidence, operators) || contains(evidence, classes))
            return name;
    }
    return {};
}

} // namespace

bool Rejection::needsGradients() const
{
    return contains(m_trial.reason, "does not require grad");
}

void rethrowRunFailure(const std::string &place, std::size_t progress, const Device *device)
{
    const Caught error = caught();
    const std::string where = place.empty() ? "" : ' ' + place;
    if (error.isOutOfMemory) {
        throw Error({.cause = Cause::OutOfMemory,
                     .message = std::format("Out of memory{}: {}", where, sentence(amountAsked(error.reason))),
                     .hint = device == nullptr || device->handle().is_cpu()
                                 ? "Try a smaller batch or input."
                                 : "Try a smaller batch or input, or end other programs that use the GPU.",
                     .details = error.details});
    }
    if (device != nullptr && device->isLost()) {
        throw Error({.cause = Cause::DeviceLost,
                     .message = std::format("The GPU failed{}: {}", where, sentence(error.reason)),
                     .hint = "This process cannot use CUDA again. Run the model in a separate process (--isolate), "
                             "or on the CPU, where the error will be more precise.",
                     .details = error.details});
    }
    if (contains(error.reason, "no kernel image")) {
        throw Error(
            std::format("This build of libtorch has no code for the GPU: {}", sentence(error.reason)),
            "Use a build for the GPU's generation: CUDA 12 for a GPU before Turing, and the newest for a new one.",
            error.details);
    }
    throw Rejection({.message = std::format("The model failed{}: {}", where, sentence(error.reason)),
                     .hint = "Check the shapes and types of the inputs.",
                     .details = error.details},
                    {false, progress, error.reason});
}

void rethrowLoadFailure(const std::string &file, std::string_view loader)
{
    const Caught error = caught();
    const std::string name = inQuotes(file);
    Problem problem{.message = std::format("Cannot load {}: {}", name, sentence(error.reason)),
                    .hint = std::format("Check that {} reads it, or save the model again.", loader),
                    .details = error.details};
    std::string_view missing =
        error.isMissingOperator ? std::string_view(error.reason) : wordAfter(error.details, "Unknown builtin op: ");
    if (missing.empty())
        missing = wordAfter(error.details, "Unknown type name '__torch__.torch.classes.");
    if (const std::string_view backend = mobileBackendIn(error.details, file); !backend.empty()) {
        problem.message =
            std::format("{} was made by optimize_for_mobile for {}, which this libtorch lacks.", name, backend);
        problem.hint = "Save the model without that optimisation:";
        problem.python = pythonToSaveModel;
    } else if (const auto foreign = nonAsciiNameIn(error.details)) {
        problem.message =
            std::format("{} has a name that is not ASCII, {}, which TorchScript saves but cannot read back.", name,
                        inQuotes(*foreign));
        problem.hint = "Rename it in ASCII and save the model again, or export the model, which allows such names:";
        problem.python = pythonToSaveModel;
        // Its first line quotes a single byte of the character.
        problem.details.erase(0, problem.details.find('\n') + 1);
    } else if (missing.starts_with("aten::") || missing.starts_with("prim::")) {
        problem.message =
            std::format("{} uses the operator {}, which libtorch {} lacks.", name, printable(missing), TORCH_VERSION);
        problem.hint = "It probably comes from a newer PyTorch. Build Layerscope with a libtorch at least as new.";
    } else if (missing.starts_with("prims::") || missing.starts_with("quantized_decomposed::")) {
        problem.message = std::format("{} uses the operator {}, which only Python can run.", name, printable(missing));
        problem.hint = "Save the export as it was before it was quantised or decomposed.";
    } else if (!missing.empty()) {
        problem.cause = Cause::MissingOperator;
        problem.message = std::format("{} needs the custom operator {}.", name, printable(missing));
        problem.hint = missing.starts_with("torchvision::")
                           ? "Give torchvision's library with --library: the file _C.so in its Python package."
                       : error.isMissingOperator ? "Give the shared library that defines it with --library. If Python "
                                                   "defines it, export the model without it."
                                                 : "Give the shared library that defines it with --library.";
    } else if (contains(error.details, "maximum supported version")) {
        problem.message = std::format("{} has a newer format than libtorch {} reads.", name, TORCH_VERSION);
        problem.hint = "Build Layerscope with a newer libtorch, or save the model with an older PyTorch.";
    } else if (contains(error.details, "required keyword attribute 'value'")) {
        problem.message = std::format("{} lost its weights when it was saved after optimize_for_inference.", name);
        problem.hint = "Save the model without that optimisation:";
        problem.python = pythonToSaveModel;
    } else if (error.isOutOfMemory) {
        problem.cause = Cause::OutOfMemory;
        problem.message = std::format("Out of memory while loading {}: {}", name, sentence(amountAsked(error.reason)));
        problem.hint = "Free some memory, or use a larger machine.";
    }
    throw Error(problem);
}

} // namespace lscope

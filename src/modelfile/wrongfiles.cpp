#include "modelfile/wrongfiles.h"

#include "base/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view exportAndSave =
    "torch.export.save(torch.export.export(model.eval(), (example_input,)), \"model.pt2\")";
constexpr const char *saveInPython = "In Python, export the model:";
constexpr const char *unpackIt = "Unpack it, and open the model file inside.";

Error thisIs(const std::filesystem::path &file, std::string_view what, std::string hint, std::string python = {})
{
    return Error(Problem{.message = std::format("{} {}.", inQuotes(file.string()), what),
                         .hint = std::move(hint),
                         .python = std::move(python)});
}

Error weightsOnly(const std::filesystem::path &file, std::string_view what, std::string_view load)
{
    return thisIs(file, std::format("is {}: it has weights, but no code to run", what),
                  "In Python, load them into the model and export that:",
                  std::format("model = YourModel()\nmodel.load_state_dict({})\n{}", load, exportAndSave));
}

Error explainPickle(const std::filesystem::path &file, std::string_view pickle)
{
    // Whole strings, with their opcode and length: a weight's name can end in _modules too.
    // The old format names the module's class long before its attributes.
    if (contains(pickle, "X\x08\0\0\0_modules"sv) || contains(pickle, "(X\x06\0\0\0module"sv)) {
        const bool isCheckpoint = contains(pickle, "X\x05\0\0\0epoch"sv);
        return thisIs(
            file,
            std::format("is a {}module pickled by torch.save: it names Python classes, but does not hold their code",
                        isCheckpoint ? "checkpoint with a " : ""),
            "In Python, where those classes can be imported, export it:",
            std::format("model = torch.load(path, weights_only=False){}\n{}", isCheckpoint ? "[\"model\"]" : "",
                        exportAndSave));
    }
    for (const std::string_view key : {"model_state_dict", "state_dict"}) {
        if (contains(pickle, key))
            return weightsOnly(file, "a training checkpoint from torch.save",
                               std::format("torch.load(path)[\"{}\"]", key));
    }
    if (contains(pickle, "optimizer") || contains(pickle, "epoch"))
        return weightsOnly(file, "a training checkpoint from torch.save", "torch.load(path)[\"model\"]");
    return weightsOnly(file, "a state_dict or other tensors from torch.save", "torch.load(path)");
}

bool hasAt(std::string_view bytes, std::size_t offset, std::string_view magic)
{
    return bytes.size() > offset && bytes.substr(offset).starts_with(magic);
}

bool isCompressed(std::string_view bytes)
{
    const auto magics = {"\x1f\x8b"sv,
                         "BZh"sv,
                         "\xfd"
                         "7zXZ"sv,
                         "\x28\xb5\x2f\xfd"sv,
                         "7z\xbc\xaf"sv,
                         "Rar!"sv};
    return hasAt(bytes, 257, "ustar")
           || std::ranges::any_of(magics, [&](std::string_view magic) { return bytes.starts_with(magic); });
}

// A protobuf that starts with a small IR version and goes on with a producer, a graph or an operator set.
bool isOnnx(std::string_view bytes)
{
    return bytes.size() > 3 && bytes[0] == 0x08 && bytes[1] > 0 && bytes[1] < 32
           && contains("\x12\x1a\x3a\x42", bytes.substr(2, 1));
}

std::string_view otherFramework(std::string_view bytes)
{
    if (isOnnx(bytes))
        return "an ONNX model";
    if (bytes.starts_with("GGUF"))
        return "a GGUF model";
    if (bytes.starts_with("\x89HDF"))
        return "an HDF5 file, such as Keras writes";
    if (hasAt(bytes, 4, "TFL3"))
        return "a TensorFlow Lite model";
    return hasAt(bytes, 4, "ET1") ? "an ExecuTorch program" : "";
}

} // namespace

Error explainOtherFile(const std::filesystem::path &file, std::string_view firstBytes)
{
    if (firstBytes.empty())
        return thisIs(file, "is empty", "Download or save it again.");
    if (firstBytes.find_first_not_of('\0') == std::string_view::npos || firstBytes == "P")
        return thisIs(file, "is incomplete or damaged: its start is missing", "Download or copy it again.");
    if (firstBytes.starts_with("version https://git-lfs"))
        return thisIs(file, "is a Git LFS pointer, not the model itself", "Run git lfs pull in its repository.");
    if (const std::string text = lowered(firstBytes); contains(text, "<html") || contains(text, "<!doctype html"))
        return thisIs(file, "is a web page (HTML), not a model", "Download it again from the direct link to the file.");
    if (file.extension() == ".json" || file.string().ends_with(".json.gz"))
        return thisIs(file, "is JSON, not a model", "For a torch.profiler trace, use layerscope-cli report.");
    if (isCompressed(firstBytes))
        return thisIs(file, "is a compressed archive", unpackIt);
    if (hasAt(firstBytes, 5, "\0\0\0{"sv))
        return weightsOnly(file, "a safetensors file", "safetensors.torch.load_file(path)");
    if (firstBytes.starts_with("\x80") && contains(firstBytes.substr(0, 32), "\x8a\x0a\x6c\xfc\x9c\x46"))
        return explainPickle(file, firstBytes);
    if (firstBytes.starts_with("\x93NUMPY"))
        return thisIs(file, "is a NumPy array, not a model", "Open a model, and give the array as an input: @file.npy");
    if (const std::string_view what = otherFramework(firstBytes); !what.empty()) {
        return thisIs(file, std::format("is {}, which libtorch cannot run", what),
                      "If it was made from a PyTorch model, export that:", pythonToSaveModel);
    }
    if (firstBytes.starts_with("\x80"))
        return thisIs(file, "is a Python pickle, not a saved model", saveInPython, pythonToSaveModel);
    const bool isPython = file.extension() == ".py" || file.extension() == ".ipynb";
    return thisIs(
        file, isPython ? "is Python code, not a saved model" : "is not a TorchScript model or a torch.export archive",
        saveInPython, pythonToSaveModel);
}

Error explainOtherArchive(const std::filesystem::path &file, const ZipReader &archive)
{
    const auto find = [&](std::string_view ending) {
        const auto found = std::ranges::find_if(
            archive.names(), [&](const std::string &name) { return ('/' + name).ends_with(ending); });
        return found == archive.names().end() ? std::string() : *found;
    };
    if (!find("/layerscope.json").empty())
        return thisIs(file, "is a saved profile, not a model", "Show it with layerscope-cli report, or in the window.");
    if (!find("/constants.pkl").empty() || !find("/archive_format").empty())
        return thisIs(file, "is a zip archive of several models, or of parts of one", unpackIt);
    if (const std::string pickle = find("/data.pkl"); !pickle.empty() && archive.sizeOf(pickle) < (256U << 20))
        return explainPickle(file, archive.readText(pickle));
    return thisIs(file, "is a zip archive, not itself a model", unpackIt);
}

Error explainDamage(const std::filesystem::path &file, const ZipError &error)
{
    return thisIs(file, std::format("is incomplete or damaged: {}", printable(error.what())),
                  "Download or copy it again.");
}

Error explainUnsupported(const std::filesystem::path &file, const UnsupportedExport &error)
{
    return thisIs(file, error.what(), error.hint);
}

} // namespace lscope

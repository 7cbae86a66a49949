#include "modelfile/exportarchive.h"

#include "base/strings.h"
#include "modelfile/wrongfiles.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

// Those that hold an entry of this name, with their slash.
std::vector<std::string> foldersWith(const ZipReader &archive, std::string_view entry)
{
    std::vector<std::string> folders;
    for (const std::string &name : archive.names()) {
        if (name == entry || name.ends_with('/' + std::string(entry)))
            folders.push_back(name.substr(0, name.size() - entry.size()));
    }
    return folders;
}

UnsupportedExport oldLayout()
{
    return {"is a torch.export archive in the layout of PyTorch 2.8 or older",
            "Export the model again with PyTorch 2.9 or newer."};
}

std::string chooseProgram(const ZipReader &archive, const std::string &folder)
{
    const std::string models = folder + "models/";
    constexpr std::string_view ending = ".json";
    std::vector<std::string> programs;
    for (const std::string &name : archive.names()) {
        if (name.starts_with(models) && name.ends_with(ending))
            programs.push_back(name.substr(models.size(), name.size() - models.size() - ending.size()));
    }
    if (std::ranges::count(programs, "model") > 0)
        return "model";
    if (programs.size() == 1 && !programs.front().empty())
        return programs.front();
    if (programs.size() > 1) {
        throw UnsupportedExport("holds several exported programs: " + printable(shortened(joined(programs, ", "), 200)),
                                "Save the one that you want with torch.export.save.");
    }
    const auto isCompiled = [&](const std::string &name) { return name.starts_with(folder + "data/aotinductor/"); };
    if (std::ranges::any_of(archive.names(), isCompiled)) {
        throw UnsupportedExport("holds only code compiled by AOTInductor, which no longer has layers",
                                "Save the exported program itself, before compiling it, with torch.export.save.");
    }
    throw ZipError("its exported program is missing");
}

} // namespace

std::optional<ModelFile> examineExportArchive(const std::filesystem::path &file, const ZipReader &archive)
try {
    if (!foldersWith(archive, "serialized_exported_program.json").empty())
        throw oldLayout();
    const std::vector<std::string> folders = foldersWith(archive, "archive_format");
    if (folders.size() != 1)
        return std::nullopt;
    ModelFile model{.folder = folders.front(), .isArchive = true};
    if (const std::string version = archive.readText(model.folder + "archive_version"); version != "0") {
        throw UnsupportedExport(std::format("has the newer archive version {}, and Layerscope reads only version 0",
                                            printable(shortened(version, 20))),
                                "Use a newer Layerscope, or export the model with PyTorch 2.9 to 2.16.");
    }
    model.exportName = chooseProgram(archive, model.folder);
    if (archive.has(std::format("{}data/weights/{}.pt", model.folder, model.exportName)))
        throw oldLayout();
    if (const std::string order = model.folder + "byteorder"; archive.has(order) && archive.readText(order) == "big")
        throw UnsupportedExport("was saved on a big-endian machine", "Export the model again on this kind of machine.");
    for (const std::string &name : archive.names()) {
        if (name.starts_with(model.folder + "data/weights/") || name.starts_with(model.folder + "data/constants/"))
            model.unpackedBytes += std::min(archive.sizeOf(name), std::uint64_t{1} << 44);
    }
    return model;
} catch (const UnsupportedExport &error) {
    throw explainUnsupported(file, error);
}

} // namespace lscope

#include "modelfile/modelfile.h"

#include "base/files.h"
#include "base/strings.h"
#include "base/zip.h"
#include "modelfile/exportarchive.h"
#include "modelfile/picklescan.h"
#include "modelfile/wrongfiles.h"
#include "profile/modeldescription.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

constexpr std::uint64_t largestTextRecord = 16U << 20;
constexpr int deepestQuickLoad = 200; // the time grows with the cube of the depth

bool isRecordOf(const ModelFile &model, std::string_view name)
{
    return name.starts_with(model.folder) && !name.ends_with('/') && !name.starts_with("__MACOSX/");
}

std::vector<std::string> modelFolders(const ZipReader &archive)
{
    constexpr std::string_view marker = "constants.pkl";
    std::vector<std::string> folders;
    for (const std::string &name : archive.names()) {
        if (name != marker && !name.ends_with('/' + std::string(marker)))
            continue;
        std::string folder = name.substr(0, name.size() - marker.size());
        if (archive.has(folder + "data.pkl"))
            folders.push_back(std::move(folder));
    }
    return folders;
}

// A __setstate__ can call any method of its class, so a loop anywhere in such a class counts.
bool loopsInSetState(std::string_view code)
{
    for (std::size_t start = 0; start < code.size();) {
        const std::size_t end = std::min(code.find("\nclass ", start + 1), code.size());
        const std::string_view definition = code.substr(start, end - start);
        if (contains(definition, "def __setstate__")
            && (contains(definition, "  while ") || contains(definition, "  for ")))
            return true;
        start = end;
    }
    return false;
}

ModelFile examineArchive(const std::filesystem::path &file)
{
    const ZipReader archive = ZipReader::fromFile(file);
    if (auto exported = examineExportArchive(file, archive))
        return std::move(*exported);
    const std::vector<std::string> folders = modelFolders(archive);
    if (folders.size() != 1)
        throw explainOtherArchive(file, archive);
    ModelFile model{.folder = folders.front(), .isArchive = true};
    // Before libtorch sees it: loading takes minutes at a depth of some thousands.
    const ObjectCensus objects = countPickledObjects(archive.readText(model.folder + "data.pkl"));
    checkModuleLimits(objects.count, objects.deepest);
    if (objects.deepest > deepestQuickLoad) {
        model.loopsWhileLoading = true;
        model.slowLoadWarning = std::format(
            "The modules of {} are nested {} deep, so libtorch may take long to load it: minutes near 1,000.",
            inQuotes(file.filename().string()), objects.deepest);
    }
    // libtorch takes the first entry's top folder for the model's.
    model.needsRepacking =
        std::ranges::count(model.folder, '/') != 1 || !archive.names().front().starts_with(model.folder);
    for (const std::string &name : archive.names()) {
        if (!isRecordOf(model, name))
            continue;
        const std::uint64_t size = archive.sizeOf(name);
        model.unpackedBytes += std::min(size, std::uint64_t{1} << 44);
        const std::string record = name.substr(model.folder.size());
        if (size > largestTextRecord)
            continue;
        if (record.starts_with("extra/"))
            model.extraFiles[record.substr(6)] = archive.read(name);
        else if (record.starts_with("code/") && record.ends_with(".py"))
            model.loopsWhileLoading = model.loopsWhileLoading || loopsInSetState(archive.read(name));
    }
    return model;
}

template<typename Action>
auto explainingDamage(const std::filesystem::path &file, Action action)
{
    try {
        return action();
    } catch (const ZipError &error) {
        throw explainDamage(file, error);
    }
}

} // namespace

ModelFile examineModelFile(const std::filesystem::path &file)
{
    const std::string start = readFile(file, 4096);
    if (start.starts_with("PK"))
        return explainingDamage(file, [&] { return examineArchive(file); });
    // The flatbuffer form of a model for mobile.
    if (start.size() > 8 && start.substr(4).starts_with("PTMF"))
        return {.unpackedBytes = std::filesystem::file_size(file)};
    throw explainOtherFile(file, start);
}

void verifyChecksums(const std::filesystem::path &file, const ModelFile &model,
                     const std::function<void(double)> &onProgress)
{
    if (!model.isArchive)
        return;
    explainingDamage(file, [&] {
        const ZipReader archive = ZipReader::fromFile(file);
        constexpr std::uint64_t reportEvery = 32U << 20;
        std::uint64_t done = 0;
        for (const std::string &name : archive.names()) {
            if (!isRecordOf(model, name))
                continue;
            archive.readInPieces(name, [&](std::string_view piece) {
                if (done / reportEvery != (done + piece.size()) / reportEvery)
                    onProgress(static_cast<double>(done) / static_cast<double>(model.unpackedBytes));
                done += piece.size();
            });
        }
    });
}

std::string repacked(const std::filesystem::path &file, const ModelFile &model)
{
    return explainingDamage(file, [&] {
        const ZipReader archive = ZipReader::fromFile(file);
        ZipEntries entries;
        for (const std::string &name : archive.names()) {
            if (isRecordOf(model, name))
                entries.emplace_back("model/" + name.substr(model.folder.size()), archive.read(name));
        }
        return zipped(entries, false);
    });
}

} // namespace lscope

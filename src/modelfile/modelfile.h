#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace lscope {

// What can be learnt about a model file without running any of it.
struct ModelFile
{
    std::string folder; // within the archive, with a slash; all records are under it
    bool isArchive = false;
    bool needsRepacking = false;    // an archiver has moved the records where libtorch does not look
    bool loopsWhileLoading = false; // where no hook can stop it: in a __setstate__, or over deeply nested modules
    std::uint64_t unpackedBytes = 0;
    std::map<std::string, std::string> extraFiles; // what exporters left, by name
    std::string exportName;                        // of the program in a torch.export archive; empty for TorchScript
    std::string slowLoadWarning;                   // empty unless libtorch's loader will take long
};

// Throws an error that names the file for what it is, unless it is TorchScript or a torch.export archive.
ModelFile examineModelFile(const std::filesystem::path &file);

// libtorch checks none and loads damaged weights silently. `onProgress` gets a share and may throw.
void verifyChecksums(const std::filesystem::path &file, const ModelFile &model,
                     const std::function<void(double)> &onProgress);

std::string repacked(const std::filesystem::path &file, const ModelFile &model);

} // namespace lscope

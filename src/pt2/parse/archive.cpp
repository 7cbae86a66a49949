#include "pt2/parse/archive.h"

#include "modelfile/wrongfiles.h"
#include "pt2/parse/parser.h"

#include <format>

namespace lscope {
ExportProgram readExportProgram(const std::filesystem::path &file, const ModelFile &model, const ZipReader &archive)
{
    const auto text = [&](std::string_view folder, std::string_view ending) {
        return archive.readText(std::format("{}{}/{}{}.json", model.folder, folder, model.exportName, ending));
    };
    try {
        return parseExportProgram(
            {text("models", ""), text("data/weights", "_weights_config"), text("data/constants", "_constants_config")},
            [&](const std::string &record) { return archive.sizeOf(model.folder + record); });
    } catch (const UnsupportedExport &error) {
        throw explainUnsupported(file, error);
    } catch (const std::invalid_argument &error) {
        throw ZipError(error.what());
    }
}

} // namespace lscope

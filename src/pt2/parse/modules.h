#pragma once

#include "pt2/parse/program.h"

#include <unordered_map>

namespace lscope {

// Builds an export's module tree from dotted paths.
class ExportModuleTree
{
public:
    explicit ExportModuleTree(std::vector<ExportModule> &modules);

    // Adds the module and its ancestors where they are new.
    std::int32_t moduleAt(std::string_view path);

    // Adds an entry of the archive's list of modules, which lists a second call as "path@1".
    void addListed(std::string_view path);

    // Reads a node's "key,path,type;key,path,type" and notes the types. Nothing if it is a placeholder.
    std::optional<std::vector<ExportCall>> callsIn(std::string_view stack);

private:
    std::string_view withoutWrapper(std::string_view path) const;
    std::pair<std::string_view, std::string_view> keyAndPath(std::string_view both) const;

    std::vector<ExportModule> &m_modules;
    std::unordered_map<std::string, std::int32_t> m_byPath;
    std::unordered_map<std::string, std::int32_t> m_callNumbers;
};

} // namespace lscope

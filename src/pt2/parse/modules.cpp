#include "pt2/parse/modules.h"

#include "base/strings.h"
#include "profile/modeldescription.h"

#include <algorithm>

namespace lscope {
namespace {

constexpr auto nowhere = std::string_view::npos;

// Names in a ModuleDict can hold both separators. An entry ends after its type, which has a dot.
std::size_t endOfEntry(std::string_view stack)
{
    for (std::size_t end = stack.find(';'); end != nowhere; end = stack.find(';', end + 1)) {
        const std::string_view entry = stack.substr(0, end);
        if (std::ranges::count(entry, ',') >= 2 && contains(entry.substr(entry.rfind(',')), "."))
            return end;
    }
    return stack.size();
}

} // namespace

ExportModuleTree::ExportModuleTree(std::vector<ExportModule> &modules)
    : m_modules(modules)
    , m_byPath{{"", 0}}
{
    m_modules.resize(1);
}

std::int32_t ExportModuleTree::moduleAt(std::string_view path)
{
    if (const auto known = m_byPath.find(std::string(path)); known != m_byPath.end())
        return known->second;
    const auto dots = std::min<std::ptrdiff_t>(std::ranges::count(path, '.'), 1 << 20);
    checkModuleLimits(m_modules.size() + 1, static_cast<int>(dots) + 1);
    const std::size_t dot = path.rfind('.');
    const std::int32_t parent = dot == nowhere ? 0 : moduleAt(path.substr(0, dot));
    const std::int32_t place = m_modules[parent].childCount++;
    m_modules.push_back({.parent = parent, .name = std::string(path.substr(dot + 1)), .place = place});
    return m_byPath[std::string(path)] = static_cast<std::int32_t>(m_modules.size() - 1);
}

void ExportModuleTree::addListed(std::string_view path)
{
    const std::size_t at = path.rfind('@');
    if (at == nowhere || !m_byPath.contains(std::string(path.substr(0, at))))
        moduleAt(path);
}

// A strict export traces the model inside a wrapper, whose name stays in the bodies of cond and the loops.
std::string_view ExportModuleTree::withoutWrapper(std::string_view path) const
{
    constexpr std::string_view wrapper = "_export_root";
    if (path.substr(0, path.find('.')) != wrapper || m_byPath.contains(std::string(path)))
        return path;
    return path.substr(std::min(wrapper.size() + 1, path.size()));
}

std::pair<std::string_view, std::string_view> ExportModuleTree::keyAndPath(std::string_view both) const
{
    std::size_t comma = both.find(',');
    while (comma != both.rfind(',') && !m_byPath.contains(std::string(withoutWrapper(both.substr(comma + 1)))))
        comma = both.find(',', comma + 1);
    return {both.substr(0, comma), withoutWrapper(both.substr(comma + 1))};
}

std::optional<std::vector<ExportCall>> ExportModuleTree::callsIn(std::string_view stack)
{
    if (stack.empty() || stack.starts_with("_empty_nn_module_stack"))
        return std::nullopt;
    std::vector<ExportCall> calls;
    while (!stack.empty()) {
        const std::string_view entry = stack.substr(0, endOfEntry(stack));
        stack.remove_prefix(std::min(entry.size() + 1, stack.size()));
        if (std::ranges::count(entry, ',') < 2)
            throw std::invalid_argument("a node's list of modules cannot be read");
        const auto [key, path] = keyAndPath(entry.substr(0, entry.rfind(',')));
        const std::int32_t module = moduleAt(path);
        if (const std::string_view type = entry.substr(entry.find_last_of(".,") + 1); !type.empty())
            m_modules[module].type = type;
        // A module that calls itself is not a new layer.
        if (module == 0 || (!calls.empty() && calls.back().module == module))
            continue;
        const auto number = static_cast<std::int32_t>(m_callNumbers.size());
        calls.push_back({module, m_callNumbers.try_emplace(std::string(key), number).first->second});
        checkModuleLimits(0, static_cast<int>(calls.size()));
    }
    return calls;
}

} // namespace lscope

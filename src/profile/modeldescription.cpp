#include "profile/modeldescription.h"

#include "base/error.h"
#include "base/strings.h"
#include "profile/limits.h"

#include <algorithm>
#include <format>
#include <utility>

namespace lscope {

void checkModuleLimits(std::size_t count, int depth)
{
    const char *hint = "Save and profile a part of the model.";
    if (count > maxModules)
        throw Error(std::format("The model has more than {} modules.", withThousands(maxModules)), hint);
    if (depth > maxModuleDepth)
        throw Error(std::format("The model nests its modules more than {} deep.", withThousands(maxModuleDepth)), hint);
}

bool linkModules(std::vector<Module> &modules)
{
    if (modules.empty() || modules.front().parent != -1)
        return false;
    const auto count = static_cast<std::int32_t>(modules.size());
    std::vector<std::int32_t> open{0};
    for (std::int32_t index = 1; index < count; ++index) {
        Module &module = modules[index];
        for (; !open.empty() && open.back() != module.parent; open.pop_back())
            modules[open.back()].subtreeEnd = index;
        if (open.empty())
            return false;
        const Module &parent = modules[module.parent];
        module.depth = parent.depth + 1;
        module.path = module.parent == 0 ? module.name : parent.path + '.' + module.name;
        open.push_back(index);
    }
    for (const std::int32_t index : open)
        modules[index].subtreeEnd = count;
    return true;
}

std::string toText(const ArgumentType &type)
{
    using Kind = ArgumentType::Kind;
    if (type.kind == Kind::Union && type.elements.size() == 2 && type.elements.front().kind == Kind::None)
        return std::format("Optional[{}]", toText(type.elements.back()));
    if (type.elements.empty())
        return std::string(nameOf(type.kind));
    const auto elementText = [](const ArgumentType &element) { return toText(element); };
    return std::format("{}[{}]", nameOf(type.kind), joined(type.elements, ", ", elementText));
}

const Method &chooseMethod(const std::vector<Method> &methods, const std::string &name)
{
    const std::string wanted = name.empty() ? "forward" : name;
    // An overloaded method, such as an LSTM's forward, is saved under numbered names.
    for (const std::string &spelling : {wanted, wanted + "__0"}) {
        if (const auto found = std::ranges::find(methods, spelling, &Method::name); found != methods.end())
            return *found;
    }
    if (methods.empty())
        throw Error("The model has no method to run.", "Give it a forward method, and save it again.");
    if (name.empty() && methods.size() == 1)
        return methods.front();
    const std::string names = joined(methods, ", ", [](const Method &method) { return method.name; });
    throw Error(std::format("The model has no method {}.", inQuotes(wanted)),
                std::format("Choose one with --method: {}.", shortened(names, 300)));
}

} // namespace lscope

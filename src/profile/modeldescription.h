#pragma once

#include "base/names.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lscope {

// Modules are listed depth first, parents before children. Index 0 is the root.
struct Module
{
    std::int32_t parent = -1;
    std::string name;
    std::string type;
    std::string settings;
    std::int64_t params = 0; // with children; a shared tensor counts once
    std::int64_t paramBytes = 0;
    std::int64_t ownParams = 0;
    std::int64_t ownParamBytes = 0;

    // Set by linkModules().
    std::string path;
    std::int32_t depth = 0;
    std::int32_t subtreeEnd = 0; // the module's descendants are the indices before this
};

// Throws if the model is beyond the limits.
void checkModuleLimits(std::size_t count, int depth);

// Derives paths, depths and subtrees from names and parents. False if the list is not depth first.
bool linkModules(std::vector<Module> &modules);

// An argument's declared type, which decides how its input text is read.
struct ArgumentType
{
    enum class Kind : std::uint8_t { Tensor, Int, Float, Number, Bool, String, None, List, Tuple, Dict, Union, Any };

    Kind kind = Kind::Tensor;
    std::vector<ArgumentType> elements; // List: one; Dict: key and value; Tuple and Union: each
};

template<>
struct Names<ArgumentType::Kind>
{
    static constexpr std::array all{"Tensor", "int",  "float", "number", "bool",  "str",
                                    "None",   "List", "Tuple", "Dict",   "Union", "Any"};
};

// As Python spells it: "Dict[str, Tensor]".
std::string toText(const ArgumentType &type);

enum class InputSource : std::uint8_t { Given, File, Inferred, Guessed };

template<>
struct Names<InputSource>
{
    static constexpr std::array all{"given", "file", "inferred", "guessed"};
};

struct Input
{
    std::string name;
    std::string text; // empty where nothing could be proposed
    InputSource source = InputSource::Guessed;
};

struct Argument
{
    ArgumentType type;
    Input proposal;
};

struct NamedSize
{
    std::string name;
    std::int64_t value = 0;
};

// The sizes that an export left open.
struct DynamicSizes
{
    std::vector<NamedSize> sizes; // as in its example
    // For each argument, an entry for each dimension of its tensors: "batch", "2*length+1", or empty if it is fixed.
    std::vector<std::vector<std::string>> dimensions;
};

struct Method
{
    std::string name;
    std::vector<Argument> arguments;
    std::optional<DynamicSizes> dynamicSizes; // none if the file does not say
};

// What is known about a model file before it runs.
struct ModelDescription
{
    std::string file;
    std::vector<Module> modules;
    std::vector<Method> methods;
    std::vector<std::string> warnings;
};

// An empty name means `forward`, else the only method. Throws, listing the methods.
const Method &chooseMethod(const std::vector<Method> &methods, const std::string &name);

} // namespace lscope

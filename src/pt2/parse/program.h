#pragma once

#include "modelfile/unsupportedexport.h"
#include "profile/inputspec.h"

#include <map>
#include <stdexcept>

// What a torch.export archive holds, checked and with every name resolved to an index.
namespace lscope {

// The result of a node, an input, or a stored tensor.
struct ExportVariable
{
    enum class Type : std::uint8_t { Tensor, Int, Float, Bool };

    Type type = Type::Tensor;
    std::int32_t stored = -1; // the index of the stored tensor that it stands for
    bool isDiscarded = false; // a result of an operator that the Python code never saw
};

struct ExportArgument
{
    enum class Kind : std::uint8_t {
        None,
        Variable,
        Bool,
        Int,
        Float,
        Complex,
        String,
        Device,
        Dtype, // these three in the archive's own numbering
        Layout,
        MemoryFormat,
        List,
    };

    Kind kind = Kind::None;
    std::int64_t integer = 0; // Variable: its index
    double real = 0;
    double imaginary = 0;
    std::string text; // String; Device: its type, without an index
    std::vector<ExportArgument> items;
    std::string name; // of an operator's argument; empty if it is given by position
};

using ExportArguments = std::vector<ExportArgument>;

struct ExportNode;

// Its nodes may use the variables of the blocks around it.
struct ExportBlock
{
    ExportArguments inputs;
    std::vector<ExportNode> nodes;
    ExportArguments outputs;
};

// One call of a module. The number tells it from the module's other calls.
struct ExportCall
{
    std::int32_t module = 0;
    std::int32_t number = 0;

    bool operator==(const ExportCall &) const = default;
};

struct ExportNode
{
    enum class Kind : std::uint8_t {
        Operator,   // target: "aten::add.Tensor"
        Arithmetic, // on sizes; target: a name that findSizeFunction() knows
        Cond,       // input: the condition; blocks: if it holds, and if not
        While,      // inputs: what is carried; blocks: the condition and the body
        Scan,       // inputs: a list of what is carried, and one of what is sliced; block: the body. Also map
        GradMode,   // input: enabled. Lasts until the matching EndMode
        Autocast,   // inputs: device type, dtype, enabled, cache enabled. Likewise
        EndMode,
        Enter, // calls.back() begins; inputs: the tensors that it takes
        Leave, // the innermost call ends; inputs: the tensors that it gives
    };

    Kind kind = Kind::Operator;
    std::string target;
    ExportArguments inputs;
    ExportArguments outputs;
    std::vector<ExportBlock> blocks;
    std::optional<std::vector<ExportCall>> calls; // outermost first, without the root; nothing if not recorded
    std::string sourceFile;
    std::size_t sourceLine = 0;
    bool keepsDtype = false; // in a converted model, as x.float() does, and x.to(y.dtype) does not
};

// Parents come before their children. Index 0 is the root.
struct ExportModule
{
    std::int32_t parent = -1;
    std::string name;
    std::string type = "Module"; // recorded only for those that run an operator
    std::int32_t place = 0;      // among its parent's children
    std::int32_t childCount = 0;
};

struct StoredTensor
{
    enum class Role : std::uint8_t { Parameter, Buffer, Constant };

    Role role = Role::Constant;
    std::int32_t module = 0;
    std::string name;
    std::string record; // within the archive's folder; tensors that share memory share one
    std::int64_t dtype = 0;
    std::vector<std::int64_t> sizes;
    std::vector<std::int64_t> strides;
    std::int64_t offset = 0;
    bool requiresGrad = false;
    std::string device; // its type
};

struct ExportInput
{
    InputSpec example;                // of a container, only the kind and the keys
    std::int32_t variable = -1;       // none for containers, and for values that the export fixed
    std::vector<std::string> symbols; // for each dimension, or for an int: its expression, or empty if fixed
    std::vector<std::int64_t> values; // of an integer tensor in the example, where the archive has them
    std::vector<ExportInput> items;
    std::string name; // of an argument of forward
};

struct SizeRange
{
    std::optional<std::int64_t> low;
    std::optional<std::int64_t> high; // included
};

struct ExportProgram
{
    std::vector<ExportModule> modules;
    std::vector<StoredTensor> tensors;
    std::vector<ExportVariable> variables;
    std::vector<ExportInput> inputs;
    ExportBlock body;                        // its outputs are those of forward, flattened
    std::map<std::string, SizeRange> ranges; // by symbol
    std::vector<std::string> guards;         // Python conditions on the inputs' sizes
    std::string device = "cpu";              // the type of the one that it was exported on

    // In an export from a GPU, "cpu" is the author's choice. Everything else goes with the model.
    bool staysOnHost(std::string_view deviceType) const { return deviceType == "cpu" && device != "cpu"; }
};

// Calls the function with the index of each variable, in lists too.
template<typename Visit>
void forEachVariable(const ExportArguments &arguments, const Visit &visit)
{
    for (const ExportArgument &argument : arguments) {
        if (argument.kind == ExportArgument::Kind::Variable)
            visit(static_cast<std::size_t>(argument.integer));
        forEachVariable(argument.items, visit);
    }
}

} // namespace lscope

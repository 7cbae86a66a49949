#include "probes/layersettings.h"

#include "base/strings.h"

namespace lscope {
namespace {

using Sizes = std::vector<std::int64_t>;

std::string tupleText(const Sizes &sizes)
{
    return std::format("({}{})", joinedNumbers(sizes, ", "), sizes.size() == 1 ? "," : "");
}

// As Python prints it. Empty for tensors, and for whatever else is no setting.
std::string pythonText(const IValue &value)
{
    if (value.isBool())
        return value.toBool() ? "True" : "False";
    if (value.isInt())
        return std::to_string(value.toInt());
    if (value.isDouble())
        return std::format("{:g}", value.toDouble());
    if (value.isString())
        return '\'' + shortened(value.toStringRef(), 40) + '\'';
    if (value.isDoubleList())
        return '(' + joined(value.toListRef(), ", ", pythonText) + ')';
    return value.isIntList() && !value.toListRef().empty() ? tupleText(value.toIntVector()) : "";
}

bool isAll(const IValue &value, std::int64_t number)
{
    if (value.isIntList())
        return std::ranges::all_of(value.toIntVector(), [&](std::int64_t item) { return item == number; });
    return value.isNone() || (value.isInt() && value.toInt() == number)
           || (value.isBool() && value.toBool() == (number != 0));
}

class Writer
{
public:
    Writer(const Arguments &arguments, PackedWeights &packed)
        : m_arguments(arguments)
        , m_packed(packed)
        , m_name(unqualified(arguments.schema().name()))
    {}

    OperatorSettings write()
    {
        const bool isLayer = convolution() || linear() || norm() || recurrent() || embedding() || attention();
        if (!isLayer)
            otherArguments();
        return {shortened(joined(m_parts, ", "), 200), isLayer || contains(m_name, "pool")};
    }

private:
    void add(std::string_view name, const IValue &value)
    {
        if (const std::string text = pythonText(value); !text.empty())
            m_parts.push_back(name.empty() ? text : std::format("{}={}", name, text));
    }

    void addUnless(std::int64_t usual, std::string_view name, const IValue &value)
    {
        if (!isAll(value, usual))
            add(name, value);
    }

    // The weight and then the bias, from the first argument after the input that holds any.
    std::vector<WeightInfo> weights() const
    {
        for (const IValue &value : m_arguments.all()) {
            if (value.isCustomClass())
                return m_packed.in(value);
        }
        return m_packed.in(c10::ivalue::Tuple::create(m_arguments["weight"], m_arguments["bias"]));
    }

    void addStorage(const std::vector<WeightInfo> &found)
    {
        if (found.size() < 2)
            add("bias", false);
        if (c10::isQIntType(found.front().dtype))
            m_parts.push_back("dtype=" + dtypeName(found.front().dtype));
    }

    // A packed convolution keeps its settings with its weights, and a 1-D one keeps them as 2-D.
    IValue convolutionSetting(const std::string &name) const
    {
        for (const IValue &value : m_arguments.all()) {
            if (!value.isCustomClass())
                continue;
            const IValue setting = callMethod(value.toObject(), name);
            return setting.isIntList() && contains(m_name, "1d") ? IValue(Sizes{setting.toIntVector().back()})
                                                                 : setting;
        }
        return m_arguments[name];
    }

    bool convolution()
    {
        const auto found = contains(m_name, "conv") && m_name != "conv_tbc" ? weights() : std::vector<WeightInfo>();
        if (found.empty() || found.front().shape.size() < 3)
            return false;
        const Sizes &shape = found.front().shape;
        const IValue groups = convolutionSetting("groups");
        const std::int64_t grouped = shape[1] * (groups.isInt() ? groups.toInt() : 1);
        const bool isTransposed = contains(m_name, "transpose") || !isAll(m_arguments["transposed"], 0);
        add("", isTransposed ? shape[0] : grouped);
        add("", isTransposed ? grouped : shape[0]);
        add("kernel_size", Sizes(contains(m_name, "1d") ? shape.end() - 1 : shape.begin() + 2, shape.end()));
        add("stride", convolutionSetting("stride"));
        addUnless(0, "padding", convolutionSetting("padding"));
        addUnless(1, "dilation", convolutionSetting("dilation"));
        addUnless(0, "output_padding", convolutionSetting("output_padding"));
        addUnless(1, "groups", groups);
        addStorage(found);
        return true;
    }

    bool linear()
    {
        const auto found = m_name.starts_with("linear") ? weights() : std::vector<WeightInfo>();
        if (found.empty() || found.front().shape.size() != 2)
            return false;
        add("in_features", found.front().shape[1]);
        add("out_features", found.front().shape[0]);
        addUnless(0, "bias", found.size() > 1);
        addStorage(found);
        return true;
    }

    bool norm()
    {
        if (isOneOf(m_name, "layer_norm native_layer_norm rms_norm")) {
            add("", m_arguments["normalized_shape"]);
        } else if ((isOneOf(m_name, "batch_norm instance_norm group_norm native_group_norm")
                    || m_name.starts_with("_native_batch_norm_legit"))
                   && m_arguments.all()[0].toTensor().dim() > 1) {
            add("", m_arguments[m_name == "native_group_norm" ? "group" : "num_groups"]);
            add("", m_arguments.all()[0].toTensor().size(1));
        } else {
            return false;
        }
        add("eps", m_arguments["eps"]);
        add("momentum", m_arguments["momentum"]);
        if (m_arguments["weight"].isNone())
            add("affine", false);
        return true;
    }

    bool recurrent()
    {
        const IValue state = m_arguments["hx"];
        if (state.isNone() || !m_arguments.all()[0].isTensor())
            return false;
        // An LSTM's second state has the hidden size even where the first is projected.
        const std::vector<at::Tensor> states = state.isList() ? state.toTensorVector() : std::vector{state.toTensor()};
        add("", m_arguments.all()[0].toTensor().size(-1));
        add("", states.back().size(-1));
        if (states.front().size(-1) != states.back().size(-1))
            add("proj_size", states.front().size(-1));
        addUnless(1, "num_layers", m_arguments["num_layers"]);
        addUnless(1, "bias", m_arguments["has_biases"]);
        addUnless(0, "batch_first", m_arguments["batch_first"]);
        addUnless(0, "bidirectional", m_arguments["bidirectional"]);
        return true;
    }

    bool embedding()
    {
        const auto found = m_name.starts_with("embedding") ? weights() : std::vector<WeightInfo>();
        if (found.empty() || found.front().shape.size() != 2)
            return false;
        add("", found.front().shape[0]);
        add("", found.front().shape[1]);
        addUnless(-1, "padding_idx", m_arguments["padding_idx"]);
        return true;
    }

    bool attention()
    {
        if (!isOneOf(m_name, "_native_multi_head_attention _transformer_encoder_layer_fwd"))
            return false;
        add("embed_dim", m_arguments["embed_dim"]);
        add("num_heads", m_arguments["num_head"]);
        add("num_heads", m_arguments["num_heads"]);
        if (const IValue hidden = m_arguments["ffn_weight_1"]; hidden.isTensor())
            add("dim_feedforward", hidden.toTensor().size(0));
        return true;
    }

    void otherArguments()
    {
        const std::vector<c10::Argument> &declared = m_arguments.schema().arguments();
        for (std::size_t i = 0; i < std::min(declared.size(), m_arguments.all().size()); ++i) {
            const IValue value = m_arguments.all()[i];
            const auto &usual = declared[i].default_value();
            // Types and layouts are passed as bare numbers, which would tell nobody anything.
            if (!isOneOf(declared[i].name(), "train dtype layout memory_format")
                && !(usual && pythonText(*usual) == pythonText(value)))
                add(declared[i].name(), value);
        }
        if (m_name.ends_with('_') && !m_name.ends_with("__"))
            add("inplace", true);
    }

    const Arguments &m_arguments;
    PackedWeights &m_packed;
    std::string_view m_name;
    std::vector<std::string> m_parts;
};

} // namespace

OperatorSettings settingsOf(const Arguments &arguments, PackedWeights &packed)
{
    try {
        return Writer(arguments, packed).write();
    } catch (const c10::Error &) {
        return {}; // the arguments are wrong, and the operator is about to say how
    }
}

} // namespace lscope

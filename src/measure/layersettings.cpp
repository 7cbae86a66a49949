#include "measure/layersettings.h"

#include "base/strings.h"

#include <algorithm>
#include <array>
#include <format>

namespace lscope {
namespace {

using OperandKind = Operand::Kind;
using Sizes = std::vector<std::int64_t>;
using Weights = std::vector<const Operand *>;

// As Python prints it. Empty for tensors, and for whatever else is no setting.
std::string pythonText(const Operand &value)
{
    switch (value.kind) {
    case OperandKind::Bool:
        return value.integer != 0 ? "True" : "False";
    case OperandKind::Int:
        return std::to_string(value.integer);
    case OperandKind::Float:
        return std::format("{:g}", value.real);
    case OperandKind::String:
        return '\'' + shortened(value.text, 40) + '\'';
    default:
        break;
    }
    const bool isSizes = value.isListOf(OperandKind::Int);
    if (value.items.empty() || (!isSizes && !value.isListOf(OperandKind::Float)))
        return {};
    return std::format("({}{})", joined(value.items, ", ", pythonText), isSizes && value.items.size() == 1 ? "," : "");
}

bool isAll(const Operand &value, std::int64_t number)
{
    if (value.isListOf(OperandKind::Int))
        return std::ranges::all_of(value.items, [&](const Operand &item) { return item.integer == number; });
    return value.kind == OperandKind::None || (value.kind == OperandKind::Int && value.integer == number)
           || (value.kind == OperandKind::Bool && (value.integer != 0) == (number != 0));
}

// None if there is no such name.
const Operand &named(std::string_view name, std::string_view names, const Operands &values)
{
    static const Operand none;
    const std::vector<std::string_view> all = split(names, ' ');
    const std::size_t index = std::ranges::find(all, name) - all.begin();
    return index < std::min(all.size(), values.size()) ? values[index] : none;
}

class Writer
{
public:
    Writer(const OperatorSchema &schema, const Operands &inputs)
        : m_schema(schema)
        , m_inputs(inputs)
        , m_name(unqualified(schema.name))
    {}

    OperatorSettings write()
    {
        const bool isLayer = convolution() || linear() || norm() || recurrent() || embedding() || attention();
        if (!isLayer)
            otherArguments();
        return {shortened(joined(m_parts, ", "), 200), isLayer || contains(m_name, "pool")};
    }

private:
    void add(std::string_view name, const Operand &value)
    {
        if (const std::string text = pythonText(value); !text.empty())
            m_parts.push_back(name.empty() ? text : std::format("{}={}", name, text));
    }

    void addUnless(std::int64_t usual, std::string_view name, const Operand &value)
    {
        if (!isAll(value, usual))
            add(name, value);
    }

    void add(std::string_view name, std::int64_t value) { add(name, Operand::of(value)); }

    const Operand &argument(std::string_view name) const { return named(name, m_schema.argumentNames, m_inputs); }

    const Operand *packed() const
    {
        const auto found = std::ranges::find(m_inputs, OperandKind::Packed, &Operand::kind);
        return found == m_inputs.end() ? nullptr : &*found;
    }

    // The weight and then the bias.
    Weights weights() const
    {
        if (packed())
            return weightsIn({packed(), 1});
        Weights found = weightsIn({&argument("weight"), 1});
        std::ranges::copy(weightsIn({&argument("bias"), 1}), std::back_inserter(found));
        return found;
    }

    void addStorage(const Weights &found)
    {
        constexpr std::array quantised{"qint8", "quint8", "qint32", "quint4x2", "quint2x4"};
        if (found.size() < 2)
            add("bias", Operand::of(false));
        if (const int type = static_cast<int>(found.front()->numbers) - static_cast<int>(NumberKind::QInt8); type >= 0)
            m_parts.push_back(std::format("dtype={}", quantised.at(type)));
    }

    // A packed convolution keeps its settings with its weights, and a 1-D one keeps them as 2-D.
    Operand convolutionSetting(std::string_view name) const
    {
        if (!packed())
            return argument(name);
        Operand setting = named(name, packedSettingNames, packed()->settings);
        if (setting.items.size() > 1 && contains(m_name, "1d"))
            setting.items = {setting.items.back()};
        return setting;
    }

    bool convolution()
    {
        const auto found = contains(m_name, "conv") && m_name != "conv_tbc" ? weights() : Weights();
        if (found.empty() || found.front()->shape.size() < 3)
            return false;
        const Sizes &shape = found.front()->shape;
        const Operand groups = convolutionSetting("groups");
        const std::int64_t grouped = shape[1] * (groups.kind == OperandKind::Int ? groups.integer : 1);
        const bool isTransposed = contains(m_name, "transpose") || !isAll(argument("transposed"), 0);
        add("", isTransposed ? shape[0] : grouped);
        add("", isTransposed ? grouped : shape[0]);
        add("kernel_size", Operand::of(std::span(shape).last(contains(m_name, "1d") ? 1 : shape.size() - 2)));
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
        const auto found = m_name.starts_with("linear") ? weights() : Weights();
        if (found.empty() || found.front()->shape.size() != 2)
            return false;
        add("in_features", found.front()->shape[1]);
        add("out_features", found.front()->shape[0]);
        addUnless(0, "bias", Operand::of(found.size() > 1));
        addStorage(found);
        return true;
    }

    bool norm()
    {
        if (isOneOf(m_name, "layer_norm native_layer_norm rms_norm")) {
            add("", argument("normalized_shape"));
        } else if ((isOneOf(m_name, "batch_norm instance_norm group_norm native_group_norm")
                    || m_name.starts_with("_native_batch_norm_legit"))
                   && m_inputs.at(0).dim() > 1) {
            add("", argument(m_name == "native_group_norm" ? "group" : "num_groups"));
            add("", m_inputs.at(0).size(1));
        } else {
            return false;
        }
        add("eps", argument("eps"));
        add("momentum", argument("momentum"));
        if (argument("weight").kind == OperandKind::None)
            add("affine", Operand::of(false));
        return true;
    }

    bool recurrent()
    {
        const Operand &state = argument("hx");
        if (state.kind == OperandKind::None || !m_inputs.at(0).isTensor())
            return false;
        // An LSTM's second state has the hidden size even where the first is projected.
        const Operands states = state.items.empty() ? Operands{state} : state.items;
        add("", m_inputs.at(0).size(-1));
        add("", states.back().size(-1));
        if (states.front().size(-1) != states.back().size(-1))
            add("proj_size", states.front().size(-1));
        addUnless(1, "num_layers", argument("num_layers"));
        addUnless(1, "bias", argument("has_biases"));
        addUnless(0, "batch_first", argument("batch_first"));
        addUnless(0, "bidirectional", argument("bidirectional"));
        return true;
    }

    bool embedding()
    {
        const auto found = m_name.starts_with("embedding") ? weights() : Weights();
        if (found.empty() || found.front()->shape.size() != 2)
            return false;
        add("", found.front()->shape[0]);
        add("", found.front()->shape[1]);
        addUnless(-1, "padding_idx", argument("padding_idx"));
        return true;
    }

    bool attention()
    {
        if (!isOneOf(m_name, "_native_multi_head_attention _transformer_encoder_layer_fwd"))
            return false;
        add("embed_dim", argument("embed_dim"));
        add("num_heads", argument("num_head"));
        add("num_heads", argument("num_heads"));
        if (const Operand &hidden = argument("ffn_weight_1"); hidden.isTensor())
            add("dim_feedforward", hidden.size(0));
        return true;
    }

    void otherArguments()
    {
        const std::vector<std::string_view> names = split(m_schema.argumentNames, ' ');
        const Operands defaults = decodeOperands(m_schema.defaults);
        for (std::size_t i = 0; i < std::min({names.size(), m_inputs.size(), defaults.size()}); ++i) {
            // Types and layouts are passed as bare numbers, which would tell nobody anything.
            if (!isOneOf(names[i], "train dtype layout memory_format")
                && pythonText(defaults[i]) != pythonText(m_inputs[i]))
                add(names[i], m_inputs[i]);
        }
        if (m_name.ends_with('_') && !m_name.ends_with("__"))
            add("inplace", Operand::of(true));
    }

    const OperatorSchema &m_schema;
    const Operands &m_inputs;
    std::string_view m_name;
    std::vector<std::string> m_parts;
};

} // namespace

OperatorSettings settingsOf(const OperatorSchema &schema, const Operands &inputs)
{
    try {
        return Writer(schema, inputs).write();
    } catch (const std::out_of_range &) {
        return {}; // the arguments are wrong, and the operator has said how
    }
}

} // namespace lscope

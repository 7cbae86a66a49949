#include "modelfile/exporterhints.h"

#include "base/files.h"
#include "base/json.h"
#include "base/scanner.h"
#include "base/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

namespace fs = std::filesystem;
using Shape = std::vector<std::int64_t>;
using Inputs = std::optional<std::vector<InputSpec>>; // nothing for another program's file of the same name

Inputs fromYolo(const Json &config)
{
    if (config.contains("shape"))
        return std::vector{InputSpec::tensor({}, config.at("shape").get<Shape>())};
    if (!config.contains("imgsz"))
        return std::nullopt;
    const Json &size = config.at("imgsz");
    const Shape sides = size.is_array() ? size.get<Shape>() : Shape{size.get<std::int64_t>()};
    if (sides.empty())
        throw std::invalid_argument("its imgsz is empty");
    return std::vector{
        InputSpec::tensor({}, {config.value("batch", 1), config.value("channels", 3), sides.front(), sides.back()})};
}

Inputs fromMonai(const Json &metadata)
{
    if (!metadata.contains("network_data_format"))
        return std::nullopt;
    // JSON objects come back sorted by key, which says nothing about the order of several arguments.
    const Json &inputs = metadata.at("network_data_format").at("inputs");
    if (inputs.size() != 1)
        throw std::invalid_argument("it does not name exactly one input");
    const Json &input = inputs.front();
    Shape shape{1, input.at("num_channels").get<std::int64_t>()};
    for (const Json &size : input.at("spatial_shape"))
        shape.push_back(size.is_string() ? -1 : size.get<std::int64_t>()); // such as "16*n"
    return std::vector{InputSpec::tensor(canonicalDtype(input.value("dtype", "")).value_or(""), shape)};
}

Shape tritonDimensions(Scanner &scanner)
{
    Shape shape;
    if (!scanner.take("["))
        return {scanner.integer()};
    for (; !scanner.take("]"); scanner.take(","))
        shape.push_back(scanner.integer());
    return shape;
}

// Protobuf's text form, of which only `max_batch_size` and the inputs' `data_type` and `dims` matter.
std::vector<InputSpec> fromTriton(std::string_view config)
{
    std::string text;
    for (const std::string_view line : split(config, '\n'))
        text.append(line.substr(0, line.find('#'))) += '\n';
    std::vector<InputSpec> inputs;
    bool isBatched = false;
    std::string_view section;
    int depth = 0; // of braces
    for (Scanner scanner(text); !scanner.atEnd();) {
        if (scanner.take("{")) {
            if (++depth == 1 && section == "input")
                inputs.push_back(InputSpec::tensor({}, {}));
        } else if (scanner.take("}")) {
            --depth;
        } else if (scanner.atOneOf("\"'")) {
            scanner.string("");
        } else if (const std::string_view key = scanner.word(); key.empty()) {
            scanner.skip();
        } else if (scanner.take(":"); depth == 0) {
            section = key;
            isBatched |= key == "max_batch_size" && scanner.integer() > 0;
        } else if (section == "input" && !inputs.empty() && key == "data_type") {
            const std::string_view type = scanner.word();
            inputs.back().dtype = canonicalDtype(type.substr(type.find('_') + 1)).value_or("");
        } else if (section == "input" && !inputs.empty() && key == "dims") {
            std::ranges::copy(tritonDimensions(scanner), std::back_inserter(inputs.back().shape));
        } else if (section == "input" && !inputs.empty() && key == "shape") {
            inputs.back().shape = tritonDimensions(scanner); // `reshape`: what the model itself gets
        }
    }
    if (depth != 0)
        throw std::invalid_argument("its braces do not match");
    for (InputSpec &input : inputs) {
        if (isBatched)
            input.shape.insert(input.shape.begin(), 1);
        else if (!input.shape.empty() && input.shape.front() == -1)
            input.shape.front() = 1;
    }
    return inputs;
}

void checkUsable(const std::vector<InputSpec> &inputs)
{
    if (inputs.empty())
        throw std::invalid_argument("it lists no inputs");
    for (const InputSpec &input : inputs) {
        if (input.shape.size() > 8)
            throw std::invalid_argument("an input has more than 8 dimensions");
        if (std::ranges::any_of(input.shape, [](std::int64_t size) { return size <= 0; }))
            throw std::invalid_argument("it leaves a size unspecified");
    }
}

// A folder can hold other models, so a configuration beside one counts only for the file that Triton would load.
Inputs fromTritonBeside(const fs::path &model, std::string_view config)
{
    const std::string name = model.filename();
    const bool isMeant =
        contains(config, "default_model_filename") ? contains(config, '"' + name + '"') : name == "model.pt";
    return isMeant ? Inputs(fromTriton(config)) : std::nullopt;
}

// Call inside a catch block.
std::string reasonOfFailure()
{
    try {
        throw;
    } catch (const Error &error) {
        return error.problem().message;
    } catch (const Json::parse_error &) {
        return "It is not valid JSON.";
    } catch (const Json::exception &) {
        return "A size in it is missing or is not a number.";
    } catch (const std::exception &error) {
        return std::format("It cannot be used: {}.", printable(shortened(error.what(), 120)));
    }
}

} // namespace

ExporterHints readExporterHints(const fs::path &modelFile, const std::map<std::string, std::string> &extraFiles)
{
    ExporterHints hints;
    const auto consult = [&](const std::string &name, const std::function<Inputs()> &read) {
        try {
            if (Inputs inputs = hints.inputs.empty() ? read() : std::nullopt) {
                checkUsable(*inputs);
                hints.inputs = std::move(*inputs);
            }
        } catch (const std::exception &) {
            hints.warnings.push_back(std::format("The inputs were not taken from {}. {}", name, reasonOfFailure()));
        }
    };
    const auto consultRecord = [&](const char *name, Inputs (*read)(const Json &)) {
        if (const auto record = extraFiles.find(name); record != extraFiles.end())
            consult(std::format("the model's {}", name), [&] { return read(parsedJson(record->second)); });
    };
    consultRecord("config.txt", fromYolo);
    consultRecord("metadata.json", fromMonai);
    const auto consultConfig = [&](const fs::path &folder, const std::function<Inputs(std::string_view)> &read) {
        const fs::path config = folder / "config.pbtxt";
        std::error_code ignored;
        if (fs::exists(fs::symlink_status(config, ignored)))
            consult(inQuotes(config.string()), [&] { return read(readFile(config, 1U << 20)); });
    };
    const fs::path model = fs::absolute(modelFile).lexically_normal();
    if (std::ranges::all_of(model.parent_path().filename().string(), isDigit))
        consultConfig(model.parent_path().parent_path(), fromTriton);
    consultConfig(model.parent_path(), [&](std::string_view config) { return fromTritonBeside(model, config); });
    return hints;
}

} // namespace lscope

#include "formats/exporterhints.h"

#include "formats/files.h"
#include "formats/json.h"
#include "profile/scanner.h"
#include "profile/strings.h"

#include <algorithm>

namespace lscope {
namespace {

using Shape = std::vector<std::int64_t>;

std::vector<InputSpec> fromYolo(const Json &config)
{
    if (config.contains("shape"))
        return {InputSpec::tensor({}, config.at("shape").get<Shape>())};
    const Json &size = config.at("imgsz");
    const Shape sides = size.is_array() ? size.get<Shape>() : Shape{size.get<std::int64_t>()};
    return {InputSpec::tensor({}, {config.value("batch", 1), config.value("channels", 3), sides.at(0), sides.back()})};
}

std::vector<InputSpec> fromMonai(const Json &metadata)
{
    // JSON objects come back sorted by key, which says nothing about the order of several arguments.
    const Json &inputs = metadata.at("network_data_format").at("inputs");
    if (inputs.size() != 1)
        return {};
    const Json &input = inputs.front();
    Shape shape{1, input.at("num_channels").get<std::int64_t>()};
    std::ranges::copy(input.at("spatial_shape").get<Shape>(), std::back_inserter(shape));
    return {InputSpec::tensor(canonicalDtype(input.value("dtype", "")).value_or(""), shape)};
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
    for (InputSpec &input : inputs) {
        if (isBatched)
            input.shape.insert(input.shape.begin(), 1);
        else if (!input.shape.empty() && input.shape.front() == -1)
            input.shape.front() = 1;
    }
    return inputs;
}

bool isUsable(const std::vector<InputSpec> &inputs)
{
    return !inputs.empty() && std::ranges::all_of(inputs, [](const InputSpec &input) {
        return input.shape.size() <= 8 && std::ranges::all_of(input.shape, [](std::int64_t size) { return size > 0; });
    });
}

} // namespace

std::vector<InputSpec> recordedInputs(const std::filesystem::path &modelFile,
                                      const std::map<std::string, std::string> &extraFiles)
{
    const std::initializer_list<std::function<std::vector<InputSpec>()>> readers{
        [&] { return fromYolo(parsedJson(extraFiles.at("config.txt"))); },
        [&] { return fromMonai(parsedJson(extraFiles.at("metadata.json"))); },
        [&] {
            const auto versionFolder = std::filesystem::absolute(modelFile).parent_path();
            const bool isVersion = std::ranges::all_of(versionFolder.filename().string(), isDigit);
            return fromTriton(isVersion ? readFile(versionFolder.parent_path() / "config.pbtxt", 1U << 20) : "");
        },
    };
    for (const auto &read : readers) {
        try {
            if (auto inputs = read(); isUsable(inputs))
                return inputs;
        } catch (const std::exception &) { // NOLINT(bugprone-empty-catch)
            // The record is missing, or is another program's file of the same name.
        }
    }
    return {};
}

} // namespace lscope

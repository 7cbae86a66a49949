#include "profile/profilefile.h"

#include "base/files.h"
#include "base/strings.h"
#include "base/zip.h"
#include "profile/limits.h"
#include "profile/profilejson.h"

#include <bit>
#include <cstring>
#include <format>
#include <fstream>
#include <future>

namespace lscope {
namespace {

static_assert(std::endian::native == std::endian::little, "columns are stored little-endian");

constexpr std::string_view headerName = "layerscope.json";
constexpr std::size_t firstNameOffset = 30; // of the first entry's name in any zip archive
constexpr std::uint64_t maxUnpackedBytes = std::uint64_t{4} << 30;

// A column that a file lacks leaves its field at the default: empty, or not measured. These have no true default.
constexpr std::string_view requiredColumns = "parent name params param_bytes own_params own_param_bytes module "
                                             "first_step end_step input_bytes output_bytes step macs mac_bytes "
                                             "kernels/time_ns bytes kind first_moment end_moment";

// Each function below lists a record's stored fields once, for both writing and reading.
void visitTensors(auto &tensors, auto &visit)
{
    visit("input_shapes", tensors.inputShapes);
    visit("output_shapes", tensors.outputShapes);
    visit("input_bytes", tensors.inputBytes);
    visit("output_bytes", tensors.outputBytes);
}

void visitMemory(auto &memory, auto &visit)
{
    visit("layer_bytes", memory.layerBytes);
    visit("scratch_bytes", memory.scratchBytes);
    visit("live_bytes", memory.liveBytes);
    visit("peak_bytes", memory.peakBytes);
}

void visitTables(auto &profile, auto &&table)
{
    table("modules", profile.modules, [](auto &module, auto &&visit) {
        visit("parent", module.parent);
        visit("name", module.name);
        visit("type", module.type);
        visit("settings", module.settings);
        visit("params", module.params);
        visit("param_bytes", module.paramBytes);
        visit("own_params", module.ownParams);
        visit("own_param_bytes", module.ownParamBytes);
    });
    table("calls", profile.calls, [](auto &call, auto &&visit) {
        visit("module", call.module);
        visit("first_step", call.firstStep);
        visit("end_step", call.endStep);
        visitTensors(call.tensors, visit);
    });
    table("steps", profile.steps, [](auto &step, auto &&visit) {
        visit("module", step.module);
        visit("op", step.op);
        visit("settings", step.settings);
        visit("source", step.source);
        visitTensors(step.tensors, visit);
        visitMemory(step.memory, visit);
        visit("phase", step.phase);
        visit("start_ns", step.startNs);
        visit("idle_ns", step.idleNs);
    });
    const auto visitOperator = [](auto &op, auto &&visit) {
        visit("step", op.step);
        visit("name", op.name);
        visit("macs", op.macs);
        visit("mac_bytes", op.macBytes);
        visit("time_ns", op.timeNs);
        visitTensors(op.tensors, visit);
        visitMemory(op.memory, visit);
        visit("kernel_ns", op.kernelNs);
        visit("mac_type", op.macType);
        visit("masked_macs", op.maskedMacs);
        visit("location", op.location);
    };
    table("operators", profile.operators, visitOperator);
    table("backward_operators", profile.backwardOperators, visitOperator);
    table("ranges", profile.ranges, [](auto &range, auto &&visit) {
        visit("kind", range.kind);
        visit("name", range.name);
        visit("first_step", range.steps.first);
        visit("end_step", range.steps.end);
        visit("input_shapes", range.inputShapes);
    });
    table("kernels", profile.kernels, [](auto &kernel, auto &&visit) {
        visit("step", kernel.step);
        visit("name", kernel.name);
        visit("time_ns", kernel.timeNs);
    });
    table("blocks", profile.blocks, [](auto &block, auto &&visit) {
        visit("bytes", block.bytes);
        visit("kind", block.kind);
        visit("content", block.content);
        visit("module", block.module);
        visit("step", block.step);
        visit("last_use_step", block.lastUseStep);
        visit("first_moment", block.firstMoment);
        visit("end_moment", block.endMoment);
        visit("location", block.location);
    });
    table("locations", profile.locations, [](auto &location, auto &&visit) {
        visit("line", location.line);
        visit("line_function", location.lineFunction);
        visit("source", location.source);
        visit("function", location.function);
        visit("definition", location.definition);
        visit("transform", location.transform);
    });
    table("line_times", profile.lineTimes, [](auto &time, auto &&visit) {
        visit("step", time.step);
        visit("location", time.location);
        visit("time_ns", time.timeNs);
    });
    table("syncs", profile.syncs, [](auto &sync, auto &&visit) {
        visit("step", sync.step);
        visit("location", sync.location);
        visit("op", sync.op);
        visit("wait_ns", sync.waitNs);
        visit("idle_ns", sync.idleNs);
    });
}

void visitArrays(auto &profile, auto &&array)
{
    array("passes/plain_ns", profile.plainPassNs);
    array("passes/hooked_ns", profile.hookedPassNs);
    array("passes/step_ns", profile.stepTimes.ns);
    array("passes/step_host_ns", profile.hostTimes.ns);
    array("passes/plain_wait_ns", profile.preemptions.plainWaitNs);
    array("passes/hooked_wait_ns", profile.preemptions.hookedWaitNs);
    array("passes/preempted_samples", profile.preemptions.samples);
    array("passes/optimized_ns", profile.optimizedPassNs);
    array("outputs/sample", profile.outputSample);
}

using Numbers = std::vector<std::int64_t>;

template<typename Number>
std::string toBytes(const std::vector<Number> &numbers)
{
    return {reinterpret_cast<const char *>(numbers.data()), numbers.size() * sizeof(Number)};
}

template<typename Number = std::int64_t>
std::vector<Number> toNumbers(const std::string &bytes)
{
    if (bytes.size() % sizeof(Number) != 0)
        throw std::invalid_argument("a column has the wrong length");
    std::vector<Number> numbers(bytes.size() / sizeof(Number));
    if (!bytes.empty())
        std::memcpy(numbers.data(), bytes.data(), bytes.size());
    return numbers;
}

template<typename Record>
std::vector<std::string> columnNames(std::string_view table, auto visitFields)
{
    std::vector<std::string> names;
    const Record sample;
    visitFields(sample,
                [&](std::string_view field, const auto &) { names.push_back(std::format("{}/{}", table, field)); });
    return names;
}

void assign(std::int64_t &field, std::int64_t stored, const Profile & /*profile*/)
{
    field = stored;
}

void assign(std::int32_t &field, std::int64_t stored, const Profile & /*profile*/)
{
    if (!std::in_range<std::int32_t>(stored))
        throw std::invalid_argument("an index is out of range");
    field = static_cast<std::int32_t>(stored);
}

template<typename Enum>
    requires std::is_enum_v<Enum>
void assign(Enum &field, std::int64_t stored, const Profile & /*profile*/)
{
    if (stored < 0 || stored >= std::ssize(Names<Enum>::all))
        throw std::invalid_argument("a kind is unknown");
    field = static_cast<Enum>(stored);
}

void assign(std::string &field, std::int64_t stored, const Profile &profile)
{
    field = profile.texts.at(stored);
}

void checkSize(const ZipReader &archive)
{
    std::uint64_t total = 0;
    for (const std::string &name : archive.names()) {
        total += std::min(archive.sizeOf(name), maxUnpackedBytes);
        if (total >= maxUnpackedBytes)
            throw std::invalid_argument("it claims to hold more than 4 GiB, which no profile does");
    }
}

// Paths are built from names, so a long chain of modules would take quadratic memory.
void checkDepth(const std::vector<Module> &modules)
{
    std::vector<int> depths(modules.size());
    for (std::size_t index = 1; index < modules.size(); ++index) {
        depths[index] = depths.at(modules[index].parent) + 1;
        if (depths[index] > maxModuleDepth)
            throw std::invalid_argument("its modules are nested too deeply");
    }
}

bool isRequired(std::string_view column)
{
    return std::ranges::any_of(split(requiredColumns, ' '), [&](std::string_view required) {
        return required == column || required == column.substr(column.find('/') + 1);
    });
}

template<typename Record>
void readTable(const ZipReader &archive, std::string_view table, std::vector<Record> &records, auto visitFields,
               const Profile &profile)
{
    const std::vector<std::string> names = columnNames<Record>(table, visitFields);
    // By the sizes that they claim, so that a column that inflates is refused unread.
    std::size_t rowCount = 0;
    for (const std::string &name : names)
        rowCount = std::max(rowCount, archive.has(name) ? archive.sizeOf(name) / sizeof(std::int64_t) : 0);
    for (const std::string &name : names) {
        if (archive.has(name) && archive.sizeOf(name) != rowCount * sizeof(std::int64_t))
            throw std::invalid_argument("its columns differ in length");
        if (!archive.has(name) && rowCount > 0 && isRequired(name))
            throw std::invalid_argument("it lacks the column " + name);
    }
    std::vector<Numbers> columns;
    for (const std::string &name : names) {
        columns.push_back(archive.has(name) ? toNumbers(archive.read(name)) : Numbers());
        if (archive.has(name) && columns.back().size() != rowCount)
            throw ZipError(name + " is shorter than it claims");
    }
    records.resize(rowCount);
    for (std::size_t row = 0; row < rowCount; ++row) {
        auto column = columns.begin();
        visitFields(records[row], [&](std::string_view, auto &field) {
            if (const Numbers &stored = *column++; !stored.empty())
                assign(field, stored[row], profile);
        });
    }
}

void readArrays(const ZipReader &archive, Profile &profile)
{
    visitArrays(profile, [&]<typename Number>(const char *name, std::vector<Number> &numbers) {
        if (archive.has(name))
            numbers = toNumbers<Number>(archive.read(name));
    });
}

// The passes take as long to unpack as the tables, so they get a thread, which needs a reader of its own.
Profile readArchive(const ZipReader &archive, const ZipReader &forArrays, const Json &header)
{
    Profile profile;
    header.at("run").get_to(profile.run);
    header.at("texts").get_to(profile.texts);
    std::future<void> arrays = std::async([&] { readArrays(forArrays, profile); });
    visitTables(profile, [&](std::string_view table, auto &records, auto visitFields) {
        readTable(archive, table, records, visitFields, profile);
    });
    arrays.get();
    profile.locations.resize(std::max<std::size_t>(profile.locations.size(), 1));
    checkDepth(profile.modules);
    if (!isConsistent(profile) || !linkModules(profile.modules))
        throw std::invalid_argument("its parts do not fit together");
    return profile;
}

Error notAProfile(std::string_view name)
{
    return {std::format("{} is not a Layerscope profile, nor a torch.profiler trace.", inQuotes(name)),
            "If it is a model, profile it first, and keep the result with --save."};
}

bool startsLikeProfile(std::string_view bytes)
{
    return bytes.starts_with("PK") && bytes.size() > firstNameOffset
           && bytes.substr(firstNameOffset).starts_with(headerName);
}

} // namespace

std::string encodeProfile(const Profile &profile)
{
    std::vector<std::string> texts = profile.texts;
    TextPool pool(texts);
    ZipEntries entries{{std::string(headerName), {}}};
    visitTables(profile,
                [&]<typename Record>(std::string_view table, const std::vector<Record> &records, auto visitFields) {
                    const std::vector<std::string> names = columnNames<Record>(table, visitFields);
                    std::vector<Numbers> columns(names.size());
                    for (const Record &record : records) {
                        auto column = columns.begin();
                        visitFields(record, [&]<typename Field>(std::string_view, const Field &field) {
                            if constexpr (std::is_same_v<Field, std::string>)
                                (column++)->push_back(pool.add(field));
                            else
                                (column++)->push_back(static_cast<std::int64_t>(field));
                        });
                    }
                    for (std::size_t i = 0; i < names.size(); ++i)
                        entries.emplace_back(names[i], toBytes(columns[i]));
                });
    visitArrays(profile, [&](const char *name, const auto &numbers) { entries.emplace_back(name, toBytes(numbers)); });
    entries.front().second = dumped({{"version", profileFormatVersion}, {"run", profile.run}, {"texts", texts}});
    return zipped(entries, true);
}

Profile decodeProfile(std::string_view bytes, std::string_view name)
{
    const auto damaged = [&](std::string_view reason, const std::exception &cause) {
        return Error(std::format("The profile {} is incomplete or damaged: {}.", inQuotes(name), reason),
                     "Copy the file again, or profile the model again.", cause.what());
    };
    if (!bytes.starts_with("PK") && bytes.size() > 1)
        throw notAProfile(name);
    try {
        const ZipReader archive = ZipReader::fromMemory(bytes, name);
        if (!archive.names().empty() && !archive.has(std::string(headerName)) && !startsLikeProfile(bytes))
            throw notAProfile(name);
        checkSize(archive);
        const Json header = parsedJson(archive.readText(std::string(headerName)));
        if (const int version = header.at("version"); version > profileFormatVersion) {
            throw Error(std::format("{} comes from a newer Layerscope (format {}; this one reads up to {}).",
                                    inQuotes(name), version, profileFormatVersion),
                        "Update Layerscope to open it.");
        }
        return readArchive(archive, ZipReader::fromMemory(bytes, name), header);
    } catch (const ZipError &error) {
        throw damaged(printable(error.what()), error);
    } catch (const Json::exception &error) {
        throw damaged("its header cannot be read", error);
    } catch (const std::out_of_range &error) {
        throw damaged("an index is out of range", error);
    } catch (const std::invalid_argument &error) {
        throw damaged(printable(shortened(error.what(), 100)), error);
    }
}

std::optional<std::filesystem::path> setGoodProfileAside(const std::filesystem::path &file)
{
    std::error_code error;
    if (!std::filesystem::is_regular_file(file, error) || !isProfileFile(file))
        return std::nullopt;
    try {
        if (loadProfile(file).run.outcome != Outcome::Done)
            return std::nullopt;
    } catch (const Error &) { // NOLINT(bugprone-empty-catch): a newer Layerscope may be able to read it
    }
    auto aside = std::filesystem::path(file).replace_extension(".previous.lsprof");
    if (std::filesystem::rename(file, aside, error); error)
        throw Error(std::format("Cannot move the earlier profile to {}.", inQuotes(aside.string())), "");
    return aside;
}

void saveProfile(const Profile &profile, const std::filesystem::path &file)
{
    writeFile(file, encodeProfile(profile));
}

Profile loadProfile(const std::filesystem::path &file)
{
    // A model of many gigabytes is turned away without being read whole.
    checkReadable(file);
    if (!isProfileFile(file))
        throw notAProfile(file.string());
    return decodeProfile(readFile(file), file.string());
}

bool isProfileFile(const std::filesystem::path &file)
{
    if (file.extension() == ".lsprof")
        return true;
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored))
        return false;
    std::string start(firstNameOffset + headerName.size(), '\0');
    std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
    return startsLikeProfile(start);
}

} // namespace lscope

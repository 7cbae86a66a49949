#include "cli/output.h"

#include "base/destination.h"
#include "base/files.h"
#include "base/strings.h"
#include "cli/terminal.h"
#include "profile/profilefile.h"

#include <unistd.h>

#include <format>

namespace lscope {
namespace {

std::string outputOf(const Options &options)
{
    return options.outputFile.empty() ? standardOutput : options.outputFile;
}

// Input data is known only once the model is open, but it is binary, and so never replaced either.
std::vector<std::string> inputsOf(const Options &options)
{
    std::vector<std::string> files = options.source.libraries;
    files.insert(files.end(), {options.source.file, options.laterFile});
    std::ranges::copy(options.rankFiles, std::back_inserter(files));
    return files;
}

// Lines and tabs stay.
std::string withoutControlCharacters(std::string_view text)
{
    return joined(split(text, '\n'), "\n", [](std::string_view line) {
        const std::size_t end = line.size() - (line.ends_with('\r') ? 1 : 0);
        return joined(split(line.substr(0, end), '\t'), "\t", printable) + std::string(line.substr(end));
    });
}

} // namespace

void checkDestinations(const Options &options)
{
    checkReplaceable(outputOf(options), inputsOf(options));
    if (!options.outputFile.empty())
        checkWritable(options.outputFile);
    if (options.saveFile.empty())
        return;
    checkReplaceableByProfile(options.saveFile, inputsOf(options));
    checkWritable(options.saveFile);
    if (targetOf(outputOf(options)) == targetOf(options.saveFile) || isSameFile(outputOf(options), options.saveFile)) {
        throw Error::usage(options.outputFile.empty() ? "--save names the place where the results go."
                                                      : "-o and --save name the same file.",
                           "Give -o and --save a file each.");
    }
    if (targetOf(options.saveFile) == targetOf(standardOutput) && ::isatty(STDOUT_FILENO) == 1)
        throw Error::usage("A profile is binary, and cannot be saved to a terminal.", "Give --save a file.");
}

void deliver(const std::string &text, const Options &options)
{
    clearProgress();
    // A pipe often ends in a terminal too. Only a file gets a CSV's names exactly as the model has them.
    std::error_code ignored;
    const std::string content =
        std::filesystem::is_other(outputOf(options), ignored) ? withoutControlCharacters(text) : text;
    if (!options.outputFile.empty()) {
        checkReplaceable(options.outputFile, inputsOf(options)); // again: a run can take hours
        writeFile(options.outputFile, content);
    } else if (!writeAll(STDOUT_FILENO, content)) {
        const int code = errno;
        throw Error("Cannot write to standard output: " + lowered(std::generic_category().message(code)) + '.',
                    code == EFBIG ? "Raise the limit on the size of a file (ulimit -f)." : "Check where it goes.");
    }
}

void save(const Profile &profile, const Options &options)
{
    if (options.saveFile.empty())
        return;
    checkReplaceableByProfile(options.saveFile, inputsOf(options));
    if (const auto aside = profile.run.outcome == Outcome::Done ? std::nullopt : setGoodProfileAside(options.saveFile))
        printNote(
            std::format("This run did not finish, so the earlier profile is kept as {}.", inQuotes(aside->string())));
    saveProfile(profile, options.saveFile);
}

} // namespace lscope

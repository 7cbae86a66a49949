#include "engine/remoteengine.h"

#include "engine/connection.h"
#include "engine/localengine.h"
#include "engine/optimizedtime.h"
#include "formats/files.h"
#include "formats/modelfile.h"
#include "formats/profilefile.h"
#include "profile/inputs.h"
#include "profile/strings.h"

#include <format>
#include <fstream>

namespace lscope {
namespace {

namespace fs = std::filesystem;

void forEachPiece(const std::string &file, const std::string &stage, const Job &job,
                  const std::function<void(std::string)> &take)
{
    checkReadable(file);
    constexpr std::size_t pieceBytes = 3U << 16;
    const std::uintmax_t size = fs::file_size(file);
    std::ifstream stream(file, std::ios::binary);
    for (std::uintmax_t done = 0; done < size; done += pieceBytes) {
        job.throwIfStopped();
        if (done % (16 * pieceBytes) == 0)
            job.report(stage, static_cast<double>(done) / static_cast<double>(size));
        std::string piece(std::min<std::uintmax_t>(pieceBytes, size - done), '\0');
        if (!stream.read(piece.data(), std::ssize(piece)))
            throw Error(std::format("Cannot read {}.", inQuotes(file)), "Check the file and its disk.");
        take(std::move(piece));
    }
}

class RemoteEngine final : public Engine
{
public:
    explicit RemoteEngine(const Target &target)
        : m_command(splitWords(target.launcher))
        , m_sharesFiles(m_command.empty())
        , m_name(m_sharesFiles ? "the isolated engine" : "the launcher " + inQuotes(target.launcher))
    {
        if (m_sharesFiles)
            m_command.push_back(programFolder() / "layerscope-cli");
        else
            m_command.push_back(target.remoteCli.empty() ? "layerscope-cli" : target.remoteCli);
        m_command.emplace_back("serve");
    }

    Machine machine(const Job &job) override
    {
        return talk(job, [&] { return ask({{"call", "machine"}}, job).get<Machine>(); });
    }

    std::vector<Check> check(const std::string &device, const Job &job) override
    {
        return talk(job, [&] { return ask({{"call", "check"}, {"device", device}}, job).get<std::vector<Check>>(); });
    }

    ModelDescription open(const ModelSource &source, const Job &job) override
    {
        examineModelFile(source.file); // a wrong file need not travel to be turned away
        return talk(job, [&] { return openThere(source, job); });
    }

    std::vector<Input> confirmInputs(const Settings &settings, const Job &job) override
    {
        return talk(job, [&] {
            auto inputs = run("confirm", settings, job).body.at("result").get<std::vector<Input>>();
            restoreGivenTexts(inputs, settings);
            return inputs;
        });
    }

    Profile profile(const Settings &settings, const Job &job) override
    {
        Profile profile =
            talk(job, [&] { return decodeProfile(run("profile", settings, job).data, "from " + m_name); });
        profile.run.modelFile = m_source.file;
        restoreGivenTexts(profile.run.inputs, settings);
        if (settings.optimized)
            addOptimizedTime(profile, settings, [&](const Settings &same) { return timeOptimized(same, job); }, job);
        return profile;
    }

    std::int64_t measurePeak(const Settings &settings, const Job &job) override
    {
        return talk(job, [&] { return run("peak", settings, job).body.at("result").get<std::int64_t>(); });
    }

    std::vector<std::int64_t> timeOptimized(const Settings &settings, const Job &job) override
    {
        return talk(job,
                    [&] { return run("optimized", settings, job).body.at("result").get<std::vector<std::int64_t>>(); });
    }

    void close() override
    {
        m_connection.reset();
        m_source = {};
    }

private:
    // Connects if need be, and words the far side's errors for this side.
    template<typename Action>
    std::invoke_result_t<Action> talk(const Job &job, Action action)
    {
        try {
            if (!m_connection || !m_connection->isAlive()) {
                m_isOpenThere = false;
                m_connection.reset();
                m_connection = std::make_unique<Connection>(m_command, m_name, Patience(), job);
            }
            return action();
        } catch (const Json::exception &error) {
            m_connection.reset();
            throw Error(std::format("The answer of {} cannot be read.", m_name),
                        "Install the same version of Layerscope on both sides.", error.what());
        } catch (const Error &error) {
            Problem problem = error.problem();
            if (problem.cause == Cause::DeviceLost) {
                m_connection.reset();
                problem.cause = Cause::Other;
                problem.hint = "The next run starts a new process. On the CPU the error will be more precise.";
            }
            for (const auto &[there, here] : m_localNames) {
                if (const std::size_t at = problem.message.find(inQuotes(there)); at != std::string::npos)
                    problem.message.replace(at, inQuotes(there).size(), inQuotes(here));
            }
            throw Error(problem);
        }
    }

    Json ask(Json request, const Job &job)
    {
        return m_connection->call({std::move(request), {}}, job).body.at("result");
    }

    // The file's path on the far side, where it is sent unless its content is there already.
    std::string share(const std::string &file, const Job &job)
    {
        if (m_sharesFiles)
            return file;
        const std::string name = fs::path(file).filename();
        Sha256 digest;
        forEachPiece(file, "Reading " + name, job, [&](const std::string &piece) { digest.add(piece); });
        const std::string hash = digest.finish();
        Json path = ask({{"call", "offer"}, {"hash", hash}}, job);
        if (path.is_null()) {
            forEachPiece(file, "Sending " + name, job,
                         [&](std::string piece) { m_connection->post({{{"call", "piece"}}, std::move(piece)}, job); });
            path = ask({{"call", "keep"}}, job);
        }
        m_localNames[path] = file;
        return path;
    }

    ModelDescription openThere(const ModelSource &source, const Job &job)
    {
        ModelSource there = source;
        there.file = share(source.file, job);
        ModelDescription description = ask({{"call", "open"}, {"source", there}}, job);
        if (!linkModules(description.modules))
            throw Error(std::format("The answer of {} cannot be read.", m_name), "Try again.");
        m_source = source;
        m_source.file = description.file = fs::absolute(source.file).lexically_normal();
        m_methods = description.methods;
        m_isOpenThere = true;
        return description;
    }

    void shareFilesIn(InputSpec &spec, const Job &job)
    {
        if (spec.kind == InputSpec::Kind::File)
            spec.text = share(spec.text, job);
        for (InputSpec &item : spec.items)
            shareFilesIn(item, job);
    }

    Message run(const char *call, Settings settings, const Job &job)
    {
        if (m_source.file.empty())
            throw Error("No model is open.", "Open one first.");
        if (!m_isOpenThere)
            openThere(ModelSource(m_source), job);
        std::vector<ChosenInput> chosen = chooseInputs(chooseMethod(m_methods, settings.method), settings.inputs);
        settings.inputs.clear();
        for (ChosenInput &input : chosen) {
            shareFilesIn(input.spec, job);
            if (input.source == InputSource::Given)
                settings.inputs.push_back(input.name + '=' + toText(input.spec));
        }
        return m_connection->call({{{"call", call}, {"settings", settings}}, {}}, job);
    }

    // The far side knows input files only by their names in its cache.
    void restoreGivenTexts(std::vector<Input> &inputs, const Settings &settings) const
    {
        const auto chosen = chooseInputs(chooseMethod(m_methods, settings.method), settings.inputs);
        for (std::size_t i = 0; i < std::min(inputs.size(), chosen.size()); ++i) {
            if (chosen[i].source == InputSource::Given)
                inputs[i].text = toText(chosen[i].spec);
        }
    }

    std::vector<std::string> m_command;
    bool m_sharesFiles;
    std::string m_name;
    std::unique_ptr<Connection> m_connection;
    ModelSource m_source;
    std::vector<Method> m_methods;
    bool m_isOpenThere = false;
    std::map<std::string, std::string> m_localNames; // by the far side's path
};

} // namespace

std::unique_ptr<Engine> makeRemoteEngine(const Target &target)
{
    return std::make_unique<RemoteEngine>(target);
}

} // namespace lscope

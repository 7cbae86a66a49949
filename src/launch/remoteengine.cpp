#include "launch/remoteengine.h"

#include "base/files.h"
#include "base/strings.h"
#include "engine/openedfiles.h"
#include "launch/connection.h"
#include "launch/localengine.h"
#include "modelfile/modelfile.h"
#include "profile/inputs.h"
#include "profile/profilefile.h"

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

std::string hashWithProgress(const std::string &file, const Job &job)
{
    Sha256 digest;
    forEachPiece(file, "Reading " + fs::path(file).filename().string(), job,
                 [&](const std::string &piece) { digest.add(piece); });
    return digest.finish();
}

// What it takes to open the same model again in a new process.
struct OpenModel
{
    ModelSource source;
    OpenedFiles files;
    std::string hash; // of the model, if it travels
    std::string absolutePath;
    std::vector<Method> methods;
};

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
        m_programAt = m_command.size() - 1;
        m_command.emplace_back("serve");
        if (!target.dryRun.empty())
            m_command.insert(m_command.end(), {"--dry-run", target.dryRun});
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
        // A launcher's libraries are on the far side.
        OpenModel model{source, OpenedFiles(m_sharesFiles ? source : ModelSource{source.file})};
        examineModelFile(source.file); // a wrong file need not travel to be turned away
        ModelDescription description = talk(job, [&] {
            model.hash = m_sharesFiles ? "" : hashWithProgress(source.file, job);
            return openThere(model, job);
        });
        model.absolutePath = description.file = fs::absolute(source.file).lexically_normal();
        model.methods = description.methods;
        m_model = std::move(model);
        return description;
    }

    Profile profile(const Settings &settings, const Job &job) override
    {
        Profile profile = talkAboutModel(job, [&] {
            const Json request{{"call", "profile"}, {"settings", settingsThere(settings, job)}};
            return decodeProfile(m_connection->call({request, {}}, job).data, "from " + m_name);
        });
        profile.run.modelFile = m_model.absolutePath;
        restoreGivenTexts(profile.run.inputs, settings);
        return profile;
    }

    ProfilePair profileInTurn(const InTurn &request, const Job &job) override
    {
        if (!request.laterFile.empty())
            examineModelFile(request.laterFile);
        ProfilePair pair = talkAboutModel(job, [&] {
            InTurn there = request;
            there.before = settingsThere(request.before, job);
            there.after = hasInputFiles(request.after) ? settingsThere(request.after, job) : request.after;
            if (!there.laterFile.empty() && !m_sharesFiles)
                there.laterFile = share(there.laterFile, hashWithProgress(there.laterFile, job), {}, job);
            const Message answer = m_connection->call({{{"call", "turns"}, {"request", there}}, {}}, job);
            const std::string_view both = answer.data;
            const std::size_t length = std::min(answer.body.at("result").get<std::size_t>(), both.size());
            return ProfilePair{decodeProfile(both.substr(0, length), "from " + m_name),
                               decodeProfile(both.substr(length), "from " + m_name)};
        });
        pair.before.run.modelFile = m_model.absolutePath;
        pair.after.run.modelFile = !request.laterFile.empty()
                                       ? fs::absolute(request.laterFile).lexically_normal().string()
                                       : m_model.absolutePath;
        restoreGivenTexts(pair.before.run.inputs, request.before);
        if (hasInputFiles(request.after))
            restoreGivenTexts(pair.after.run.inputs, request.after);
        return pair;
    }

    Profile record(const ScriptRun &script, const Job &job, const ScriptListener &listener)
    {
        return talk(job, [&] {
            return decodeProfile(
                m_connection->call({{{"call", "script"}, {"script", script}}, {}}, job, &listener).data,
                "from " + m_name);
        });
    }

    void close() override
    {
        m_connection.reset();
        m_model = {};
    }

private:
    // ssh hands its words to a shell, srun and kubectl do not, and nothing tells which a launcher does.
    // So a program's path that a shell would split is tried as it is, and then in quotation marks.
    std::unique_ptr<Connection> connect(const Job &job)
    {
        try {
            return std::make_unique<Connection>(m_command, m_name, Timeouts(), job);
        } catch (const NotStarted &asItIs) {
            std::vector<std::string> command = m_command;
            std::string &program = command.at(m_programAt);
            program = quotedForShell(program);
            if (m_sharesFiles || command == m_command)
                throw;
            try {
                return std::make_unique<Connection>(command, m_name, Timeouts(), job);
            } catch (const NotStarted &) {
                throw Error(asItIs.problem());
            }
        }
    }

    // Connects if need be, and words the far side's errors for this side.
    template<typename Action>
    std::invoke_result_t<Action> talk(const Job &job, Action action)
    {
        try {
            if (!m_connection || !m_connection->isAlive()) {
                m_isOpenThere = false;
                m_connection.reset();
                m_connection = connect(job);
            }
            return action();
        } catch (const Json::exception &error) {
            m_connection.reset();
            throw Error(std::format("The answer of {} cannot be read.", m_name),
                        "Install the same version of Layerscope on both machines.", error.what());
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

    // A dropped link, or a model that cannot be opened again, says nothing about the settings that were being tried.
    // It counts as a lost device, which ends a sweep where any other failure is only one point's outcome.
    template<typename Action>
    std::invoke_result_t<Action> talkAboutModel(const Job &job, Action action)
    {
        if (m_model.source.file.empty())
            throw Error("No model is open.", "Open one first.");
        try {
            return talk(job, [&] {
                if (!m_isOpenThere)
                    openThere(m_model, job);
                return action();
            });
        } catch (const Error &error) {
            Problem problem = error.problem();
            const bool hasLostLink = !m_sharesFiles && m_connection && !m_connection->isAlive();
            if (problem.kind == ProblemKind::Failed && (hasLostLink || !m_isOpenThere))
                problem.cause = Cause::DeviceLost;
            throw Error(problem);
        }
    }

    Json ask(Json request, const Job &job)
    {
        return m_connection->call({std::move(request), {}}, job).body.at("result");
    }

    // The file's path on the far side, where it is sent unless its content is there already.
    std::string share(const std::string &file, const std::string &hash, const OpenedFiles &opened, const Job &job)
    {
        Json path = ask({{"call", "offer"}, {"hash", hash}}, job);
        if (path.is_null()) {
            opened.checkUnchanged();
            forEachPiece(file, "Sending " + fs::path(file).filename().string(), job,
                         [&](std::string piece) { m_connection->post({{{"call", "piece"}}, std::move(piece)}, job); });
            path = ask({{"call", "keep"}}, job);
        }
        m_localNames[path] = file;
        return path;
    }

    // A launcher's copy goes by its hash, so it stays the same model whatever becomes of the file here.
    ModelDescription openThere(const OpenModel &model, const Job &job)
    {
        ModelSource there = model.source;
        if (m_sharesFiles)
            model.files.checkUnchanged();
        else
            there.file = share(there.file, model.hash, model.files, job);
        const Json answer = ask({{"call", "open"}, {"source", there}}, job);
        m_isOpenThere = false; // if it is refused below, the far side has given up the former model all the same
        ModelDescription description = answer;
        if (!linkModules(description.modules))
            throw Error(std::format("The answer of {} cannot be read.", m_name), "Try again.");
        if (m_sharesFiles)
            model.files.checkUnchanged();
        m_isOpenThere = true;
        return description;
    }

    void shareFilesIn(InputSpec &spec, const Job &job)
    {
        if (spec.kind == InputSpec::Kind::File && !m_sharesFiles)
            spec.text = share(spec.text, hashWithProgress(spec.text, job), {}, job);
        for (InputSpec &item : spec.items)
            shareFilesIn(item, job);
    }

    // Only then must a second model's inputs be read here, which takes the first one's arguments.
    static bool hasInputFiles(const Settings &settings)
    {
        return std::ranges::any_of(settings.inputs, [](const std::string &text) { return contains(text, "@"); });
    }

    Settings settingsThere(Settings settings, const Job &job)
    {
        std::vector<ChosenInput> chosen = chooseInputs(chooseMethod(m_model.methods, settings.method), settings.inputs);
        settings.inputs.clear();
        for (ChosenInput &input : chosen) {
            shareFilesIn(input.spec, job);
            if (input.source == InputSource::Given)
                settings.inputs.push_back(input.name + '=' + toText(input.spec));
        }
        return settings;
    }

    // The far side knows input files only by their names in its cache.
    void restoreGivenTexts(std::vector<Input> &inputs, const Settings &settings) const
    {
        const auto chosen = chooseInputs(chooseMethod(m_model.methods, settings.method), settings.inputs);
        for (std::size_t i = 0; i < std::min(inputs.size(), chosen.size()); ++i) {
            if (chosen[i].source == InputSource::Given)
                inputs[i].text = toText(chosen[i].spec);
        }
    }

    std::vector<std::string> m_command;
    std::size_t m_programAt = 0;
    bool m_sharesFiles;
    std::string m_name;
    std::unique_ptr<Connection> m_connection;
    OpenModel m_model;
    bool m_isOpenThere = false;
    std::map<std::string, std::string> m_localNames; // by the far side's path
};

} // namespace

Profile recordScript(const ScriptRun &script, const Target &target, const Job &job, const ScriptListener &listener)
{
    return splitWords(target.launcher).empty() ? recordScript(script, job, listener)
                                               : RemoteEngine(target).record(script, job, listener);
}

std::unique_ptr<Engine> makeRemoteEngine(const Target &target)
{
    return std::make_unique<RemoteEngine>(target);
}

} // namespace lscope
